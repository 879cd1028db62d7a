"""An order of elimination that fills in little: nested dissection (George and Liu, 1978)."""

from typing import NamedTuple

import numpy as np

from ..arrays import Indices, Ints, signed, unsigned
from ..jit import inlined, kernel
from ..sparse.rows import ONE
from .flows import links_of
from .links import Links

# A part whose levels are no wider than this is eliminated level by level.
_NARROW = 6
# A state with so many times the mean number of neighbours is eliminated last.
_HUB = 12
_LARGER_SIDE = 0.8  # as a share of the part that is split


class Neighbours(NamedTuple):
    """For each state, those of its own component that it leads to or is led to from."""

    starts: Ints
    states: Indices


@inlined()
def neighbours_of(graph: Neighbours, state: int) -> range:
    at = unsigned(state)
    return range(unsigned(graph.starts[at]), unsigned(graph.starts[at + ONE]))


@kernel()
def list_neighbours(links: Links, components: Ints, graph: Neighbours) -> None:
    """Given zeros in `graph.starts`, which has two entries more than there are states."""
    starts = graph.starts
    for counting in (True, False):
        for state in range(len(components)):
            for entry in links_of(links, state):
                other = signed(links.columns[entry])
                if components[other] == components[state]:
                    if not counting:
                        graph.states[starts[state + 1]] = other
                        graph.states[starts[other + 1]] = state
                    starts[state + 1 + counting] += 1
                    starts[other + 1 + counting] += 1
        for state in range(2, len(starts) * counting):
            starts[state] += starts[state - 1]


@inlined()
def _search(graph: Neighbours, root: int, levels: Ints, queue: Ints, first: int) -> int:
    """Breadth first through the states of level -1, into `queue` from `first`. Returns its end."""
    queue[first], levels[root], taken, filled = root, 0, first, first + 1
    while taken < filled:
        state = queue[taken]
        taken += 1
        for at in neighbours_of(graph, state):
            other = graph.states[at]
            if levels[other] < 0:
                levels[other], queue[filled] = levels[state] + 1, other
                filled += 1
    return filled


@inlined()
def _best_level(levels: Ints, queue: Ints, first: int, stop: int) -> tuple[int, int]:
    """Where the level lies that splits a search most cheaply. Empty if none is worth it."""
    begin, widest, least, best = first, 0, np.inf, (stop, stop)
    for end in range(first + 1, stop + 1):
        if end == stop or levels[queue[end]] != levels[queue[begin]]:
            widest, sides = max(widest, end - begin), (begin - first) * (stop - end)
            is_even = max(begin - first, stop - end) <= _LARGER_SIDE * (stop - first)
            if is_even and sides > 0 and (end - begin) / sides < least:
                least, best = (end - begin) / sides, (begin, end)
            begin = end
    return best if widest > _NARROW else (stop, stop)


@kernel()
def dissect(graph: Neighbours, bounds: Ints, order: Ints) -> None:
    """Rearrange `order` between each two `bounds`, so that a separator follows both its sides."""
    count = len(order)
    levels, queue = np.zeros(count, np.int64), np.empty(count, np.int64)
    parts, height = np.empty((count + 1, 2), np.int64), 0
    most = _HUB * (graph.starts[count] // count + 2)
    for component in range(len(bounds) - 1):
        first, stop = bounds[component], bounds[component + 1]
        for at in range(stop - 1, first - 1, -1):
            if graph.starts[order[at] + 1] - graph.starts[order[at]] > most:
                stop -= 1
                order[at], order[stop] = order[stop], order[at]
        parts[0, 0], parts[0, 1], height = first, stop, 1
        while height:
            height -= 1
            first, stop = parts[height, 0], parts[height, 1]
            if stop - first <= _NARROW:
                continue
            for at in range(first, stop):
                levels[order[at]] = -1
            end = first
            for at in range(first, stop):
                if levels[order[at]] < 0:
                    begin, end = end, _search(graph, order[at], levels, queue, end)
                    if end - begin < stop - first:
                        parts[height, 0], parts[height, 1] = begin, end
                        height += 1
            cut, beyond = stop, stop
            if begin == first:  # it is all one piece, so search again from its far end
                for at in range(first, stop):
                    levels[order[at]] = -1
                _search(graph, queue[stop - 1], levels, queue, first)
                cut, beyond = _best_level(levels, queue, first, stop)
            for at in range(first, stop):
                moved = at if at < cut else at + stop - beyond if at < beyond else at + cut - beyond
                order[moved] = queue[at]
            if cut < stop:
                parts[height, 0], parts[height, 1] = first, cut
                parts[height + 1, 0], parts[height + 1, 1] = cut, cut + stop - beyond
                height += 2


@kernel()
def trace_fill(
    graph: Neighbours, order: Ints, ranks: Ints, budget: float, ends: Ints, later: Indices
) -> float:
    """For each rank, the later ones that it is linked to when its turn comes (Liu, 1990).

    They go into `later` from `ends`, which move on. If `later` is empty they are only counted, and
    the result is how many updates elimination takes, or the first count that is over `budget`.
    """
    parents, seen, updates = np.full(len(order), -1), np.full(len(order), -1), 0.0
    for rank in range(len(order)):
        seen[rank] = rank
        for at in neighbours_of(graph, order[rank]):
            earlier = ranks[graph.states[at]]
            while earlier < rank and seen[earlier] != rank:
                if parents[earlier] < 0:
                    parents[earlier] = rank
                if len(later):
                    later[ends[earlier]] = rank
                ends[earlier] += 1
                updates += ends[earlier]
                seen[earlier], earlier = rank, parents[earlier]
        if updates > budget:
            break
    return updates
