"""Every kind of result in the one form that the plots draw."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ...kernels.arrays import Choices, Floats, Ints, Mask
from ...model import Model, ModelError
from ...solvers import AverageSolution, HorizonSolution, Solution, Step, Valuation
from ..conventions import close_ties

Valued: TypeAlias = Valuation | AverageSolution | Step


@dataclass(frozen=True)
class Subject:
    model: Model
    noun: str  # what the values are
    values: Floats
    policy: Choices | None = None
    find_ties: Callable[[], Mask] | None = None

    def chosen(self, states: Ints, *, ties: bool) -> Mask:
        """Which actions to mark in these states, shaped (states, actions)."""
        if self.policy is None:
            return np.zeros((len(states), len(self.model.actions)), bool)
        if ties and self._ties is not None:
            return self._ties[states]
        return self.policy[states, None] == np.arange(len(self.model.actions))  # type: ignore[no-any-return]

    @cached_property
    def _ties(self) -> Mask | None:
        """Found on first need, since a large model's are costly and seldom shown."""
        return None if self.find_ties is None else self.find_ties()


def subject_of(result: Valued) -> Subject:
    """A horizon shows its first step. Average reward shows its bias if the gain is one number."""
    if isinstance(result, Step):
        solution = result.solution
        if result.phase == "evaluation":  # its policy is not meant to be greedy
            return Subject(solution.model, noun_of(solution.model), result.values, result.policy)
        return subject_of(solution)
    if not isinstance(result, Valuation | AverageSolution):
        raise ModelError(
            f"Expected a solution, not {type(result).__name__}. Plot the result of mdpkit.solve."
        )
    model = result.model
    if isinstance(result, AverageSolution):
        gains = result.gain[~model.terminal]
        if len(gains) and np.ptp(gains) <= 2 * result.error_bound:
            return Subject(model, f"Bias (gain {gains[0]:z.4g} a step)", result.bias, result.policy)
        return Subject(model, "Gain a step", result.gain, result.policy)
    if isinstance(result, Solution):
        solved = result
        return Subject(
            model, noun_of(model), result.values, result.policy, lambda: close_ties(solved)
        )
    if isinstance(result, HorizonSolution) and result.steps:
        noun = f"{noun_of(model)} with {result.steps:,} to go"
        return Subject(model, noun, result.values, result.policy_at(0))
    return Subject(model, noun_of(model), result.values)


def noun_of(model: Model) -> str:
    return "Cost" if model.minimize else "Value"
