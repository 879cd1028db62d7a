"""Every kind of result in the one form that the plots draw."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np

from ...kernels.arrays import Choices, Floats, Ints, Mask
from ...model import Model, ModelError
from ...solvers import Step
from ...solvers.results import Optimum, Valuation
from ..conventions import first_policy

Valued: TypeAlias = Valuation | Step


@dataclass(frozen=True)
class Subject:
    model: Model
    noun: str  # what the values are
    values: Floats
    policy: Choices | None = None
    find_ties: Callable[[], Mask | None] | None = None
    ties_title: str = "Just as good"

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
    """A policy by step shows its first, and a random one its likeliest actions."""
    if isinstance(result, Step):
        subject = subject_of(result.solution)
        # An evaluation's policy is not meant to be greedy.
        return replace(subject, find_ties=None) if result.phase == "evaluation" else subject
    if not isinstance(result, Valuation):
        raise ModelError(
            f"Expected a solution, not {type(result).__name__}. Plot the result of mdpkit.solve."
        )
    subject, policy = Subject(result.model, *result.plotted), first_policy(result)
    if policy is None:
        return subject
    assert isinstance(result, Optimum)
    if policy.is_random:
        likely = partial(_likely, policy.probabilities)
        return replace(subject, policy=policy.actions, find_ties=likely, ties_title="Also likely")
    return replace(subject, policy=policy.actions, find_ties=result.close_ties)


def _likely(probabilities: Floats) -> Mask:
    """The actions that are at least half as likely as the likeliest."""
    likely: Mask = (probabilities > 0) & (2 * probabilities >= probabilities.max(1, keepdims=True))
    return likely
