"""All the reasoning that the promise trusts. Nothing here imports a method."""
