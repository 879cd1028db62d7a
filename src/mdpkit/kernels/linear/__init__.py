"""Loops that solve a policy's linear equations."""
