"""Limits on measures, by column generation: price them, solve, and mix the policies."""
