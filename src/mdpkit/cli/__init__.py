"""The `mdpkit` command."""
