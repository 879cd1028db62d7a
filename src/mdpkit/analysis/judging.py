"""How far a given policy falls short of the best."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..kernels.arrays import Floats, Ints
from ..model import Model
from ..model.base import watching
from ..model.policy import read_policy
from ..solvers.errors import UnboundedError
from ..solvers.results import Solution, Valuation, at_start
from ..solvers.solving import solve
from .evaluation import evaluate


@dataclass(frozen=True, eq=False)
class Verdict:
    valuation: Valuation  # of the policy
    optimum: Solution
    losses: Floats  # how much better each state could do, 0 or more
    mistakes: Ints  # the states in which the policy may take a wrong action, the worst first

    @property
    def start_loss(self) -> float | None:
        return at_start(self.optimum.model, self.losses)

    @property
    def error_bound(self) -> float:
        """How far a loss may be off."""
        return self.valuation.error_bound + self.optimum.error_bound


@watching
def judge(model: Model, policy: Any, *, tol: float | None = None) -> Verdict:
    """Compare a policy, in any form that `evaluate` takes, with the optimum."""
    read = read_policy(model, policy)
    valuation, optimum = evaluate(model, read, tol=tol), solve(model, tol=tol)
    losses = shortfall(model, optimum.values, valuation.values)
    if _every_total_is_infinite(optimum):
        raise UnboundedError(
            "At discount 1 every policy's total is infinite, so totals cannot tell policies apart. "
            "Compare them by average reward, or use a discount under 1."
        )
    gaps = shortfall(model, optimum.values[:, None], optimum.q_values)
    gaps[optimum.ties()] = 0.0
    regrets = (np.where(read.probabilities > 0, gaps, 0.0) * read.probabilities).sum(axis=1)
    if model.discount == 1:
        # Actions that each tie for best can add up to a loop that never collects the reward.
        looping = (valuation.values == 0) & (losses > valuation.error_bound + optimum.error_bound)
        regrets = np.maximum(regrets, np.where(looping, losses, 0.0))
    wrong = np.flatnonzero(regrets > 0)
    return Verdict(valuation, optimum, losses, wrong[np.argsort(-regrets[wrong], kind="stable")])


def _every_total_is_infinite(optimum: Solution) -> bool:
    """From the start, or from every state if the model has none."""
    model = optimum.model
    start = ~model.terminal if model.start_distribution is None else model.start_distribution.states
    infinite = np.isinf(optimum.values[start])
    return bool(infinite.any() and infinite.all())


def shortfall(model: Model, best: Floats, got: Floats) -> Floats:
    """By how much `got` is worse than `best`; 0 where they are the same infinity."""
    with np.errstate(invalid="ignore"):
        return np.fmax(model.sign * (best - got), 0.0)
