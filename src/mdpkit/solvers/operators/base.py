"""The Bellman operator: all that a method or the bound may know about a model.

Rewards are always to be maximised here. An operator may hold only a share of the states; the
numbers that it returns are then those of the whole model.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ...kernels.arrays import Choices, Floats, frozen
from ...kernels.rounding import Summary

NO_CHOICES: Choices = frozen(np.empty(0, np.int32))
NO_VALUES: Floats = np.empty(0)

# One synchronous sweep of a fixed policy: new values, and the least and greatest change.
Follower = Callable[[Floats], tuple[Floats, float, float]]


class Backup(NamedTuple):
    """One Bellman backup. An advantage is an action's backed-up value less its state's value."""

    values: Floats
    choices: Choices
    high: float  # proven: no action's advantage is above this
    low: float  # proven: no chosen action's advantage is below this
    least: float  # the range of the changes in value
    most: float
    excess: float  # the largest change, not counting what rounding explains
    slack: float  # proven: a new value is this near to both the best and the chosen action's
    changed: int  # how many choices differ from the incumbent's

    @property
    def delta(self) -> float:
        return max(self.most, -self.least, 0.0)

    @property
    def residual(self) -> float:
        return max(self.high, -self.low, 0.0)


def combine(values: Floats, choices: Choices, parts: list[Summary], blur: float = 0.0) -> Backup:
    """The backup whose states were shared among `parts`, given rewards that may be `blur` off."""
    if len(parts) == 1 and not blur:
        return Backup(values, choices, *map(float, parts[0][:-1]), parts[0][-1])  # type: ignore[call-arg,arg-type]
    high, low, least, most, excess, slack, changed = zip(*parts, strict=True)
    return Backup(
        values,
        choices,
        float(max(high)) + blur,
        float(min(low)) - blur,
        float(min(least)),
        float(max(most)),
        float(max(excess)),
        float(max(slack)) + blur,
        sum(changed),
    )


class StepCost(NamedTuple):
    """Holds when every step loses at least `least`, once ending is counted as worth `ceiling`."""

    least: float
    ceiling: float


class Operator(Protocol):
    discount: float

    @property
    def work(self) -> int:
        """About how many transitions a backup reads."""

    @property
    def can_end(self) -> bool:
        """Whether any state is terminal."""

    @property
    def step_cost(self) -> StepCost | None:
        """What each step costs at least, or None if some step is free."""

    def pinned(self, values: Floats | float, *, in_place: bool = False) -> Floats:
        """These values, but with each terminal state at its own."""

    def extremes(self, values: Floats) -> tuple[float, float]:
        """The least and the greatest of a number for each state."""

    def backup(
        self,
        values: Floats,
        window: float = 0.0,
        incumbent: Choices = NO_CHOICES,
        *,
        with_values: bool = True,
    ) -> Backup:
        """Back up every state. Among actions within `window` of the best, choose the incumbent
        or else the lowest."""

    def follower(self, choices: Choices) -> Follower:
        """A way to evaluate `choices`, which holds until the next one is asked for."""

    def sweep(self, values: Floats, choices: Choices = NO_CHOICES) -> float:
        """Update `values` in place and in state order, by `choices` or else by the best actions.
        Returns the largest change."""


def magnitude(operator: Operator, values: Floats) -> float:
    """The largest |value|."""
    least, most = operator.extremes(values)
    return max(most, -least)
