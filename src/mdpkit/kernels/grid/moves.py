"""A grid's dynamics, stated once. The stencil, the sparse form and the environment use these."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Bytes, Floats, Indices, Ints, Mask
from ..jit import inlined, kernel


class Move(NamedTuple):
    name: str
    arrow: str
    down: int
    right: int
    sides: tuple[int, int]  # the two moves that it slips into


MOVES = (
    Move("up", "↑", -1, 0, (2, 3)),
    Move("down", "↓", 1, 0, (2, 3)),
    Move("left", "←", 0, -1, (0, 1)),
    Move("right", "→", 0, 1, (0, 1)),
    Move("up-left", "↖", -1, -1, (0, 2)),
    Move("up-right", "↗", -1, 1, (0, 3)),
    Move("down-left", "↙", 1, -1, (1, 2)),
    Move("down-right", "↘", 1, 1, (1, 3)),
)
# With eight moves a straight one slips by 45 degrees, not 90.
_SIDES_AMONG_EIGHT = [(4, 5), (6, 7), (4, 6), (5, 7), *(move.sides for move in MOVES[4:])]

DOWN = np.array([move.down for move in MOVES])
RIGHT = np.array([move.right for move in MOVES])
LENGTH = np.array([math.hypot(move.down, move.right) for move in MOVES])
# SIDES[moves // 8, action] are the two directions that `action` slips into.
SIDES = np.array([[move.sides for move in MOVES], _SIDES_AMONG_EIGHT])

FLOOR, WALL, EXIT, TELEPORT = range(4)


class Board(NamedTuple):
    """A grid world as kernels see it. Arrays are flat, in state order."""

    width: int
    moves: int
    slip: float
    bump: float
    on_enter: bool
    rewards: Floats
    kinds: Bytes
    ways: Bytes  # bit d is set where direction d is open
    teleports: Ints  # sorted
    arrivals: Ints  # where each teleport leads


@inlined()
def acts(kind: float) -> bool:
    return (kind == FLOOR) | (kind == TELEPORT)


@inlined()
def outcome(board: Board, cell: int, action: int, branch: int) -> tuple[float, int, float]:
    """The probability, next cell and reward of going as meant (`branch` 0) or slipping (1, 2)."""
    if board.kinds[cell] == TELEPORT:
        target = board.arrivals[np.searchsorted(board.teleports, cell)]
        return 0.0 if branch else 1.0, target, board.rewards[target if board.on_enter else cell]
    way = SIDES[board.moves // 8, action, branch - 1] if branch else action
    is_open = board.ways[cell] >> way & 1
    target = cell + DOWN[way] * board.width + RIGHT[way] if is_open else cell
    paying = target if board.on_enter else cell
    reward = board.rewards[paying] * (1.0 if board.kinds[paying] == EXIT else LENGTH[action])
    probability = board.slip / 2 if branch else 1 - board.slip
    return probability, target, reward if is_open else reward + board.bump


@kernel()
def chart_cells(walls: Mask, exits: Mask, moves: int, kinds: Bytes, ways: Bytes) -> None:
    """Each cell's kind and open directions. A diagonal may not cut a corner."""
    height, width = walls.shape
    for row in range(height):
        for column in range(width):
            kinds[row, column] = WALL * walls[row, column] + EXIT * exits[row, column]
            ways[row, column] = 0
        for way in range(moves):
            down, right = DOWN[way], RIGHT[way]
            if 0 <= row + down < height:
                lo, hi = max(0, -right), width - max(0, right)
                here, ahead = walls[row, lo:hi], walls[row + down, lo + right : hi + right]
                across, along = walls[row, lo + right : hi + right], walls[row + down, lo:hi]
                bits = ways[row, lo:hi]
                for j in range(hi - lo):
                    bits[j] |= 0 if here[j] | ahead[j] | across[j] | along[j] else 1 << way


@kernel()
def list_outcomes(
    first: int,
    stop: int,
    board: Board,
    origin: int,
    state_starts: Ints,
    branches: Ints,
    targets: Indices,
    probabilities: Floats,
    paid: Floats,
) -> None:
    """Write out every action's outcomes on the given branches, for states counted from `origin`."""
    for state in range(first, stop):
        cell, entry = origin + state, state_starts[state] * len(branches)
        for action in range(state_starts[state + 1] - state_starts[state]):
            for branch in branches:
                probabilities[entry], targets[entry], paid[entry] = outcome(
                    board, cell, action, branch
                )
                entry += 1
            if board.kinds[cell] == TELEPORT:  # certain, even if `branches` omits the first
                probabilities[entry - len(branches)] = 1.0
