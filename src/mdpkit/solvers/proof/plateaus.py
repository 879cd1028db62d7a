"""Guess an upper bound that is exactly level wherever the values almost are.

A policy may roam such a plateau for 1e30 steps, and would collect any rounding error as often. On
one that is exactly level there is none. Nothing here is trusted: `corrections.py` checks the guess.
"""

from collections.abc import Callable, Iterator

import numpy as np

from ...kernels.arrays import Choices, Floats, Ints
from ..operators import Operator
from ..operators.sparse import SparseOperator, sparse_form
from .quotient import Quotient, merge


class Plateaus:
    """States whose sorted values are no more than `gap` apart. `values` are each one's highest."""

    def __init__(self, operator: SparseOperator, values: Floats, gap: float) -> None:
        acting = np.flatnonzero(~operator.terminal)
        rising, groups = acting[np.argsort(values[acting])], np.full(operator.size, -1)
        groups[rising] = np.cumsum(np.diff(values[rising], prepend=-np.inf) > gap) - 1
        # Plateaus that a policy could go round for ever, at no cost, must be one.
        merged = _merged(operator, groups)
        loops, _ = merged.operator.graph.end_components(merged.operator.rewards >= 0)
        loops = loops[merged.nodes]
        self._groups = np.where(loops >= 0, operator.size + loops, groups)
        highest = np.full(self._groups.max() + 1, -np.inf)
        np.maximum.at(highest, self._groups[acting], values[acting])
        self.values = values.copy()
        self.values[acting] = highest[self._groups[acting]]

    def guesses(
        self,
        guess: Callable[[Operator, Choices, float], Iterator[tuple[Floats, Choices]]],
        operator: Operator,
        choices: Choices,
        residual: float,
    ) -> Iterator[tuple[Floats, Choices]]:
        """As `guess`, with each plateau as one state. The choices stay as they are."""
        merged = _merged(sparse_form(operator), self._groups)
        for values, _ in guess(merged.operator, merged.project_choices(choices), residual):
            yield merged.lift(values), choices


def _merged(operator: SparseOperator, groups: Ints) -> Quotient:
    graph, size = operator.graph, operator.size
    inside = graph.rows_within(groups + 1)
    return merge(
        operator, groups, inside, np.ones(size, bool), graph.available, np.full(size, -np.inf)
    )
