"""Solve a grid by relaxing tiles in the order that value spreads over them."""

from collections.abc import Generator, Iterator
from itertools import count
from math import inf

import numpy as np

from ....kernels.arrays import Floats, Mask, starts_of
from ....kernels.grid import agenda as kernels
from ....kernels.grid.agenda import IDLE, QUEUED, VISITS, Agenda, Wave
from ....kernels.grid.tiles import PITCH, TILE
from ....kernels.threads import parts_for, spread
from ...method import Claim, Search, Trial
from ...operators.grid import GridOperator, grid_form
from ...tuning import (
    TILE_SWEEP_BUDGET,
    TILE_SWEEPS_EVERYWHERE,
    TILE_SWEEPS_FROM_SOURCES,
    TILE_TRANSITIONS,
    TILE_VISITS_A_STEP,
)

_SAMPLE = 1009


def relax_tiles(search: Search, values: Floats | None) -> Generator[Trial, None, Floats | None]:
    operator = grid_form(search.operator)
    board, discount = operator.board, operator.discount
    if board.on_enter and board.moves == 4 and board.bump == 0 and discount > 0.1:
        # Reward plus discounted value obeys the "leave" equations, whose tiles are twice as fast.
        leaving = GridOperator(board._replace(on_enter=False), discount, operator.depth)
        start = None if values is None else leaving.pinned(board.rewards + discount * values)
        for trial in _relax(search, leaving, start, discount):
            values = trial.values - board.rewards
            values *= 1 / discount
            yield trial._replace(values=operator.pinned(values, in_place=True))
            if trial.claim is Claim.CHECK:
                break
        else:
            return values
    for trial in _relax(search, operator, values, 1.0):
        yield trial
    return trial.values


def _relax(
    search: Search, operator: GridOperator, start: Floats | None, share: float
) -> Iterator[Trial]:
    """Settle all tiles to this `share` of the residual that the search allows."""
    board, wave, agenda = operator.board, _wave(operator), _agenda(operator)
    if start is None:
        # The wave first runs over a calm sea, whose level no cell may sink below.
        values = operator.pinned(wave.calm)
        unsettled = operator.exits | ((board.rewards > -wave.cost) & ~operator.terminal)
    else:
        values, unsettled = start.copy(), ~operator.terminal
        wave = wave._replace(floor=-inf)
    threads = range(parts_for(TILE_TRANSITIONS * len(agenda.places)) + 1)

    def work(_first: int, _stop: int, most_visits: int) -> None:
        kernels.work_through.compiled(agenda, board, wave, values, most_visits)

    _enqueue(agenda, unsettled, board.width)
    if 2 * agenda.counters[QUEUED] > len(agenda.places) and start is None:
        wave = wave._replace(rounds=TILE_SWEEPS_EVERYWHERE)
    for turn in count(1):
        wave = wave._replace(threshold=0.45 * share * search.allowed)
        spread(work, threads, int(agenda.counters[VISITS]) + TILE_VISITS_A_STEP)
        delta = float(agenda.pressures.max())
        if not agenda.counters[QUEUED] and wave.floor > -inf:
            unsettled = (values <= wave.floor) & ~operator.terminal
            unsettled[board.arrivals] = True
            _enqueue(agenda, unsettled, board.width)
            wave = wave._replace(floor=-inf)
        if agenda.counters[QUEUED]:
            yield Trial(values.copy(), "tiles", turn, delta)
        else:
            yield Trial(values, "tiles", turn, delta, Claim.CHECK)
            values = values.copy()
            _enqueue(agenda, ~operator.terminal, board.width)
        if agenda.counters[VISITS] > TILE_SWEEP_BUDGET // wave.rounds * len(agenda.places):
            return


def _wave(operator: GridOperator) -> Wave:
    board, discount = operator.board, operator.discount
    stride = operator.size // _SAMPLE | 1
    sample = board.rewards[::stride][~operator.terminal[::stride]]
    typical = float(np.median(sample if len(sample) else board.rewards))
    crest = float(board.rewards[operator.exits].max(initial=-inf))
    if discount < 1:
        calm = typical / (1 - discount)
    else:  # below any value that a sane world has; the others are mended when the floor goes
        calm = min(crest, 0) + 8 * typical * (operator.depth + 100)
    return Wave(discount, calm, calm, max(crest, calm), -typical, TILE_SWEEPS_FROM_SOURCES, 0.0)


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
