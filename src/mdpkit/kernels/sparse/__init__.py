"""Loops over sparse rows."""
