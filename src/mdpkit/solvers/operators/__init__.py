"""The Bellman operator, and its form for each kind of model."""
