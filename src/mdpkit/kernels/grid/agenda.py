"""Choose which tile to relax next, for any number of threads.

Value spreads from its sources in a wave, and a cell's value tells when the wave gets there. A
tile whose surroundings have changed is due at that time, so the band of unsettled tiles follows
corridors as Dijkstra's algorithm would. It is never due sooner than one visit from now, which
makes tiles take turns: under strict priority, the work can grow exponentially.
"""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..jit import FAST, inlined, kernel
from ..machine import exchange
from .moves import DOWN, RIGHT, Board
from .tiles import FLAGS, PITCH, SCRATCH, change_in, relax

IDLE, _RUNNING = -1, -2
_LOCK, QUEUED, _BUSY, VISITS = range(4)
# Values at the wave's front are still far too low, so no tile waits longer than this many steps.
_LONGEST_WAIT = 30.0
_MOST_IDLE_TURNS = 20_000


class Wave(NamedTuple):
    discount: float
    floor: float  # no value may fall below this
    calm: float  # what a cell is worth until the wave gets there
    crest: float  # what the best source is worth
    cost: float  # of a typical step
    rounds: int  # sweeps in a visit
    threshold: float  # changes up to this are too small to pass on


class Agenda(NamedTuple):
    """A heap of tiles. Arrays have an entry for each tile, but for `counters` and `jumps`."""

    across: int  # tiles in a row
    pressures: Floats  # how much a tile's surroundings have changed since its last visit
    places: Ints  # in the heap, or IDLE or _RUNNING
    heap: Ints
    dues: Floats  # by place in the heap
    counters: Ints
    jump_starts: Ints  # each tile's share of `jumps`
    jumps: Ints  # teleports, by the tile that they lead to


@inlined(FAST)
def _sift_up(agenda: Agenda, place: int, tile: int, due: float) -> None:
    while place > 0 and due < agenda.dues[(place - 1) >> 1]:
        parent = (place - 1) >> 1
        agenda.heap[place], agenda.dues[place] = agenda.heap[parent], agenda.dues[parent]
        agenda.places[agenda.heap[place]], place = place, parent
    agenda.heap[place], agenda.dues[place], agenda.places[tile] = tile, due, place


@inlined(FAST)
def _pop(agenda: Agenda) -> tuple[int, float]:
    tile, now, hole = agenda.heap[0], agenda.dues[0], 0
    agenda.counters[QUEUED] -= 1
    last = agenda.counters[QUEUED]
    while 2 * hole + 1 < last:
        child = 2 * hole + 1
        child += child + 1 < last and agenda.dues[child + 1] < agenda.dues[child]
        agenda.heap[hole], agenda.dues[hole] = agenda.heap[child], agenda.dues[child]
        agenda.places[agenda.heap[hole]], hole = hole, child
    _sift_up(agenda, hole, agenda.heap[last], agenda.dues[last])
    agenda.places[tile], agenda.pressures[tile] = _RUNNING, 0.0
    return tile, now


@inlined(FAST)
def _press(agenda: Agenda, tile: int, change: float, due: float, threshold: float) -> None:
    """Tell a tile of a change, and queue it by time `due` if that unsettles it."""
    agenda.pressures[tile] += max(change, 0.0)
    place = agenda.places[tile]
    if agenda.pressures[tile] > threshold and place != _RUNNING:
        if place == IDLE:
            place = agenda.counters[QUEUED]
            agenda.counters[QUEUED] += 1
        elif due >= agenda.dues[place]:
            return
        _sift_up(agenda, place, tile, due)


@inlined(FAST)
def _due(wave: Wave, value: float, now: float) -> float:
    """After how many steps the wave has sunk to `value`, held within reach of `now`."""
    steps = 0.0
    if wave.discount == 1:
        steps = (wave.crest - value) / wave.cost
    elif value > wave.calm and wave.crest > wave.calm:
        steps = math.log((value - wave.calm) / (wave.crest - wave.calm)) / math.log(wave.discount)
    return min(max(steps, now + wave.rounds), now + _LONGEST_WAIT)


@inlined(FAST)
def _press_neighbours(
    agenda: Agenda, moves: int, wave: Wave, tile: int, now: float, moved: Floats
) -> None:
    for way in range(moves):
        edge = way
        if way >= 4:  # a corner cell that opens on a diagonal lies on two open edges
            upper, outer = (DOWN[way] + 1) >> 1, 2 + ((RIGHT[way] + 1) >> 1)
            edge = upper if moved[upper, 0] < moved[outer, 0] else outer
        if moved[edge, 0] > 0:
            near = tile + DOWN[way] * agenda.across + RIGHT[way]
            _press(agenda, near, moved[edge, 0], _due(wave, moved[edge, 1], now), wave.threshold)


@inlined(FAST)
def _update_teleports(
    agenda: Agenda, board: Board, wave: Wave, tile: int, now: float, values: Floats
) -> None:
    """Update the teleports that lead into a tile, and press the tiles that can see them."""
    for at in range(agenda.jump_starts[tile], agenda.jump_starts[tile + 1]):
        cell, arrival = board.teleports[agenda.jumps[at]], board.arrivals[agenda.jumps[at]]
        pay = board.rewards[arrival if board.on_enter else cell]
        worth = max(pay + wave.discount * values[arrival], wave.floor)
        change, values[cell] = change_in(worth, values[cell]), worth
        row, column = divmod(cell, board.width)
        for way in range(-1, board.moves):
            is_open = way >= 0 and board.ways[cell] >> way & 1
            down, right = (DOWN[way], RIGHT[way]) if is_open else (0, 0)
            seer = (row + down) // PITCH * agenda.across + (column + right) // PITCH
            _press(agenda, seer, change, _due(wave, worth, now), wave.threshold)


@kernel(FAST)
def work_through(
    agenda: Agenda, board: Board, wave: Wave, values: Floats, most_visits: int
) -> None:
    """Relax tiles until all are settled, or `most_visits` have been made in all."""
    room, spare, moved = np.zeros(SCRATCH + 8), np.zeros(FLAGS + 8, np.int64), np.zeros((4, 2))
    scratch, flags = room[-room.ctypes.data % 64 // 8 :], spare[-spare.ctypes.data % 64 // 8 :]
    counters, tile, now, restless, idle_turns = agenda.counters, -1, 0.0, 0.0, 0
    while idle_turns < _MOST_IDLE_TURNS:
        while exchange(counters, 1):
            pass
        if tile >= 0:
            agenda.places[tile] = IDLE
            _press(agenda, tile, restless, now + wave.rounds, wave.threshold)
            _press_neighbours(agenda, board.moves, wave, tile, now, moved)
            _update_teleports(agenda, board, wave, tile, now, values)
            counters[_BUSY] -= 1
            tile = -1
        if counters[QUEUED] and counters[VISITS] < most_visits:
            tile, now = _pop(agenda)
            counters[_BUSY] += 1
            counters[VISITS] += 1
        finished = counters[_BUSY] == 0 or counters[VISITS] >= most_visits
        exchange(counters, 0)
        if tile >= 0:
            top, left = tile // agenda.across * PITCH, tile % agenda.across * PITCH
            restless = relax(
                board,
                wave.rounds,
                wave.discount,
                wave.floor,
                values,
                top,
                left,
                scratch,
                flags,
                moved,
            )
        elif finished:
            return
        else:
            idle_turns += 1
            for _ in range(100):  # pass the time on our own memory, and leave the lock to others
                exchange(flags, 0)
