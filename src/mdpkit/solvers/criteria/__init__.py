"""What is optimised: one criterion a file."""
