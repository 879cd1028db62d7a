"""What can lead where."""
