"""Named quantities that a model carries besides its reward, such as lost sales."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.arrays import Floats, Ints, frozen
from .pairs import Pairs
from .rows import Amounts, Rows


class Measure(ABC):
    """An amount that each step incurs. A terminal state takes no step, and so incurs none."""

    @abstractmethod
    def at(self, states: Ints, actions: Ints) -> Floats:
        """The expected amount in each of these pairs, given by number. Each must be available."""

    def under(self, policy: NDArray[Any]) -> Floats:
        """The expected amount in each state, and 0 at terminals. `policy` is a `Policy.table`."""
        if policy.ndim == 2:
            states, actions = np.nonzero(policy)
            shares = policy[states, actions] * self.at(states, actions)
            return np.asarray(np.bincount(states, shares, len(policy)), np.float64)
        amounts, states = np.zeros(len(policy)), np.flatnonzero(policy >= 0)
        amounts[states] = self.at(states, policy[states].astype(np.int64))
        return amounts

    def by_pair(self, pairs: Pairs) -> Floats:
        """The expected amount in each of a model's `pairs`, and 0 in an unavailable one."""
        states, actions, available = pairs.listed()
        if available.all():
            return self.at(states, actions)
        amounts = np.zeros(len(states))
        amounts[available] = self.at(states[available], actions[available])
        return amounts


class ArrayMeasure(Measure):
    """`amounts` has a row for each state, and one column or one for each action."""

    def __init__(self, amounts: Floats) -> None:
        self.amounts = amounts

    def at(self, states: Ints, actions: Ints) -> Floats:
        return np.asarray(self.amounts[states, actions if self.amounts.shape[1] > 1 else 0])


class PairMeasure(Measure):
    """`amounts` has one for each of `pairs`."""

    def __init__(self, pairs: Pairs, amounts: Floats) -> None:
        self._pairs, self._amounts = pairs, amounts

    def at(self, states: Ints, actions: Ints) -> Floats:
        return self._amounts[self._pairs.positions(states, actions)]


class OutcomeMeasure(PairMeasure):
    """One that the model's `rows` hold. `by_outcome` has an amount for each of their outcomes."""

    def __init__(self, pairs: Pairs, means: Floats, by_outcome: Floats) -> None:
        super().__init__(pairs, means)
        self.by_outcome = by_outcome


class ScaledMeasure(Measure):
    def __init__(self, measure: Measure, factor: float) -> None:
        self._measure, self._factor = measure, factor

    def at(self, states: Ints, actions: Ints) -> Floats:
        return self._factor * self._measure.at(states, actions)


def held_in(rows: Rows, pairs: Pairs) -> dict[str, Measure]:
    """The measures that were stated with these rows, whose pairs are `pairs`."""
    return {
        name: PairMeasure(pairs, means) if each is None else OutcomeMeasure(pairs, means, each)
        for name, (means, each) in rows.measures.items()
    }


def with_measures(rows: Rows, measures: Mapping[str, Measure], first: int = 0) -> Rows:
    """The rows of a model's states from `first` on, holding just these measures of that model."""
    held = {}
    for name, measure in measures.items():
        if isinstance(measure, OutcomeMeasure):
            held[name] = rows.measures[name]
            continue
        means, available = np.zeros(len(rows.rewards)), np.isfinite(rows.rewards)
        means[available] = measure.at(
            first + rows.owners()[available], rows.row_actions()[available]
        )
        held[name] = Amounts(frozen(means))
    return replace(rows, measures=held)
