"""Solve a grid by relaxing tiles in the order that value spreads over them."""

from collections.abc import Iterator
from itertools import count
from math import inf

import numpy as np

from ....kernels.arrays import Floats, Mask, starts_of
from ....kernels.grid import agenda as kernels
from ....kernels.grid.agenda import IDLE, QUEUED, VISITS, Agenda, Wave
from ....kernels.grid.tiles import PITCH, TILE
from ....kernels.threads import parts_for, spread
from ...method import Claim, Search, Trial
from ...operators.grid import GridOperator

# A fraction of a second's work, after which progress is reported and Ctrl-C is heard.
_VISITS_AT_ONCE = 100_000
# Past so many sweeps of each tile, the world mixes so slowly that linear solves are quicker.
_MOST_SWEEPS = 9000
_WORK_PER_TILE = 20_000
# Where value spreads from everywhere at once, fewer and longer visits waste less on loading.
_ROUNDS_IN_A_WAVE, _ROUNDS_EVERYWHERE = 6, 20
_SAMPLE = 1009


def relax_tiles(search: Search, operator: GridOperator) -> Iterator[Trial]:
    board, discount, values = operator.board, operator.discount, search.given_values
    if board.on_enter and board.moves == 4 and board.bump == 0 and discount > 0.1:
        # Reward plus discounted value obeys the "leave" equations, whose tiles are twice as fast.
        twin = GridOperator(board._replace(on_enter=False), discount, operator.depth)
        start = None if values is None else twin.pinned(board.rewards + discount * values)
        for trial in _relax(search, twin, start, discount):
            values = trial.values - board.rewards
            values *= 1 / discount
            yield trial._replace(values=operator.pinned(values, in_place=True))
            if trial.claim is Claim.CHECK:
                break
        else:
            return
    yield from _relax(search, operator, values, 1.0)


def _relax(
    search: Search, operator: GridOperator, start: Floats | None, share: float
) -> Iterator[Trial]:
    """Settle all tiles to this `share` of the residual that the search allows."""
    board, wave, agenda = operator.board, _wave(operator), _agenda(operator)
    if start is None:
        # The wave first runs over a calm sea, whose level no cell may sink below.
        values = operator.pinned(wave.calm)
        unsettled = operator.exits | ((board.rewards > -wave.cost) & operator.acting)
    else:
        values, unsettled = start.copy(), operator.acting
        wave = wave._replace(floor=-inf)
    threads = range(parts_for(_WORK_PER_TILE * len(agenda.places)) + 1)

    def work(_first: int, _stop: int, most_visits: int) -> None:
        kernels.work_through.compiled(agenda, board, wave, values, most_visits)

    _enqueue(agenda, unsettled, board.width)
    if 2 * agenda.counters[QUEUED] > len(agenda.places) and start is None:
        wave = wave._replace(rounds=_ROUNDS_EVERYWHERE)
    for turn in count(1):
        wave = wave._replace(threshold=0.45 * share * search.allowed)
        spread(work, threads, int(agenda.counters[VISITS]) + _VISITS_AT_ONCE)
        delta = float(agenda.pressures.max())
        if not agenda.counters[QUEUED] and wave.floor > -inf:
            unsettled = (values <= wave.floor) & operator.acting
            unsettled[board.arrivals] = True
            _enqueue(agenda, unsettled, board.width)
            wave = wave._replace(floor=-inf)
        if agenda.counters[QUEUED]:
            yield Trial(values.copy(), "tiles", turn, delta)
        else:
            yield Trial(values, "tiles", turn, delta, Claim.CHECK)
            values = values.copy()
            _enqueue(agenda, operator.acting, board.width)
        if agenda.counters[VISITS] > _MOST_SWEEPS // wave.rounds * len(agenda.places):
            return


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
    return Wave(discount, calm, calm, max(crest, calm), -typical, _ROUNDS_IN_A_WAVE, 0.0)


def _agenda(operator: GridOperator) -> Agenda:
    board = operator.board
    across = -(-board.width // PITCH)
    tiles = across * -(-operator.size // board.width // PITCH)
    # A teleport's destination may lie in up to four tiles.
    rows, columns = np.divmod(board.arrivals, board.width)
    shifts = np.array([[0], [TILE - PITCH]])
    rows, columns = (np.maximum(line - shifts, 0) // PITCH for line in (rows, columns))
    many = max(len(board.arrivals), 1)
    arrivals, jumps = np.divmod(
        np.unique((rows[:, None] * across + columns) * many + np.arange(len(board.arrivals))), many
    )
    return Agenda(
        across,
        pressures=np.zeros(tiles),
        places=np.full(tiles, IDLE),
        heap=np.zeros(tiles, np.int64),
        dues=np.zeros(tiles),
        counters=np.zeros(4, np.int64),
        jump_starts=starts_of(np.bincount(arrivals, minlength=tiles)),
        jumps=jumps,
    )


def _enqueue(agenda: Agenda, cells: Mask, width: int) -> None:
    """Fill the empty heap with the tiles that hold one of these cells or have one in their halo."""
    picture = cells.reshape(-1, width)
    for _ in range(2):
        lines = range(0, len(picture), PITCH)
        picture = np.array([picture[max(at - 1, 0) : at + TILE + 1].any(axis=0) for at in lines]).T
    tiles = np.flatnonzero(picture)
    agenda.heap[: len(tiles)], agenda.places[tiles] = tiles, np.arange(len(tiles))
    # All are due at once, but in reading order, for the cache's sake.
    agenda.dues[: len(tiles)] = np.linspace(0, 1, len(tiles))
    agenda.counters[QUEUED] = len(tiles)
