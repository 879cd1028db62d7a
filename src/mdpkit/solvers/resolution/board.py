"""Resolution on a grid, by tiles."""

import numpy as np

from ...kernels.arrays import Choices, Floats, Indices, frozen
from ...kernels.grid import flats
from ...kernels.grid.moves import Board
from ...kernels.levels import LEAST_CHANGE
from ...kernels.threads import even_cuts, spread
from .. import tuning
from ..graph import cells
from ..linear.tiles import LeavingTwin, Tiles
from ..operators.base import Operator
from .base import Resolver, Routes


class BoardResolver(Resolver):
    def __init__(self, operator: Operator, board: Board) -> None:
        super().__init__(operator)
        self._board, self._discount = board, operator.discount
        self._cuts = even_cuts(operator.size, operator.work)

    def _has_choice_near_level(self, values: Floats, margin: float) -> bool:
        inputs = (self._board, self._discount, frozen(values), margin)
        return any(spread(flats.is_undecided, self._cuts, *inputs))

    def resolved(self, values: Floats, error: float, allowed: float) -> tuple[Floats, bool]:
        board, discount, given = self._board, self._discount, frozen(values)
        values, unsettled = np.empty(len(given)), np.empty(len(given), bool)
        inputs = (board, discount, 2 * error, allowed, given)
        spread(flats.restart_at_levels, self._cuts, *inputs, values, unsettled)
        if twin := LeavingTwin.of(board, discount):
            board, values, allowed = twin.board, twin.its_values(values), allowed * discount
        tiles = Tiles(board, discount, 0.0)
        visit = tiles.scale.visit._replace(
            most=allowed, least=LEAST_CHANGE, sweeps=tuning.TILE_SWEEPS_RESOLVING
        )
        tiles.unsettle(unsettled, and_arrivals=True)
        budget = tuning.TILE_SWEEP_BUDGET / visit.sweeps
        while tiles.unsettled_share and tiles.mean_visits < budget:
            tiles.relax(values, visit)
        return twin.original_values(values) if twin else values, not tiles.unsettled_share

    def routes(self, values: Floats, choices: Choices, window: float) -> Routes:
        board, size = self._board, len(values)
        moves: Indices = choices.astype(np.int8)  # the search is the peak of a solve's memory
        steps = np.empty(size, np.int32)
        tied, likely = np.empty(size, np.uint8), np.zeros(size + 1, np.uint16)
        inputs = (board, self._discount, frozen(values), window)
        spread(flats.choose, self._cuts, *inputs, moves, steps, tied, likely)
        if steps.max() == 0:
            cells.route_by(board, tied, likely, steps, moves)
        del tied, likely
        return Routes(moves.astype(np.int32), steps)
