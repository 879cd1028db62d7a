"""Find the cells whose values are near their levels, and choose moves once they are resolved."""

import numpy as np

from ..arrays import Bytes, Choices, Floats, Mask, signed, unsigned
from ..jit import inlined, kernel
from ..levels import (
    OFF_ROUTE,
    RESOLUTION,
    UNROUTED,
    drift_of,
    flat_drift,
    is_above_level,
    level_of,
    rounded_gap,
    tie_window,
)
from .moves import (
    DIRECTIONS,
    EXIT,
    FLOOR,
    NOWHERE,
    Board,
    acts,
    branch_count,
    is_open,
    neighbour,
    offset_of,
    outcome,
    probability_of,
)
from .routes import MAY_WAIT, Bits

_RUN = 512  # cells that are screened at once, in loops that vectorise
# Cells with the same reward and ways mostly behave alike, so a table keeps a line for each byte of
# ways, and a last line for other cells. It holds each action's reward, and then these.
_BEST, _FOR_REWARD, _FOR_VALUE, _TIED, _CHOICE = range(8, 13)
_OTHERS = 256


@inlined()
def _fill_line(board: Board, cell: int, line: int, table: Floats) -> None:
    table[line, _BEST], table[line, _FOR_VALUE] = -np.inf, np.nan
    table[line, _FOR_REWARD] = board.rewards[cell]
    for action in range(board.moves):
        mean = 0.0
        for branch in range(branch_count(board)):
            probability, _, reward = outcome(board, cell, action, branch)
            mean += probability * reward
        table[line, action], table[line, _BEST] = mean, max(table[line, _BEST], mean)


@inlined()
def _line_for(board: Board, cell: int, is_ordinary: bool, table: Floats) -> int:
    """The line that holds a cell's rewards, if the cell has actions."""
    line = unsigned(board.ways[cell] if is_ordinary else _OTHERS)
    stale = (not is_ordinary) | (table[line, _FOR_REWARD] != board.rewards[cell])
    if stale & acts(board.kinds[cell]):
        _fill_line(board, signed(cell), signed(line), table)
    return line


@inlined()
def _keep_alike(board: Board, numbers: Floats, begin: int, end: int, marks: Mask) -> None:
    """Unmark each cell of a run that opens on a cell with another number."""
    for way in range(board.moves):
        shift = offset_of(board, way)
        lo, hi = max(begin, -shift), min(end, len(numbers) - shift)
        for k in range(unsigned(max(hi - lo, 0))):
            cell = unsigned(lo) + k
            same = numbers[cell] == numbers[unsigned(lo + shift) + k]
            marks[unsigned(lo - begin) + k] &= same | (not is_open(board.ways[cell], way))


@inlined()
def _mark_ordinary(board: Board, begin: int, end: int, marks: Mask) -> None:
    """Mark the floor of a run that is by no exit, and whose own reward tells what it is paid."""
    for k in range(unsigned(end - begin)):
        marks[k] = board.kinds[unsigned(begin) + k] == FLOOR
    if board.on_enter:
        _keep_alike(board, board.rewards, begin, end, marks)
    for way in range(board.moves):
        shift = offset_of(board, way)
        lo, hi = max(begin, -shift), min(end, len(board.kinds) - shift)
        for k in range(unsigned(max(hi - lo, 0))):
            marks[unsigned(lo - begin) + k] &= board.kinds[unsigned(lo + shift) + k] != EXIT


@kernel()
def is_undecided(
    first: int, stop: int, board: Board, discount: float, values: Floats, margin: float
) -> bool:
    """Whether some cell is within `margin` a step of its level, and as near to a neighbour."""
    table = np.full((_OTHERS + 1, _CHOICE + 1), np.nan)
    for begin in range(first, stop, _RUN):
        for way in (1, 3):  # down and right
            shift = offset_of(board, way)
            count, alike = max(min(begin + _RUN, stop, len(values) - shift) - begin, 0), 0
            for k in range(unsigned(count)):
                cell = unsigned(begin) + k
                gap = abs(values[cell] - values[unsigned(begin + shift) + k])
                alike += (gap <= margin + flat_drift(values[cell])) & is_open(board.ways[cell], way)
            for at in range(begin, begin + count if alike else begin):
                near, there = margin + flat_drift(values[at]), neighbour(board, at, way)
                if (
                    abs(values[at] - values[there]) <= near
                    and there != at
                    and acts(board.kinds[at])
                ):
                    reward = table[_line_for(board, at, False, table), _BEST]
                    if drift_of(discount, reward, values[at]) <= near:
                        return True
    return False


