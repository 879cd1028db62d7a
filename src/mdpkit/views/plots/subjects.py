"""Every kind of result, and the user's own arrays, in the one form that the plots draw."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal, TypeAlias

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, Normalize

from ...analysis import Verdict
from ...kernels.arrays import Choices, Floats, Ints, Mask
from ...learning import Run
from ...model import Model, ModelError
from ...model.base import ensure_model
from ...model.policy import Policy, read_policy
from ...model.reading.values import read_q_values, read_values
from ...solvers import Step
from ...solvers.results import Optimum, Valuation, tied_for_best
from ..conventions import first_policy
from .canvas import SHADES, Limits, read_colormap

Valued: TypeAlias = Valuation | Step | Verdict | Run


@dataclass(frozen=True)
class Subject:
    model: Model
    noun: str  # what the values are
    values: Floats
    policy: Choices | None = None
    find_ties: Callable[[], Mask | None] | None = None
    find_q_values: Callable[[], Floats] | None = None
    mistakes: Ints | None = None  # a verdict's, whose `values` are losses
    cmap: Colormap | None = None
    probabilities: Floats | None = None  # of a random policy

    def chosen(self, states: Ints, *, ties: bool) -> Mask:
        """Which actions to mark in these states, shaped (states, actions)."""
        if self.policy is None:
            return np.zeros((len(states), len(self.model.actions)), bool)
        if ties and self._ties is not None:
            return self._ties[states]
        return self.policy[states, None] == np.arange(len(self.model.actions))  # type: ignore[no-any-return]

    def scale(self, limits: Limits) -> ScalarMappable:
        """Brighter is better, unless the user chose the colours."""
        less_is_better = self.model.minimize or self.mistakes is not None
        usual = SHADES.reversed() if less_is_better else SHADES
        return ScalarMappable(Normalize(*limits), self.cmap or usual)

    @cached_property
    def _ties(self) -> Mask | None:
        """Found on first need, since a large model's are costly and seldom shown."""
        return None if self.find_ties is None else self.find_ties()


def read_subject(
    given: Any, model: Model | None, kind: Literal["values", "policy", "q_values"], cmap: Any = None
) -> Subject:
    """A result, or with a `model`, an array or a dict of this `kind`."""
    if isinstance(given, Valuation | Step | Verdict | Run) or model is None:
        own = subject_of(
            given.optimum if isinstance(given, Verdict) and kind == "q_values" else given
        )
        if model is not None and ensure_model(model).states != own.model.states:
            raise ModelError("This result is of a model with other states. Leave model out.")
        return replace(own, model=model or own.model, cmap=read_colormap(cmap))
    noun = "Cost" if ensure_model(model).minimize else "Value"
    if kind == "values":
        own = Subject(model, noun, read_values(model, given))
    elif kind == "policy":
        own = _following(
            Subject(model, noun, np.zeros(len(model.states))), read_policy(model, given)
        )
    else:
        own = _greedy(model, read_q_values(model, given))
    return replace(own, cmap=read_colormap(cmap))


def subject_of(result: Valued) -> Subject:
    """A policy by step shows its first, and a random one its likeliest actions."""
    if isinstance(result, Step):
        subject = subject_of(result.solution)
        # An evaluation's policy is not meant to be greedy.
        return replace(subject, find_ties=None) if result.phase == "evaluation" else subject
    if isinstance(result, Run):
        return replace(_greedy(result.model, result.q_values), find_ties=None)
    if isinstance(result, Verdict):
        judged = Subject(result.optimum.model, "Loss", result.losses, mistakes=result.mistakes)
        rule = getattr(result.valuation, "rule", None)
        return judged if rule is None or rule.steps == 0 else _following(judged, rule.at(0))
    if not isinstance(result, Valuation):
        raise ModelError(
            f"Expected a solution, not {type(result).__name__}. Plot the result of mdpkit.solve, "
            "or pass an array of your own with model=."
        )
    subject = Subject(result.model, *result.plotted, find_q_values=lambda: result.q_values)
    if (policy := first_policy(result)) is None:
        return subject
    assert isinstance(result, Optimum)
    return _following(replace(subject, find_ties=result.close_ties), policy)


def _following(subject: Subject, policy: Policy) -> Subject:
    if not policy.is_random:
        return replace(subject, policy=policy.actions)
    table = policy.probabilities
    likely = partial(_likely, table)
    return replace(subject, policy=policy.actions, find_ties=likely, probabilities=table)


def _greedy(model: Model, table: Floats) -> Subject:
    worth, noun = model.sign * table, "Cost" if model.minimize else "Value"
    policy = np.where(model.terminal, -1, worth.argmax(axis=1)).astype(np.int32)
    values = np.where(model.terminal, 0.0, model.sign * worth.max(axis=1))
    ties = partial(tied_for_best, worth, 0.0)
    return Subject(model, noun, values, policy, ties, find_q_values=lambda: table)


def _likely(probabilities: Floats) -> Mask:
    """The actions that are at least a twentieth as likely as the likeliest."""
    likely: Mask = (probabilities > 0) & (20 * probabilities >= probabilities.max(1, keepdims=True))
    return likely
