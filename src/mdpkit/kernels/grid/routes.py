"""Where float64 ties a cell's moves, choose by the steps to the reward, as is done for rows."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bytes, Choices, Indices, Ints, signed, unsigned
from ..jit import STRICT, inlined, kernel
from ..levels import DEAD_END_STEPS, OFF_ROUTE, UNROUTED, turn_of
from ..unrolling import unrolled
from .moves import OPPOSITE, Board, branch_count, offset_of, outcome

# A cell that awaits a route has a bit for each of its likely moves, and `MAY_WAIT` if it has
# another way to go. Once queued it holds its choice instead, above those.
Bits = NDArray[np.uint16]
MAY_WAIT, _CHOICE_SHIFT = 256, 9
_DEFERRED, _RELEASED = range(2)
# The board, the cell that has just been routed, the bits, both queues, and the second one's ends.
_Search = tuple[Board, int, Bits, Indices, Indices, Ints]


@inlined()
def _take_most_progress(
    board: Board, cell: int, ties: int, steps: Choices, choices: Choices
) -> bool:
    """Route a cell by the tied move that leads nearest on average, if any leads to a route."""
    nearest, least = 2**31, np.inf
    for action in range(board.moves):
        for branch in range(branch_count(board) if ties >> action & 1 else 0):
            probability, target, _ = outcome(board, cell, action, branch)
            if probability > 0 and steps[target] >= 0:
                nearest = min(nearest, steps[target])
    for action in range(board.moves):
        mean, advances = turn_of(cell, action), False
        for branch in range(branch_count(board) if ties >> action & 1 else 0):
            probability, target, _ = outcome(board, cell, action, branch)
            further = 1 if target == cell else 2
            if steps[target] == OFF_ROUTE:
                mean += probability * DEAD_END_STEPS
            else:
                mean += probability * (steps[target] - nearest if steps[target] >= 0 else further)
            advances |= probability > 0 and steps[target] >= 0
        if advances and mean < least:
            least, choices[cell] = mean, action
    steps[cell] = nearest + 1 if least < np.inf else UNROUTED
    return least < np.inf


def _spreader(moves: int) -> Callable[[int, _Search], int]:
    """Queues each neighbour that has a likely move to the target.

    Every load comes before every store, and no branch is hard to foresee, which halves the time.
    """

    @inlined()
    def look(way: int, seen: int, search: _Search) -> int:
        board, target, likely, _, _, _ = search
        source = min(unsigned(target + offset_of(board, way)), unsigned(len(likely) - 1))
        bits = signed(likely[source])
        return seen | (bits >> int(OPPOSITE[way]) & 1) << way | (bits & MAY_WAIT) << way

    @inlined()
    def take(way: int, filled: int, inputs: tuple[int, _Search]) -> int:
        seen, (board, target, likely, queue, _, _) = inputs
        source, found = target + offset_of(board, way), seen >> way & 1
        queue[unsigned(filled)] = source
        likely[unsigned(source if found else len(likely) - 1)] = OPPOSITE[way] << _CHOICE_SHIFT
        return filled + found

    look_around, take_all = (
        unrolled(range(moves), look, STRICT),
        unrolled(range(moves), take, STRICT),
    )

    @inlined()
    def spread(filled: int, search: _Search) -> int:
        board, target, likely, _, waiting, ends = search
        seen = look_around(0, search)
        unlikely = (seen >> 8) & (255 - (seen & 255))
        if unlikely:
            for way in range(moves):
                source = target + offset_of(board, way)
                if unlikely >> way & 1 and likely[source] & MAY_WAIT:
                    waiting[ends[_DEFERRED] % len(waiting)] = source
                    likely[source] -= MAY_WAIT
                    ends[_DEFERRED] += 1
        return take_all(filled, (seen, search))

    return spread


_spread_four, _spread_eight = _spreader(4), _spreader(8)


@kernel()
def route(
    board: Board,
    diagonals: bool | None,
    by_arrival: Ints,
    tied: Bytes,
    likely: Bits,
    queue: Indices,
    waiting: Indices,
    steps: Choices,
    choices: Choices,
) -> None:
    """Breadth first, by likely moves. Any other waits until no likely one is left.

    `by_arrival` lists the teleports in the order of their destinations. `likely` ends with a
    spare 0, and `queue` is as long. `waiting` has room for the cells that may wait.
    """
    arrivals, ends, filled, taken = board.arrivals[by_arrival], np.zeros(2, np.int64), 0, 0
    for cell in range(unsigned(len(steps))):
        if steps[cell] == 0:
            queue[filled], likely[cell] = cell, signed(choices[cell]) << _CHOICE_SHIFT
            filled += 1
    depth, layer_end = 0, filled
    while taken < filled or ends[_RELEASED] < ends[_DEFERRED]:
        if taken == filled:
            cell = signed(waiting[ends[_RELEASED] % len(waiting)])
            ends[_RELEASED] += 1
            if steps[cell] != UNROUTED:
                continue
            if not _take_most_progress(board, cell, signed(tied[cell]), steps, choices):
                likely[cell] |= MAY_WAIT
                continue
            queue[filled], likely[cell] = cell, signed(choices[cell]) << _CHOICE_SHIFT
            filled, depth, layer_end = filled + 1, signed(steps[cell]), filled + 1
        if taken == layer_end:
            depth, layer_end = depth + 1, filled
        at, taken = unsigned(queue[unsigned(taken)]), taken + 1
        steps[at], choices[at] = depth, likely[at] >> _CHOICE_SHIFT
        search = (board, signed(at), likely, queue, waiting, ends)
        if diagonals is None:
            filled = _spread_four(filled, search)
        else:
            filled = _spread_eight(filled, search)
        jump = np.searchsorted(arrivals, signed(at)) if len(arrivals) else 0
        while jump < len(arrivals) and arrivals[jump] == signed(at):
            teleport, jump = board.teleports[by_arrival[jump]], jump + 1
            queue[filled] = teleport
            filled += steps[teleport] == UNROUTED