@kernel()
def restart_at_levels(
    first: int,
    stop: int,
    board: Board,
    discount: float,
    within: float,
    allowed: float,
    given: Floats,
    values: Floats,
    unsettled: Mask,
) -> None:
    """Copy the values, but put at its level each that is near it. Mark those left to resolve."""
    table, ordinary = np.full((_OTHERS + 1, _CHOICE + 1), np.nan), np.empty(_RUN, np.bool_)
    for begin in range(first, stop, _RUN):
        end = min(begin + _RUN, stop)
        _mark_ordinary(board, begin, end, ordinary)
        for k in range(unsigned(end - begin)):
            cell = unsigned(begin) + k
            value, acting = given[cell], acts(board.kinds[cell])
            line = _line_for(board, cell, ordinary[k], table)
            drift = drift_of(discount, table[line, _BEST], value)
            near = acting & (drift <= within * (1 - discount))
            values[cell] = level_of(discount, table[line, _BEST]) if near else value
            is_small = near | (RESOLUTION * drift < allowed)
            unsettled[cell] = acting & is_small & (drift > flat_drift(value))


@inlined()
def _weigh(
    board: Board,
    discount: float,
    values: Floats,
    cell: int,
    line: int,
    table: Floats,
    worths: Floats,
) -> int:
    """Fill in each action's advantage, but for a term common to all. Returns the best action."""
    best, directions = 0, DIRECTIONS[board.moves // 8]
    for way in range(board.moves):
        worths[8 + way] = discount * (values[unsigned(neighbour(board, cell, way))] - values[cell])
    for action in range(board.moves):
        worth = table[line, action]
        for branch in range(branch_count(board)):
            worth += (
                probability_of(board, branch) * worths[unsigned(8 + directions[action, branch])]
            )
        worths[action] = worth
        best = action if worth > worths[unsigned(best)] else best
    return best


@inlined()
def _sees_reward(
    board: Board, discount: float, values: Floats, cell: int, action: int, reward: float
) -> bool:
    sees = False
    for branch in range(branch_count(board)):
        probability, target, _ = outcome(board, cell, action, branch)
        sees |= (probability > 0) & is_above_level(discount, reward, values[target])
    return sees


@inlined()
def _risking_exit(board: Board, cell: int) -> int:
    """A bit for each action that may end at an exit."""
    risky = 0
    for action in range(board.moves):
        for branch in range(branch_count(board)):
            probability, target, _ = outcome(board, cell, action, branch)
            risky |= int((probability > 0) & (board.kinds[target] == EXIT)) << action
    return risky


@inlined()
def _bits(board: Board, cell: int, likely: int) -> int:
    ways = signed(board.ways[cell])
    return likely & ways | (MAY_WAIT if ways & ~likely else 0)


@kernel()
def choose(
    first: int,
    stop: int,
    board: Board,
    discount: float,
    values: Floats,
    window: float,
    choices: Choices,
    steps: Choices,
    tied: Bytes,
    likely: Bits,
) -> None:
    """As `routes.choose` for rows. A flat cell has a bit in `tied` for each tied action, and in
    `likely` too if that action mostly goes as meant and risks no exit."""
    table, worths = np.full((_OTHERS + 1, _CHOICE + 1), np.nan), np.zeros(8 + NOWHERE + 1)
    ordinary, even = np.empty(_RUN, np.bool_), np.empty(_RUN, np.bool_)
    mostly = 255 if probability_of(board, 0) > 0.5 else 0
    for begin in range(first, stop, _RUN):
        end = min(begin + _RUN, stop)
        _mark_ordinary(board, begin, end, ordinary)
        even[:] = True
        _keep_alike(board, values, begin, end, even)
        for k in range(unsigned(end - begin)):
            cell = unsigned(begin) + k
            here, acting = values[cell], acts(board.kinds[cell])
            line = _line_for(board, cell, ordinary[k], table)
            if (not acting) | (even[k] & (table[line, _FOR_VALUE] == here)):
                ties = signed(table[line, _TIED]) if acting else 0
                choices[cell] = signed(table[line, _CHOICE]) if acting else -1
                steps[cell] = UNROUTED if acting else OFF_ROUTE
                tied[cell], likely[cell] = ties, _bits(board, cell, ties & mostly) if acting else 0
                continue
            best = _weigh(board, discount, values, signed(cell), line, table, worths)
            reward, ties, lowest = table[line, _BEST], 0, 0
            drift = drift_of(discount, reward, here)
            within = tie_window(window, drift, here)
            for action in range(board.moves - 1, -1, -1):
                is_tied = (worths[action] >= worths[best] - within) | (board.kinds[cell] != FLOOR)
                ties, lowest = 2 * ties + is_tied, action if is_tied else lowest
            if within < window or not ties >> choices[cell] & 1:
                choices[cell] = lowest
            steps[cell], tied[cell], likely[cell] = OFF_ROUTE, 0, 0
            if drift > flat_drift(here):
                continue
            pays_most = table[line, best] >= reward - rounded_gap(reward)
            if pays_most and _sees_reward(board, discount, values, signed(cell), best, reward):
                steps[cell], choices[cell] = 0, best if board.kinds[cell] == FLOOR else 0
                continue
            risky = 0 if ordinary[k] else _risking_exit(board, signed(cell))
            steps[cell], tied[cell] = UNROUTED, ties
            likely[cell] = (
                _bits(board, cell, ties & ~risky & mostly) if board.kinds[cell] == FLOOR else 0
            )
            if even[k] & ordinary[k]:
                table[line, _FOR_VALUE], table[line, _TIED] = here, ties
                table[line, _CHOICE] = lowest
