"""Models and results as text and as plots."""
