"""Loops over a grid's cells."""
