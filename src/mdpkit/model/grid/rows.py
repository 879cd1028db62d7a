"""A grid's transitions, written out as sparse rows."""

import numpy as np

from ...kernels.arrays import Bytes, Choices, Floats, Indices, Ints, frozen, index_type, starts_of
from ...kernels.grid.moves import EXIT, FLOOR, TELEPORT, WALL, Board, Terrain
from ...kernels.grid.rows import list_outcomes, list_terrain_outcomes
from ...kernels.threads import even_cuts, spread
from ..memory import ensure_rows_fit
from ..rows import Rows, mean_rewards

_EVERY_ACTION: Choices = frozen(np.empty(0, np.int32))


def exit_values(board: Board, first: int = 0, stop: int | None = None) -> Floats:
    pays = (board.kinds[first:stop] == EXIT) & (not board.on_enter)
    return frozen(np.where(pays, board.rewards[first:stop], 0.0))


def row_widths(board: Board, terrain: Terrain | None, first: int, stop: int) -> Bytes:
    """How many outcomes each action of these cells has."""
    kinds = board.kinds[first:stop]
    if terrain is None:
        width = np.uint8(np.count_nonzero(board.probabilities))
        return np.asarray(((kinds != WALL) & (kinds != EXIT)) * width)
    shares = terrain.probabilities
    possible = (shares[first:stop] if len(shares) > 1 else shares) > 0
    widths: Bytes = (kinds == FLOOR) * possible.sum(axis=1, dtype=np.uint8) + (kinds == TELEPORT)
    return widths


def board_rows(board: Board, first: int, stop: int, choices: Choices = _EVERY_ACTION) -> Rows:
    """The rows of cells `first` up to `stop`: all of them, or one for each cell's choice."""
    branches, kinds = np.array(board.probabilities).nonzero()[0], board.kinds[first:stop]
    rows_a_cell = 1 if len(choices) else board.moves
    state_starts = frozen(starts_of((kinds != WALL) & (kinds != EXIT)) * rows_a_cell)
    count = int(state_starts[-1]) * len(branches)
    ensure_rows_fit(stop - first, count)
    row_starts = frozen(np.arange(0, count + 1, len(branches), dtype=index_type(count)))
    inputs, entries = (board, first, state_starts, frozen(choices), branches), _entries(count)
    spread(list_outcomes, even_cuts(stop - first, count), *inputs, *entries)
    return _rows(state_starts, row_starts, *entries, exit_values(board, first, stop))


def terrain_rows(board: Board, terrain: Terrain, first: int, stop: int) -> Rows:
    widths = row_widths(board, terrain, first, stop)
    count = int(widths.sum()) * board.moves
    ensure_rows_fit(stop - first, count)
    state_starts = frozen(starts_of(widths > 0) * board.moves)
    row_starts = np.zeros(state_starts[-1] + 1, index_type(count))
    np.cumsum(
        np.repeat(widths[widths > 0], board.moves), dtype=row_starts.dtype, out=row_starts[1:]
    )
    inputs, entries = (board, terrain, first, state_starts, frozen(row_starts)), _entries(count)
    spread(list_terrain_outcomes, even_cuts(stop - first, count), *inputs, *entries)
    return _rows(state_starts, frozen(row_starts), *entries, exit_values(board, first, stop))


def _entries(count: int) -> tuple[Indices, Floats, Floats]:
    return np.empty(count, np.uint32), np.empty(count), np.empty(count)


def _rows(
    state_starts: Ints,
    row_starts: Indices,
    targets: Indices,
    probabilities: Floats,
    paid: Floats,
    terminal_values: Floats,
) -> Rows:
    probabilities, paid = frozen(probabilities), frozen(paid)
    return Rows(
        state_starts,
        row_starts,
        frozen(targets),
        probabilities,
        rewards=mean_rewards(row_starts, probabilities, paid),
        terminal_values=terminal_values,
        outcome_rewards=paid,
    )
