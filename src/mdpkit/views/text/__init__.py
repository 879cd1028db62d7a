"""Models and results as plain text, for the command and for `print`."""
