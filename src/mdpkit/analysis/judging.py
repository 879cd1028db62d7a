"""How far a given policy falls short of the best."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..kernels.arrays import EPS, Floats, Ints
from ..kernels.rounding import rounding_error
from ..model import Model
from ..model.errors import counted
from ..model.policy import Policy
from ..solvers.criteria.horizon import HorizonSolution
from ..solvers.errors import UnboundedError
from ..solvers.results import Solution, Valuation, at_start
from ..solvers.solving import solve, solve_average, solve_horizon
from ..solvers.tolerance import bound_text
from ..upward import upward
from .by_step import ChainsByStep, of_any_model
from .evaluation import evaluate, read_question

_LEAST_REGRET = 1e-290


@dataclass(frozen=True, eq=False)
class Verdict:
    """A policy beside the optimum.

    Attributes:
        valuation, optimum: What `evaluate` and the solver give.
        losses: How much better each state could do, 0 or more. Shape (states,).
        mistakes: The numbers of the states in which the policy may take a wrong action, the worst
            first. Over a horizon that is at any step. In the long run, only lost gain counts.
    """

    valuation: Valuation
    optimum: Solution | HorizonSolution
    losses: Floats
    mistakes: Ints

    @property
    def start_loss(self) -> float | None:
        """The expected loss at the start, or None if the model has no start."""
        return at_start(self.optimum.model, self.losses)

    @property
    def error_bound(self) -> float:
        """How far a loss may be off."""
        return self.valuation.error_bound + self.optimum.error_bound

    def to_frame(self) -> Any:
        """A pandas table of each state's variables, the policy's value, `optimum` and `loss`."""
        own = self.valuation
        columns = {own.value_name: own.values, "optimum": self.optimum.values, "loss": self.losses}
        return upward("frame_by_state")(own.model, columns)

    def __repr__(self) -> str:
        loss = self.start_loss
        lost = f"worst loss {self.losses.max():.6g}" if loss is None else f"start loss {loss:.6g}"
        size = counted(len(self.losses), "state")
        return (
            f"<Verdict: mistakes in {len(self.mistakes):,} of {size}, {lost}, "
            f"error bound {bound_text(self.error_bound)}>"
        )


@of_any_model
def judge(
    model: Model,
    policy: Any,
    *,
    tol: float | None = None,
    rtol: float | None = None,
    steps: int | None = None,
    final_values: Any = None,
    average: bool = False,
) -> Verdict:
    """Compare a policy with the optimum, in a `Verdict`. The arguments are those of `evaluate`.

    Raises:
        UnboundedError: At discount 1, every policy's total is infinite.
    """
    rule, question = read_question(model, policy, steps, final_values, average, tol, rtol)
    final = question.final_values
    valuation = evaluate(model, rule, tol=tol, rtol=rtol, final_values=final, average=average)
    optimum: Solution | HorizonSolution
    if rule.steps is None:
        optimum = solve_average(model, tol=tol) if average else solve(model, tol=tol, rtol=rtol)
        losses = shortfall(model, optimum.values, valuation.values)
        doubt = valuation.error_bound + optimum.error_bound
        if average:  # a detour costs nothing in the long run, unless it is taken again and again
            regrets = np.where(losses > doubt, _average_regrets(rule, optimum), 0.0)
        else:
            regrets = _regrets(rule, optimum, valuation, losses)
    else:
        optimum = solve_horizon(model, rule.steps, final_values=final)
        losses = shortfall(model, optimum.values, valuation.values)
        regrets = _regrets_by_step(rule, optimum)
    wrong = np.flatnonzero(regrets > 0)
    return Verdict(valuation, optimum, losses, wrong[np.argsort(-regrets[wrong], kind="stable")])


def _regrets(rule: Policy, optimum: Solution, valuation: Valuation, losses: Floats) -> Floats:
    """What each state loses by one step of the policy, if the best follows."""
    model = rule.model
    if _every_total_is_infinite(optimum):
        raise UnboundedError(
            "At discount 1 every policy's total is infinite, so totals cannot tell policies apart. "
            "Compare them by average reward, or use a discount under 1."
        )
    gaps = shortfall(model, optimum.values[:, None], optimum.q_values)
    # Far from the reward, a wrong action may lose less than a Q-value can show.
    gaps = np.where(optimum.ties(), 0.0, np.maximum(gaps, _LEAST_REGRET))
    regrets = _expected(rule, gaps)
    if model.discount == 1:
        # Actions that each tie for best can add up to a loop that never collects the reward.
        looping = (valuation.values == 0) & (losses > valuation.error_bound + optimum.error_bound)
        regrets = np.maximum(regrets, np.where(looping, losses, 0.0))
    return regrets


def _average_regrets(rule: Policy, optimum: Solution) -> Floats:
    """The probability of a wrong action, weighted by the bias that it loses."""
    own = np.take_along_axis(optimum.q_values, optimum.policy[:, None], axis=1)
    gaps = shortfall(rule.model, own, optimum.q_values) + optimum.error_bound + EPS
    return _expected(rule, np.where(optimum.ties(), 0.0, gaps))


def _expected(rule: Policy, gaps: Floats) -> Floats:
    """Each state's mean over the policy's actions. One that is never taken may be infinite."""
    means: Floats = (np.where(rule.probabilities > 0, gaps, 0.0) * rule.probabilities).sum(axis=1)
    return means


def _regrets_by_step(rule: Policy, optimum: HorizonSolution) -> Floats:
    """The most that each state loses by the policy's action at any one step."""
    model, chains, regrets = rule.model, ChainsByStep(rule), np.zeros(len(optimum.values))
    later = optimum.values_at(optimum.steps)
    for step in reversed(range(optimum.steps)):
        (policy, chain), best = chains(step), optimum.values_at(step)
        own = chain.q_values(chain.padded(model.sign * later))
        acting = ~policy.model.terminal
        rounding = rounding_error(chain.terms, chain.magnitude(later))
        gaps, later = model.sign * best[acting] - own, best
        doubt = 2 * optimum.error_bound + rounding + chain.reward_error
        regrets[acting] = np.maximum(regrets[acting], np.where(gaps > doubt, gaps, 0.0))
    return regrets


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
