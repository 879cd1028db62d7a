"""Each subcommand is a function, in a file of the same name."""
