"""Searches for a model with no graph, by one expectation for each step of depth."""

from typing import Protocol

import numpy as np

from ...kernels.arrays import Choices, Floats, Ints, Mask, owners_of


class Transitions(Protocol):
    state_starts: Ints

    def expectation(self, values: Floats) -> Floats: ...


def route(model: Transitions, goals: Mask, usable: Mask, choices: Choices) -> Mask:
    """Change `choices` so that every other state that can reach a goal heads for one.

    Returns the states that can, with the goals.
    """
    reached, owners = goals.copy(), owners_of(model.state_starts)
    while True:
        nearer = model.expectation(reached.astype(float))
        pairs = np.flatnonzero((nearer > 0) & usable & ~reached[owners])
        if not len(pairs):
            return reached
        likeliest_first = pairs[np.argsort(-nearer[pairs], kind="stable")]
        states, firsts = np.unique(owners[likeliest_first], return_index=True)
        choices[states] = likeliest_first[firsts] - model.state_starts[states]
        reached[states] = True


def can_stay(model: Transitions, usable: Mask) -> Mask:
    """The states from which some policy is certain never to end."""
    staying, owners = np.diff(model.state_starts) > 0, owners_of(model.state_starts)
    while True:
        safe = usable & (model.expectation((~staying).astype(float)) == 0)
        before, staying = staying, np.bincount(owners[safe], minlength=len(staying)) > 0
        if np.array_equal(staying, before):
            return staying
