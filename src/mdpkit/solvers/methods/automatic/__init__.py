"""The default method, and its accelerators."""
