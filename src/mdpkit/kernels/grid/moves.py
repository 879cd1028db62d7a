"""A grid's dynamics, stated once.

An action has a few branches. The small functions here give each one's direction, probability
and reward from plain numbers, so that the stencil and the tiles can apply them to their own
copies of the board. `outcome` applies them to the board itself, for everything else, and
`terrain_outcome` adds what differs from cell to cell, which only sparse rows can hold.
"""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Bytes, Choices, Floats, Ints, Mask, signed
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

NOWHERE = len(MOVES)  # the direction of a slip that stays put
DOWN = np.array([*(move.down for move in MOVES), 0])
RIGHT = np.array([*(move.right for move in MOVES), 0])
LENGTH = np.array([math.hypot(move.down, move.right) for move in MOVES])
SIDES = np.array([[move.sides for move in MOVES], _SIDES_AMONG_EIGHT])
OPPOSITE = np.array([1, 0, 3, 2, 7, 6, 5, 4])
# DIRECTIONS[moves // 8, action, branch]: as meant, to each side, backwards and nowhere.
DIRECTIONS = np.array(
    [[(at, *two, OPPOSITE[at], NOWHERE) for at, two in enumerate(sides)] for sides in SIDES]
)

FLOOR, WALL, EXIT, TELEPORT = range(4)


class Board(NamedTuple):
    """A grid world as kernels see it. Arrays are flat, in state order."""

    width: int
    moves: int
    # One a branch, without the last two if both are 0. A tuple's length is part of its type, so
    # each kernel is compiled for just the branches that a board has.
    probabilities: tuple[float, ...]
    bump: float
    on_enter: bool
    rewards: Floats
    kinds: Bytes
    ways: Bytes  # bit d is set where direction d is open
    teleports: Ints  # sorted
    arrivals: Ints  # where each teleport leads


class Terrain(NamedTuple):
    """What a board may have besides. Each array has a row for each cell, or one for them all."""

    probabilities: Floats  # of every branch, in place of the board's
    wind: Choices  # down and right
    portals: Ints  # where a step that ends in the cell is sent, or -1


def diagonals_of(board: Board) -> bool | None:
    """An argument for a kernel that differs by the moves. Numba drops the branch that a test for
    None rules out, so a user waits for only one to compile."""
    return board.moves == 8 or None


@inlined()
def acts(kind: float) -> bool:
    return (kind == FLOOR) | (kind == TELEPORT)


@inlined()
def branch_count(board: Board) -> int:
    return len(board.probabilities)


@inlined()
def probability_of(board: Board, branch: int) -> float:
    """Indexing a tuple by a variable may raise, and that would keep loops from vectorising."""
    each = board.probabilities
    slip = each[1] if branch < 3 else each[-2] if branch == 3 else each[-1]
    return slip if branch else each[0]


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
def bump_reward(board: Board, way: int, moved: bool) -> float:
    """What a blocked move pays on top. A slip that goes nowhere is not blocked."""
    return 0.0 if moved | (way == NOWHERE) else board.bump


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
def _paid(board: Board, cell: int, target: int, action: int) -> float:
    paying = target if pays_on_arrival(board, target != cell) else cell
    return step_reward(board.rewards[paying], board.kinds[paying] == EXIT, action)


@inlined()
def outcome(board: Board, cell: int, action: int, branch: int) -> tuple[float, int, float]:
    """The probability, next cell and reward of going as meant (`branch` 0) or slipping."""
    if board.kinds[cell] == TELEPORT:
        target, reward = teleport_outcome(board, int(np.searchsorted(board.teleports, cell)))
        return 0.0 if branch else 1.0, target, reward
    way = DIRECTIONS[board.moves // 8, action, branch]
    target = neighbour(board, cell, way)
    reward = _paid(board, cell, target, action) + bump_reward(board, way, target != cell)
    return probability_of(board, branch), target, reward


@inlined()
def _blown(board: Board, cell: int, way: int, down: int, right: int) -> tuple[int, bool]:
    """Where a move plus a push ends, and whether something cut it short.

    It goes a cell at a time, along the axis with further to go, or the other if that is blocked.
    Where they are level, the move's own axis is first.
    """
    down, right = down + DOWN[way], right + RIGHT[way]
    while True:
        vertical, horizontal = int(down > 0), 2 + int(right > 0)
        can_go_vertically = down != 0 and is_open(board.ways[cell], vertical)
        can_go_horizontally = right != 0 and is_open(board.ways[cell], horizontal)
        if not (can_go_vertically or can_go_horizontally):
            return cell, down != 0 or right != 0
        is_vertical = 2 * abs(down) + abs(DOWN[way]) > 2 * abs(right)
        if can_go_vertically and (is_vertical or not can_go_horizontally):
            cell, down = cell + offset_of(board, vertical), down - DOWN[vertical]
        else:
            cell, right = cell + offset_of(board, horizontal), right - RIGHT[horizontal]


@inlined()
def terrain_outcome(
    board: Board, terrain: Terrain, cell: int, action: int, branch: int
) -> tuple[float, int, float]:
    """As `outcome`, with the slip and the wind of the cell, and the portal that it may lead to."""
    if board.kinds[cell] == TELEPORT:
        probability, target, reward = outcome(board, cell, action, branch)
        bump = 0.0
    else:
        probability = terrain.probabilities[min(cell, len(terrain.probabilities) - 1), branch]
        way, at = DIRECTIONS[board.moves // 8, action, branch], min(cell, len(terrain.wind) - 1)
        down, right = signed(terrain.wind[at, 0]), signed(terrain.wind[at, 1])
        if down == 0 and right == 0:
            target = neighbour(board, cell, way)
            bump = bump_reward(board, way, target != cell)
        else:
            target, is_cut_short = _blown(board, cell, way, down, right)
            bump = board.bump if is_cut_short else 0.0
        reward = _paid(board, cell, target, action)
    arrival = terrain.portals[min(target, len(terrain.portals) - 1)]
    if arrival < 0:
        return probability, target, reward + bump
    if board.on_enter:  # the portal pays in place of the floor that it leads to
        reward = board.rewards[arrival] if board.kinds[arrival] == EXIT else 0.0
    return probability, arrival, reward + board.rewards[target] + bump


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
