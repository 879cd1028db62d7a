"""How far policies fall short of the optimum."""

import math
from functools import cached_property
from hashlib import blake2b

from ..analysis.evaluation import evaluate
from ..analysis.judging import shortfall
from ..kernels.arrays import Choices
from ..model import Model
from ..model.starts import Starts
from ..solvers import ConvergenceError, Solution, UnboundedError, solve


class Scorer:
    """Gives a policy's loss at the start, as `judge` does, but solves the model only once.

    A model with no start has the mean over all the states that have an action.
    """

    def __init__(self, model: Model) -> None:
        self.model, self._starts = model, Starts(model)
        self._known: dict[bytes, float] = {}

    @cached_property
    def optimum(self) -> Solution:
        return solve(self.model)

    @property
    def best(self) -> float:
        """The optimal value at the start."""
        return self._starts.mean(self.optimum.values)

    def loss(self, policy: Choices) -> float:
        """It is NaN if the policy's total has no limit."""
        key = blake2b(policy.tobytes(), digest_size=16).digest()
        if key not in self._known:
            self._known[key] = self._measured(policy)
        return self._known[key]

    def _measured(self, policy: Choices) -> float:
        optimum = self.optimum
        try:
            earned = evaluate(self.model, policy)
        except (UnboundedError, ConvergenceError):
            return math.nan
        loss = self._starts.mean(shortfall(self.model, optimum.values, earned.values))
        return 0.0 if loss <= optimum.error_bound + earned.error_bound else loss
