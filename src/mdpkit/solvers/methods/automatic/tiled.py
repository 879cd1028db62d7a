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
        for trial in _relax(search, twin.board, start, discount):
            values = twin.original_values(trial.values)
            yield trial._replace(values=values)
            if trial.claim is Claim.CHECK:
                break
        else:
            return values
    for trial in _relax(search, board, values, 1.0):
        yield trial
    return trial.values


def _relax(search: Search, board: Board, start: Floats | None, share: float) -> Iterator[Trial]:
    """Settle all tiles to this `share` of the residual that the search allows."""
    operator = search.operator
    tiles, acting = Tiles(board, operator.discount, operator.likely_steps), ~operator.terminal
    scale, visit = tiles.scale, tiles.scale.visit
    if start is None:
        # At first no cell may sink below the level, so that only rewards spread.
        values, visit = np.full(operator.size, scale.level), visit._replace(floor=scale.level)
        stencil.pin(board, values)
        tiles.unsettle((board.kinds == EXIT) | ((board.rewards > -scale.cost) & acting))
        if tiles.unsettled_share > 0.5:
            visit = visit._replace(sweeps=tuning.TILE_SWEEPS_EVERYWHERE)
    else:
        values = start.copy()
        tiles.unsettle(acting)
    budget = tuning.TILE_SWEEP_BUDGET
    if not operator.can_end and operator.likely_steps > budget / 4 and tiles.unsettled_share > 0.5:
        budget = tuning.TILE_WARM_UP_SWEEPS
    for turn in count(1):
        threshold = 0.45 * share * search.allowed
        delta = tiles.relax(values, visit._replace(most=threshold, least=threshold))
        if not tiles.unsettled_share and visit.floor > -inf:
            held_up = (values <= visit.floor) & acting
            held_up[board.arrivals] = True
            tiles.unsettle(held_up)
            visit = visit._replace(floor=-inf)
        if tiles.unsettled_share:
            yield Trial(values.copy(), "tiles", turn, delta)
        else:
            yield Trial(values, "tiles", turn, delta, Claim.CHECK)
            values = values.copy()
            tiles.unsettle(acting)
        if tiles.mean_visits * visit.sweeps > budget:
            return
