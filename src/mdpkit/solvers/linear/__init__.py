"""Solvers for one policy's linear equations."""
