"""Solve a grid by relaxing tiles in the order that value spreads over them."""

from collections.abc import Iterator
from math import inf

import numpy as np

from ..kernels import agenda as kernels
from ..kernels.agenda import IDLE, QUEUED, VISITS, Agenda, Wave
from ..kernels.arrays import Floats, Mask, starts_of
from ..kernels.threads import parts_for, spread
from ..kernels.tiles import TILE
from .method import Claim, Search, Trial
from .stencil import GridOperator

# A fraction of a second's work, after which progress is reported and Ctrl-C is heard.
_VISITS_AT_ONCE = 100_000
# Past so many visits to each tile, the world mixes so slowly that linear solves are quicker.
_MOST_VISITS = 1500
_SAMPLE = 1009


def relax_tiles(search: Search, operator: GridOperator) -> Iterator[Trial]:
    board, discount = operator.board, operator.discount
    wave = _wave(operator)
    if search.given_values is None:
        values = operator.pinned(wave.calm)
        # First the wave runs over a calm sea, whose level no cell may sink below.
        sources = operator.exits | (board.rewards > -wave.cost) & operator.acting
    else:
        values, sources = search.given_values.copy(), ~operator.acting | operator.acting
        wave = wave._replace(floor=-inf if discount < 1 else wave.floor)
    agenda, tiles = _agenda(operator), len(_tiles_with(sources, board.width).ravel())
    threads, turn = range(parts_for(operator.work * 50) + 1), 0
    budget = _MOST_VISITS * tiles

    def work(_first: int, _stop: int, most_visits: int) -> None:
        kernels.work_through.compiled(agenda, board, wave, values, most_visits)

    while agenda.counters[VISITS] < budget:
        wave = wave._replace(threshold=0.45 * search.allowed)
        _enqueue(agenda, _tiles_with(sources, board.width))
        while agenda.counters[QUEUED] and agenda.counters[VISITS] < budget:
            spread(work, threads, int(agenda.counters[VISITS]) + _VISITS_AT_ONCE)
            if agenda.counters[QUEUED]:
                turn += 1
                yield Trial(values.copy(), "tiles", turn, float(agenda.pressures.max()))
        sources = (values <= wave.floor) & operator.acting
        if wave.floor > -inf and sources.any():
            wave = wave._replace(floor=-inf)
            sources[board.arrivals] = True
        else:
            turn += 1
            yield Trial(values, "tiles", turn, float(agenda.pressures.max()), Claim.CHECK)
            values, sources = values.copy(), operator.acting


def _wave(operator: GridOperator) -> Wave:
    board, discount = operator.board, operator.discount
    stride = operator.size // _SAMPLE | 1
    sample = board.rewards[::stride][operator.acting[::stride]]
    typical = float(np.median(sample if len(sample) else board.rewards))
    crest = float(board.rewards[operator.exits].max(initial=-inf))
    if discount < 1:
        calm = typical / (1 - discount)
    else:  # below any value that a sane world has; the others are mended when the floor goes
        calm = min(crest, 0) + 8 * typical * (operator.depth + 100)
    return Wave(discount, calm, calm, max(crest, calm), -typical, 0.0)


def _agenda(operator: GridOperator) -> Agenda:
    board = operator.board
    across = -(-board.width // TILE)
    count = across * -(-operator.size // board.width // TILE)
    rows, columns = np.divmod(board.arrivals, board.width)
    arrivals = rows // TILE * across + columns // TILE
    return Agenda(
        across,
        pressures=np.zeros(count),
        places=np.full(count, IDLE),
        heap=np.zeros(count, np.int64),
        dues=np.zeros(count),
        counters=np.zeros(4, np.int64),
        jump_starts=starts_of(np.bincount(arrivals, minlength=count)),
        jumps=np.argsort(arrivals),
    )


def _tiles_with(cells: Mask, width: int) -> Mask:
    """The tiles that hold one of these cells, or have one in their halo."""
    picture = cells.reshape(-1, width)
    for _ in range(2):
        lines = range(0, len(picture), TILE)
        picture = np.array([picture[max(at - 1, 0) : at + TILE + 1].any(axis=0) for at in lines]).T
    return picture


def _enqueue(agenda: Agenda, tiles: Mask) -> None:
    """Fill the empty heap with tiles that are all due now."""
    numbers = np.flatnonzero(tiles)
    agenda.heap[: len(numbers)], agenda.places[numbers] = numbers, np.arange(len(numbers))
    dues: Floats = agenda.dues
    dues[: len(numbers)] = np.linspace(0, 1, len(numbers))  # in reading order, for the cache's sake
    agenda.counters[QUEUED] = len(numbers)
