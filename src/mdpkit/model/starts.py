"""Where episodes start, in environments and simulations alike."""

from functools import cached_property

import numpy as np

from ..kernels.arrays import Floats, Ints
from .base import Model, Start
from .errors import ModelError


class Starts:
    """The model's start, or if it has none, every state that has an action, equally."""

    def __init__(self, model: Model) -> None:
        start = model.start_distribution
        if start is None:
            states = np.flatnonzero(~model.terminal)
            if not len(states):
                raise ModelError("Every state is terminal, so no episode can start. Give a start.")
            start = Start(states, np.broadcast_to(1 / len(states), len(states)))
        self.states, self.probabilities = start

    @cached_property
    def _thresholds(self) -> Floats:
        return np.cumsum(self.probabilities[:-1])

    def draw(self, rng: np.random.Generator, count: int) -> Ints:
        if len(self.states) == 1:
            return self.states.repeat(count)
        return self.states[self._thresholds.searchsorted(rng.random(count), side="right")]

    def draw_one(self, rng: np.random.Generator) -> int:
        return self.states.item(0) if len(self.states) == 1 else self.draw(rng, 1).item()

    def by_state(self, count: int) -> Floats:
        """The probability of starting in each of `count` states."""
        return np.bincount(self.states, self.probabilities, count).astype(float, copy=False)

    def mean(self, values: Floats) -> float:
        return float((self.probabilities * values[self.states]).sum())
