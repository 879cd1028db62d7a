"""Numba loops over plain arrays. They validate nothing and import nothing from above."""
