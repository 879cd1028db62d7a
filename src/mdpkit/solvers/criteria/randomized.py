"""What the results whose policy is random have in common."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...kernels.arrays import Floats
from ..results import Optimum


@dataclass(frozen=True, eq=False, repr=False)
class RandomOptimum(Optimum):
    @property
    def probabilities(self) -> Floats:
        """Shaped (states, actions), and 0 at terminals."""
        return self.rule.probabilities

    @property
    def policy(self) -> Floats:
        """The same as `probabilities`. `rule.actions` has the likeliest actions."""
        return self.probabilities

    def probabilities_of(self, state: Any) -> dict[Any, float]:
        """The actions that may be taken in one state, by label."""
        row = self.probabilities[self.model.states.number(state)]
        return {self.model.actions[at]: float(row[at]) for at in np.flatnonzero(row).tolist()}
