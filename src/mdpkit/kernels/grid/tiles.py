"""Relax one tile of a grid, many times over, while it sits in the L1 cache.

A tile and its halo are laid out in lines of odd width, so that even and odd places form a
chessboard. Each colour is stored apart and updated from the other, which gives the convergence
of Gauss-Seidel in loops that vectorise. Offsets are constants, for the same reason.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..arrays import EPS, Floats, unsigned
from ..jit import FAST, inlined
from .moves import DOWN, EXIT, FLOOR, LENGTH, RIGHT, SIDES, Board

TILE = 23
# Tiles overlap, so that two cells which lead to each other are always in one tile together.
PITCH = TILE - 2
_SIDE = TILE + 2

# The places of one colour that hold the tile's own rows start a cache line and fill whole vectors.
_ORIGIN = 16 + -((_SIDE + 1) // 2) % 8
_BEGIN = _ORIGIN + (_SIDE + 1) // 2
_END = _BEGIN + -(-(TILE * _SIDE // 2) // 16) * 16
_LINE = -(-(_END + _SIDE) // 8) * 8

# The lines of one colour. `_PAY` is the first of eight, one an action.
_VALUES, _BEFORE, _REWARDS, _SPARE, _PAY, _LINES = 0, 1, 2, 3, 4, 12
SCRATCH = 2 * _LINES * _LINE
FLAGS = 2 * _LINE
# Flags, above the eight bits of a cell's open ways.
_MOVES, _IS_EXIT = 256, 512

Flags = NDArray[np.int64]


@inlined(FAST)
def _at(colour: int, line: int, place: int) -> int:
    return unsigned((colour * _LINES + line) * _LINE + place)


@inlined(FAST)
def _flag_at(colour: int, place: int) -> int:
    return unsigned(colour * _LINE + place)


@inlined(FAST)
def _step(colour: int, place: int, way: int) -> tuple[int, int]:
    shift = colour + DOWN[way] * _SIDE + RIGHT[way]
    return shift & 1, place + (shift >> 1)


@inlined(FAST)
def _landing(scratch: Floats, line: int, colour: int, place: int, way: int, ways: int) -> float:
    """What `line` holds for the cell in which a move ends."""
    there_colour, there_place = _step(colour, place, way)
    there, here = scratch[_at(there_colour, line, there_place)], scratch[_at(colour, line, place)]
    return float(there if ways & (1 << way) else here)


@inlined(FAST)
def _load(board: Board, values: Floats, top: int, left: int, scratch: Floats, flags: Flags) -> None:
    """Cells past the grid's edge keep stale numbers, which no open way leads to."""
    height, width = len(values) // board.width, board.width
    if top == 0 or left == 0 or top + TILE >= height or left + TILE >= width:
        flags[:] = 0
    lo, hi = max(left - 1, 0), min(left + TILE + 1, width)
    for row in range(max(top - 1, 0), min(top + TILE + 1, height)):
        for odd in range(2):
            spot = (row - top + 1) * _SIDE + lo - left + 1 + odd
            colour, place, cell = spot & 1, _ORIGIN + (spot >> 1), row * width + lo + odd
            for k in range((hi - lo + 1 - odd) >> 1):
                source = unsigned(cell + 2 * k)
                scratch[_at(colour, _VALUES, place + k)] = values[source]
                scratch[_at(colour, _REWARDS, place + k)] = board.rewards[source]
                kind = board.kinds[source]
                flags[_flag_at(colour, place + k)] = (
                    board.ways[source] | (kind == FLOOR) * _MOVES | (kind == EXIT) * _IS_EXIT
                )
    for row in range(_SIDE):  # the halo belongs to the neighbours
        for spot in (row * _SIDE, row * _SIDE + _SIDE - 1, row + _SIDE * (_SIDE - 1)):
            flags[_flag_at(spot & 1, _ORIGIN + (spot >> 1))] &= ~_MOVES


@inlined(FAST)
def _price(
    board: Board, colour: int, action: int, scratch: Floats, flags: Flags, eight: int
) -> None:
    """Fill in an action's expected reward."""
    for place in range(_BEGIN, _END):
        ways, pay = flags[_flag_at(colour, place)], 0.0
        for branch in range(3):
            way = SIDES[eight, action, branch - 1] if branch else action
            lands = ways if board.on_enter else 0
            reward = _landing(scratch, _REWARDS, colour, place, way, lands)
            there_colour, there_place = _step(colour, place, way)
            is_exit = flags[_flag_at(there_colour, there_place)] & _IS_EXIT != 0
            reward *= 1.0 if is_exit & (lands & (1 << way) != 0) else LENGTH[action]
            reward += 0.0 if ways & (1 << way) else board.bump
            pay += reward * (board.slip / 2 if branch else 1 - board.slip)
        scratch[_at(colour, _PAY + action, place)] = pay


