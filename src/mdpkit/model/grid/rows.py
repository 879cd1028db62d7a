"""A grid's transitions, written out as sparse rows."""

import numpy as np

from ...kernels.arrays import Choices, Floats, Ints, frozen, index_type, starts_of
from ...kernels.grid.moves import EXIT, WALL, Board
from ...kernels.grid.rows import list_outcomes
from ...kernels.threads import even_cuts, spread
from ..memory import ensure_rows_fit
from ..rows import Rows, mean_rewards

_EVERY_ACTION: Choices = frozen(np.empty(0, np.int32))


def branches_of(board: Board) -> Ints:
    """Which can happen, of going as meant (0) and slipping to either side (1 and 2)."""
    return np.arange(0 if board.slip < 1 else 1, 3 if board.slip > 0 else 1)


def exit_values(board: Board, first: int = 0, stop: int | None = None) -> Floats:
    pays = (board.kinds[first:stop] == EXIT) & (not board.on_enter)
    return frozen(np.where(pays, board.rewards[first:stop], 0.0))


def board_rows(board: Board, first: int, stop: int, choices: Choices = _EVERY_ACTION) -> Rows:
    """The rows of cells `first` up to `stop`: all of them, or one for each cell's choice."""
    branches, kinds = branches_of(board), board.kinds[first:stop]
    rows_a_cell = 1 if len(choices) else board.moves
    state_starts = frozen(starts_of((kinds != WALL) & (kinds != EXIT)) * rows_a_cell)
    count = int(state_starts[-1]) * len(branches)
    ensure_rows_fit(stop - first, count)
    row_starts = frozen(np.arange(0, count + 1, len(branches), dtype=index_type(count)))
    targets, probabilities, paid = np.empty(count, np.uint32), np.empty(count), np.empty(count)
    inputs = (board, first, state_starts, frozen(choices), branches)
    cuts = even_cuts(stop - first, count)
    spread(list_outcomes, cuts, *inputs, targets, probabilities, paid)
    probabilities, paid = frozen(probabilities), frozen(paid)
    return Rows(
        *(state_starts, row_starts, frozen(targets), probabilities),
        rewards=mean_rewards(row_starts, probabilities, paid),
        terminal_values=exit_values(board, first, stop),
        outcome_rewards=paid,
    )
