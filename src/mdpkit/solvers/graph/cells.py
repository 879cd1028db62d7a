"""Searches over a grid's cells, which need no rows."""

import numpy as np

from ...kernels.arrays import Bytes, Choices, Indices, Mask
from ...kernels.grid import routes
from ...kernels.grid.moves import FLOOR, Board, acts, diagonals_of, probability_of
from ...kernels.levels import OFF_ROUTE, UNROUTED


def route(board: Board, goals: Mask, choices: Choices) -> None:
    """Change `choices` so that every other cell that can reach a goal heads for one."""
    size, seeking = len(goals), acts(board.kinds) & ~goals  # type: ignore[arg-type]
    steps = np.select([seeking, goals], [UNROUTED, 0], OFF_ROUTE).astype(np.int32)
    likely, found = np.zeros(size + 1, np.uint16), np.zeros(size, np.int8)
    likely[:-1] = board.ways if probability_of(board, 0) > 0.5 else routes.MAY_WAIT
    likely[:-1] *= seeking & (board.kinds == FLOOR)
    route_by(board, np.full(size, 255, np.uint8), likely, steps, found)
    np.copyto(choices, found, where=steps > 0)


def route_by(
    board: Board, tied: Bytes, likely: routes.Bits, steps: Choices, choices: Indices
) -> None:
    """Fill in `steps` and `choices`, from the cells at 0 steps, by the moves in `tied`."""
    kind = np.int32 if len(likely) < 2**31 else np.int64
    waiting = np.empty(np.count_nonzero(likely >= routes.MAY_WAIT) + 1, kind)
    queue, by_arrival = np.empty(len(likely), kind), np.argsort(board.arrivals)
    inputs = board, diagonals_of(board), by_arrival, tied
    routes.route(*inputs, likely, queue, waiting, steps, choices)