def _sweeper(moves: int, priced: bool) -> Callable[[float, float, float, Floats, Flags], None]:
    """A sweep of both colours, with `moves` a constant so that the loop over actions unrolls."""
    # Diagonals read their own colour, so eight moves go by way of a spare line.
    target, sides_of = _SPARE if moves == 8 else _VALUES, SIDES[moves // 8].copy()

    @inlined(FAST)
    def update(
        colour: int,
        place: int,
        straight: float,
        astray: float,
        floor: float,
        scratch: Floats,
        flags: Flags,
    ) -> None:
        ways, best = flags[_flag_at(colour, place)], floor
        for action in range(moves):
            sides = _landing(scratch, _VALUES, colour, place, sides_of[action, 0], ways)
            sides += _landing(scratch, _VALUES, colour, place, sides_of[action, 1], ways)
            worth = scratch[_at(colour, _PAY + action if priced else _REWARDS, place)]
            worth += astray * sides
            worth += straight * _landing(scratch, _VALUES, colour, place, action, ways)
            best = worth if worth > best else best
        here = scratch[_at(colour, _VALUES, place)]
        scratch[_at(colour, target, place)] = best if ways & _MOVES else here

    @inlined(FAST)
    def sweep(straight: float, astray: float, floor: float, scratch: Floats, flags: Flags) -> None:
        for place in range(_BEGIN, _END):
            update(0, place, straight, astray, floor, scratch, flags)
        _copy_line(0, target, _VALUES, scratch)
        for place in range(_BEGIN, _END):
            update(1, place, straight, astray, floor, scratch, flags)
        _copy_line(1, target, _VALUES, scratch)

    return sweep


@inlined(FAST)
def _copy_line(colour: int, source: int, target: int, scratch: Floats) -> None:
    if source != target:
        for place in range(_BEGIN, _END):
            scratch[_at(colour, target, place)] = scratch[_at(colour, source, place)]


_sweep_plain, _sweep_four, _sweep_eight = _sweeper(4, False), _sweeper(4, True), _sweeper(8, True)


@inlined(FAST)
def change_in(now: float, before: float) -> float:
    """A change in value, less what rounding explains."""
    return abs(now - before) - 3 * EPS * abs(now)


@inlined(FAST)
def _sweeps(
    board: Board, rounds: int, discount: float, floor: float, scratch: Floats, flags: Flags
) -> float:
    """Returns the largest change in the last sweep."""
    straight, astray = discount * (1 - board.slip), discount * board.slip / 2
    plain = board.moves == 4 and not board.on_enter and board.bump == 0
    for colour in range(0 if plain else 2):
        for action in range(board.moves):
            _price(board, colour, action, scratch, flags, board.moves // 8)
    for round_ in range(rounds):
        if round_ == rounds - 1:
            _copy_line(0, _VALUES, _BEFORE, scratch)
            _copy_line(1, _VALUES, _BEFORE, scratch)
        if plain:
            _sweep_plain(straight, astray, floor, scratch, flags)
        elif board.moves == 4:
            _sweep_four(straight, astray, floor, scratch, flags)
        else:
            _sweep_eight(straight, astray, floor, scratch, flags)
    # Floats above 0 sort as their bits do, and a maximum of integers vectorises.
    largest = 0
    for colour in range(2):
        for place in range(_BEGIN, _END):
            now, before = scratch[_at(colour, _VALUES, place)], scratch[_at(colour, _BEFORE, place)]
            largest = max(largest, int(np.float64(change_in(now, before)).view(np.int64)))
    return float(np.int64(largest).view(np.float64))


@inlined(FAST)
def _value_of(scratch: Floats, row: int, column: int) -> float:
    spot = (row + 1) * _SIDE + column + 1
    return float(scratch[_at(spot & 1, _VALUES, _ORIGIN + (spot >> 1))])


@inlined(FAST)
def _store(
    board: Board, values: Floats, top: int, left: int, scratch: Floats, moved: Floats
) -> None:
    """Write the tile back, and note in `moved` each open edge's largest change and its value."""
    rows, columns = min(TILE, len(values) // board.width - top), min(TILE, board.width - left)
    for way in range(4):
        edge, where, last = 0.0, 0.0, DOWN[way] + RIGHT[way] > 0
        for k in range(columns if DOWN[way] else rows):
            row, column = ((rows - 1) * last, k) if DOWN[way] else (k, (columns - 1) * last)
            cell = unsigned((top + row) * board.width + left + column)
            now = _value_of(scratch, row, column)
            change = change_in(now, values[cell])
            if (change > edge) & (board.ways[cell] & (1 << way) != 0):
                edge, where = change, now
        moved[way, 0], moved[way, 1] = edge, where
    for row in range(rows):
        for odd in range(2):
            spot, cell = (row + 1) * _SIDE + 1 + odd, (top + row) * board.width + left + odd
            source = _at(spot & 1, _VALUES, _ORIGIN + (spot >> 1))
            for k in range((columns + 1 - odd) >> 1):
                values[unsigned(cell + 2 * k)] = scratch[source + unsigned(k)]


@inlined(FAST)
def relax(
    board: Board,
    rounds: int,
    discount: float,
    floor: float,
    values: Floats,
    top: int,
    left: int,
    scratch: Floats,
    flags: Flags,
    moved: Floats,
) -> float:
    """Relax the tile whose first cell is `(top, left)`, letting no value fall below `floor`.

    Returns how much it was still changing, and leaves each edge's change in `moved`.
    """
    _load(board, values, top, left, scratch, flags)
    restless = _sweeps(board, rounds, discount, floor, scratch, flags)
    _store(board, values, top, left, scratch, moved)
    return restless
