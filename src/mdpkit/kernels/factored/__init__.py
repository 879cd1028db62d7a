"""Loops that build and back up a factored model."""
