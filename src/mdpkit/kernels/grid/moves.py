"""A grid's dynamics, stated once.

An action has `BRANCHES` outcomes. The small functions here give each one's direction, probability
and reward from plain numbers, so that the stencil and the tiles can apply them to their own
copies of the board. `outcome` applies them to the board itself, for everything else.
"""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Bytes, Floats, Ints, Mask, signed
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
SIDES = np.array([[move.sides for move in MOVES], _SIDES_AMONG_EIGHT])
OPPOSITE = np.array([1, 0, 3, 2, 7, 6, 5, 4])
# DIRECTIONS[moves // 8, action, branch]: as meant, and then the slips.
DIRECTIONS = np.array([[(action, *two) for action, two in enumerate(sides)] for sides in SIDES])
BRANCHES = DIRECTIONS.shape[2]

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
def probability_of(board: Board, branch: int) -> float:
    return board.slip / 2 if branch else 1 - board.slip


@inlined()
def is_open(ways: int, way: int) -> bool:
    """Whether a cell can be left in this direction. If not, the move ends where it began."""
    return signed(ways) & (1 << way) != 0


@inlined()
def pays_on_arrival(board: Board, moved: bool) -> bool:
    """Whether a step's reward is that of a new cell, and not of the one that it starts in."""
    return moved & board.on_enter


@inlined()
def step_reward(reward: float, is_exit: bool, action: int) -> float:
    """What a cell with this reward pays: an exit pays once, and floor by the action's length."""
    return reward * (1.0 if is_exit else float(LENGTH[action]))


@inlined()
def bump_reward(board: Board, moved: bool) -> float:
    return 0.0 if moved else board.bump


@inlined()
def teleport_outcome(board: Board, number: int) -> tuple[int, float]:
    """The next cell and the reward of every action of the teleport with this place in the list."""
    cell, target = board.teleports[number], board.arrivals[number]
    return target, board.rewards[target if pays_on_arrival(board, True) else cell]


@inlined()
def offset_of(board: Board, way: int) -> int:
    return int(DOWN[way] * board.width + RIGHT[way])


@inlined()
def neighbour(board: Board, cell: int, way: int) -> int:
    """The cell in which a move ends."""
    return cell + (offset_of(board, way) if is_open(board.ways[cell], way) else 0)


@inlined()
def pays_plainly(board: Board) -> bool:
    """Whether every action of a floor cell pays just that cell's reward."""
    return board.moves == 4 and not board.on_enter and board.bump == 0


@inlined()
def outcome(board: Board, cell: int, action: int, branch: int) -> tuple[float, int, float]:
    """The probability, next cell and reward of going as meant (`branch` 0) or slipping (1, 2)."""
    if board.kinds[cell] == TELEPORT:
        target, reward = teleport_outcome(board, int(np.searchsorted(board.teleports, cell)))
        return 0.0 if branch else 1.0, target, reward
    target = neighbour(board, cell, DIRECTIONS[board.moves // 8, action, branch])
    paying = target if pays_on_arrival(board, target != cell) else cell
    reward = step_reward(board.rewards[paying], board.kinds[paying] == EXIT, action)
    return probability_of(board, branch), target, reward + bump_reward(board, target != cell)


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
