"""The explorer in real browsers, which these tests share."""
