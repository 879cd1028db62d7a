"""Solve a grid by relaxing tiles in the order that value spreads over them."""

from collections.abc import Generator, Iterator
from itertools import count
from math import inf

import numpy as np

from ....kernels.arrays import Floats
from ....kernels.grid import stencil
from ....kernels.grid.moves import EXIT, Board
from ... import tuning
from ...linear.tiles import LeavingTwin, Tiles
from ...method import Claim, Search, Trial
from ...operators.grid import grid_form


def relax_tiles(search: Search, values: Floats | None) -> Generator[Trial, None, Floats | None]:
    board, discount = grid_form(search.operator).board, search.operator.discount
    if twin := LeavingTwin.of(board, discount):
        start = None if values is None else twin.its_values(values)
        for trial in _relax(search, twin.board, start, discount, in_place=True):
            values = twin.original_values(trial.values)
            yield trial._replace(values=values)
            if trial.claim is Claim.CHECK:
                break
        else:
            return values
    for trial in _relax(search, board, values, 1.0, in_place=False):
        yield trial
    return trial.values


def _relax(
    search: Search, board: Board, start: Floats | None, share: float, *, in_place: bool
) -> Iterator[Trial]:
    """Settle all tiles to this `share` of the residual that the search allows.

    If `in_place`, each trial's values are overwritten by the next.
    """
    operator = search.operator
    tiles, terminal = Tiles(board, operator.discount, operator.likely_steps), operator.terminal
    scale, visit = tiles.scale, tiles.scale.visit
    if start is None:
        # At first no cell may sink below the level, so that only rewards spread.
        values, visit = np.full(operator.size, scale.level), visit._replace(floor=scale.level)
        stencil.pin(board, values)
        tiles.unsettle((board.kinds == EXIT) | ((board.rewards > -scale.cost) & ~terminal))
        if tiles.unsettled_share > 0.5:
            visit = visit._replace(sweeps=tuning.TILE_SWEEPS_EVERYWHERE)
    else:
        values = start.copy()
        tiles.unsettle(~terminal)
    budget = tuning.TILE_SWEEP_BUDGET
    if not operator.can_end and operator.likely_steps > budget / 4 and tiles.unsettled_share > 0.5:
        budget = tuning.TILE_WARM_UP_SWEEPS
    for turn in count(1):
        threshold = 0.45 * share * search.allowed
        delta = tiles.relax(values, visit._replace(most=threshold, least=threshold))
        if not tiles.unsettled_share and visit.floor > -inf:
            tiles.unsettle((values <= visit.floor) & ~terminal, and_arrivals=True)
            visit = visit._replace(floor=-inf)
        yield Trial(
            values, "tiles", turn, delta, Claim.NOTHING if tiles.unsettled_share else Claim.CHECK
        )
        values = values if in_place else values.copy()
        if not tiles.unsettled_share:
            tiles.unsettle(~terminal)
        if tiles.mean_visits * visit.sweeps > budget:
            return
