"""Solve a sparse model in the order that value spreads from where episodes end."""

from collections.abc import Callable, Generator, Iterator

import numpy as np

from ....kernels.arrays import Floats, Ints, Mask, index_type, starts_of
from ....kernels.linear import wavefront as kernels
from ....kernels.linear.wavefront import BLOCK, FRONT, REAR, UPDATES, Folded
from ....kernels.sparse.rows import widest_row
from ....kernels.threads import even_cuts, spread
from ...method import Claim, Search, Trial
from ...operators.sparse import SparseOperator

# Transitions read between reports of progress.
_WORK_AT_ONCE = 200_000_000
# Past so many turns for each state, the model mixes so slowly that linear solves are quicker.
_MOST_TURNS = 60
# Padding rows to one width may make the copy this many times as large.
_MOST_PADDING = 3
# In a model whose states are all this near to an end, order makes little difference.
_SHALLOWEST = 10
_SAMPLE = 101


class Wavefront:
    def __init__(
        self, operator: SparseOperator, order: Ints, sinks: int, width: int, depth: int
    ) -> None:
        csr, size = operator.csr, operator.size
        self._operator, self._order, self._depth = operator, order, depth
        self._ranks = np.empty(size, index_type(size))
        self._ranks[order] = np.arange(size)
        pairs, blocks = len(csr.rewards), np.arange(0, size, BLOCK)
        self._folded = Folded(
            width,
            sinks,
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
    def over(cls, operator: SparseOperator) -> "Wavefront | None":
        """A wavefront for this model, or None where it would not pay."""
        sinks = np.empty(operator.size, bool)
        kernels.find_sinks(operator.csr, sinks)
        width = widest_row(operator.csr.row_starts)
        if not sinks.any() or width * len(operator.csr.rewards) > _MOST_PADDING * operator.work:
            return None
        order, depth = _order(operator, sinks)
        if depth < _SHALLOWEST:
            return None
        return cls(operator, order, int(sinks.sum()), width, depth)

    def run(self, search: Search) -> Generator[Trial, None, Floats]:
        """If it gives up, it returns the values that the next solver should start from."""
        given = search.given_values
        start = self._operator.pinned(self._low_start()) if given is None else given
        reached = search.first_values()
        for turn, (values, passed) in enumerate(self.turns(start, lambda: search.allowed / 4), 1):
            delta, reached = search.backup(values).delta, values if passed else reached
            yield Trial(values, "wavefront", turn, delta, Claim.CHECK if passed else Claim.NOTHING)
        return reached

    def turns(self, start: Floats, threshold: Callable[[], float]) -> Iterator[tuple[Floats, bool]]:
        """The values now and then, and whether the band has passed every state."""
        operator, ends, values = self._operator, np.zeros(3, np.int64), start[self._order]
        chosen = np.zeros(operator.size, index_type(len(operator.csr.rewards)))
        terminals = int(np.count_nonzero(operator.terminal))
        ends[REAR], ends[FRONT] = terminals // BLOCK, terminals
        at_once, furthest = _WORK_AT_ONCE * operator.size // operator.work + 1, 0
        # The budget grows with the states that have settled, so a hopeless case shows early.
        while ends[UPDATES] < (budget := _MOST_TURNS * max(furthest, operator.size // 30)):
            kernels.advance(
                *(self._folded, terminals, self._readers, threshold()),
                *(ends, values, chosen, min(int(ends[UPDATES]) + at_once, budget)),
            )
            furthest = max(furthest, int(ends[REAR]) * BLOCK - terminals)
            passed = ends[REAR] == len(self._readers)
            if passed or budget > at_once:
                yield values[self._ranks], passed
            if passed:
                ends[REAR] = 0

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
        parts = np.where(sinks, -1, operator.graph.components(available))
        if parts.max() > operator.size / 100:
            return order[np.argsort(parts[order], kind="stable")], max(depth, _SHALLOWEST)
    return order, depth if np.count_nonzero(cut_off) < operator.size / 2 else 0
