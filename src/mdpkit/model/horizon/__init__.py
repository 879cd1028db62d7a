"""Models and policies that change with the step."""
