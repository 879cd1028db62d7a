"""Which actions each state of a factored model has, without a number for every pair."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.arrays import Choices, Mask
from ..memory import ensure_pairs_fit
from ..pairs import Pairs
from .factors import Factors


class FactoredPairs(Pairs):
    def __init__(self, factors: Factors) -> None:
        super().__init__(factors.action_count, factors.terminal)
        self._factors = factors

    def available(self) -> Mask:
        factors = self._factors
        mask = np.repeat(~factors.terminal, factors.action_count)
        by_variable = mask.reshape(*factors.shape, *factors.action_shape)
        for part in factors.parts:
            by_variable &= np.isfinite(part)
        return mask.reshape(-1, factors.action_count)

    def are_available(self) -> Mask:
        ensure_pairs_fit(int(self.starts[-1]))
        return self.available()[~self._factors.terminal].ravel()

    def to_choices(self, actions: NDArray[Any]) -> Choices:
        choices = super().to_choices(actions)
        taken = np.maximum(choices, 0, dtype=np.int64)
        choices[np.isinf(self._factors.rewards_at(np.arange(len(taken)), taken))] = -1
        return choices

    def random_choices(self, rng: np.random.Generator) -> Choices:
        available = self.available()
        ensure_pairs_fit(available.size)
        return self.to_choices(np.where(available, rng.random(available.shape), -1).argmax(axis=1))
