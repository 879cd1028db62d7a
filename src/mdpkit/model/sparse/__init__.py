"""Models that are given by their transitions."""
