"""Solve a sparse model in the order that value spreads from where episodes end."""

from collections.abc import Generator
from itertools import count

import numpy as np

from ..kernels import band as kernels
from ..kernels.arrays import Floats, Ints, Mask, index_type, starts_of
from ..kernels.band import BLOCK, FRONT, REAR, UPDATES, Folded
from ..kernels.rows import widest_row
from ..kernels.threads import even_cuts, spread
from .method import Claim, Search, Trial
from .sparse import SparseOperator

# Transitions read between reports of progress.
_WORK_AT_ONCE = 200_000_000
# Past so many turns for each state, the model mixes so slowly that linear solves are quicker.
_MOST_TURNS = 60
# Padding rows to one width may make the copy this many times as large.
_MOST_PADDING = 3
# In a model whose states are all this near to an end, order makes little difference.
_SHALLOWEST = 10
_SAMPLE = 101


class Band:
    def __init__(self, operator: SparseOperator, order: Ints, width: int, depth: int) -> None:
        csr, size = operator.csr, operator.size
        self._operator, self._order, self._depth = operator, order, depth
        self._ranks = np.empty(size, index_type(size))
        self._ranks[order] = np.arange(size)
        pairs, blocks = len(csr.rewards), np.arange(0, size, BLOCK)
        self._folded = Folded(
            width,
            state_starts=starts_of(np.diff(csr.state_starts)[order]),
            targets=np.empty(pairs * width, self._ranks.dtype),
            weights=np.empty(pairs * width),
            rewards=np.empty(pairs),
            lowest=blocks.copy(),
            highest=blocks.copy(),
        )
        cuts = even_cuts(len(blocks), operator.work)
        spread(kernels.fold, cuts, csr, order, self._ranks, self._folded)
        self._readers = np.maximum.accumulate(self._folded.highest).searchsorted(blocks)

    @classmethod
    def over(cls, operator: SparseOperator) -> "Band | None":
        """A band for this model, or None where it would not pay."""
        sinks = np.empty(operator.size, bool)
        kernels.find_sinks(operator.csr, sinks)
        width = widest_row(operator.csr.row_starts)
        if not sinks.any() or width * len(operator.csr.rewards) > _MOST_PADDING * operator.work:
            return None
        order, depth = _order(operator, sinks)
        return cls(operator, order, width, depth) if depth >= _SHALLOWEST else None

    def run(self, search: Search) -> Generator[Trial, None, Floats]:
        operator, ends = self._operator, np.zeros(3, np.int64)
        given = search.given_values
        values = (operator.pinned(self._low_start()) if given is None else given)[self._order]
        chosen = np.zeros(operator.size, index_type(len(operator.csr.rewards)))
        terminals = int(np.count_nonzero(operator.terminal))
        updates_at_once = _WORK_AT_ONCE * operator.size // operator.work + 1
        for turn in count(1):
            kernels.advance(
                *(self._folded, terminals, self._readers, search.allowed / 4),
                *(ends, values, chosen),
                min(int(ends[UPDATES]) + updates_at_once, _MOST_TURNS * operator.size),
            )
            trial, passed = values[self._ranks], ends[REAR] == len(self._readers)
            delta = search.backup(trial).delta
            yield Trial(trial, "band", turn, delta, Claim.CHECK if passed else Claim.NOTHING)
            if ends[UPDATES] >= _MOST_TURNS * operator.size:
                break
            if passed:
                ends[REAR] = 0
        return trial if ends[FRONT] == operator.size else search.first_values()

    def _low_start(self) -> float:
        """Below most states' values. From there news spreads outward; from above it creeps."""
        csr, acting = self._operator.csr, ~self._operator.terminal
        best = np.maximum.reduceat(csr.rewards, csr.state_starts[:-1][acting])
        poor = float(np.quantile(best[:: len(best) // 1009 + 1], 0.1))
        if csr.discount < 1:
            return poor / (1 - csr.discount)
        return min(float(csr.terminal_values.min()), 0) + 8 * min(poor, 0) * (self._depth + 100)


def _order(operator: SparseOperator, sinks: Mask) -> tuple[Ints, int]:
    """The states in the order to solve them, terminal ones first, and how deep that order is."""
    available = np.isfinite(operator.csr.rewards)
    steps = operator.graph.steps_to(sinks, available)
    depth, cut_off = int(steps.max()), steps < 0
    steps[cut_off] = depth
    steps += ~operator.terminal
    order = np.argsort(steps.astype(np.min_scalar_type(depth + 1)), kind="stable")
    stride = operator.size // _SAMPLE + 1
    if kernels.count_round_trips(operator.csr, stride) < 0.9 * operator.size / stride:
        # Where steps cannot be undone, the model may fall into parts that are solved in turn.
        parts = np.where(operator.terminal, -1, operator.graph.components(available))
        if parts.max() > operator.size / 100:
            return order[np.argsort(parts[order], kind="stable")], max(depth, _SHALLOWEST)
    return order, depth if np.count_nonzero(cut_off) < operator.size / 2 else 0
