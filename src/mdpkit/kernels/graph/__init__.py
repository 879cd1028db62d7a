"""Loops over a model's graph."""
