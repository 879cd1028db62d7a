"""A model stated in its owner's variables, and held as factors instead of a matrix."""
