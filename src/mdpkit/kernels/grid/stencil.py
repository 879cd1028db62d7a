"""Bellman backups over a grid, with no matrix. They mirror `rows.py`, rounding included."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import EPS, Bytes, Choices, Floats, Ints, unsigned
from ..jit import STRICT, inlined, kernel
from ..rounding import NO_STATES, NOISE, TIE, UNPROVEN, Summary, discount_error, rounding_error
from ..unrolling import unrolled
from .moves import (
    DIRECTIONS,
    DOWN,
    EXIT,
    FLOOR,
    RIGHT,
    Board,
    acts,
    branch_count,
    bump_reward,
    is_open,
    neighbour,
    outcome,
    pays_on_arrival,
    probability_of,
    step_reward,
)

# Cells are taken in runs, through lines of scratch at constant offsets so that loops vectorise.
_RUN = 128
_LINE = _RUN + 16
# Three lines each, for the rows above, at and below the run.
_VALUES, _REWARDS, _KINDS = 0, 3, 6
_WAYS, _KEPT = 9, 10
# What a cell's backup finds. These lie far from those above, or LLVM would fear a dependence.
_BEST, _CEILING, _CHOSEN, _ADVANTAGE, _ERROR = range(16, 21)
_Found = tuple[float, float, float, float, float]
# A running maximum for each place in the run. `_LOW` and `_LEAST` are negated.
_HIGH, _LOW, _LEAST, _MOST, _EXCESS, _SLACK, _CHANGED, _FAULTS = range(26, 34)
_LINES = 34


@inlined()
def _advantage(
    board: Board, discount: float, values: Floats, cell: int, action: int
) -> tuple[float, float]:
    """One action's advantage and its rounding error, straight from the table of moves."""
    here = values[cell]
    advantage = -(1 - discount) * here
    magnitude = abs(advantage)
    for branch in range(branch_count(board)):
        probability, target, reward = outcome(board, cell, action, branch)
        step = discount * (values[target] - here)
        advantage += probability * (reward + step)
        magnitude += probability * (abs(reward) + abs(step))
    error = rounding_error(branch_count(board), magnitude) + discount_error(discount, here)
    return advantage, error


@inlined()
def _at(line: int, place: int) -> int:
    return unsigned(line * _LINE + 8 + place)


@inlined()
def _copy_in(source: NDArray[Any], begin: int, end: int, line: int, scratch: Floats) -> None:
    """Copy a run with a cell to each side. No open way leads to what lies past the array."""
    first = max(begin - 1, 0)
    to = _at(line, first - begin)
    for k in range(min(end + 1, len(source)) - first):
        scratch[to + unsigned(k)] = source[unsigned(first + k)]


@inlined()
def _beyond(line: int, place: int, way: int, moved: bool, scratch: Floats) -> float:
    """What the three lines from `line` hold for the cell in which a move ends."""
    there = scratch[_at(line + 1 + DOWN[way], place + RIGHT[way])]
    here = scratch[_at(line + 1, place)]
    return float(there if moved else here)


@inlined()
def _larger(a: float, b: float) -> float:
    return a if a > b else b


def _weigher(moves: int) -> Callable[[Board, float, float, int, Floats], None]:
    """Finds what a run's backups do. `moves` is a constant, so that every offset is one."""
    directions = DIRECTIONS[moves // 8].copy()

    @inlined()
    def weigh(
        action: int, found: _Found, inputs: tuple[Board, float, float, int, Floats]
    ) -> _Found:
        """Set an action against those before it. The incumbent wins a tie."""
        board, discount, window, place, scratch = inputs
        here, ways = scratch[_at(_VALUES + 1, place)], scratch[_at(_WAYS, place)]
        advantage, size = -(1 - discount) * here, abs((1 - discount) * here)
        for branch in range(branch_count(board)):
            way = directions[action, branch]
            moved = is_open(np.int32(ways), way)  # type: ignore[arg-type]
            step = discount * (_beyond(_VALUES, place, way, True, scratch) - here)
            step, arrives = (
                step if moved else bump_reward(board, way, False),
                pays_on_arrival(board, moved),
            )
            is_exit = _beyond(_KINDS, place, way, arrives, scratch) == EXIT
            reward = step_reward(_beyond(_REWARDS, place, way, arrives, scratch), is_exit, action)
            advantage += probability_of(board, branch) * (reward + step)
            size += probability_of(board, branch) * (abs(reward) + abs(step))
        error = rounding_error(branch_count(board), size) + discount_error(discount, here)
        best, ceiling, chosen, its_advantage, its_error = found
        tie = window + TIE * abs(here) + its_error
        tie = -tie if scratch[_at(_KEPT, place)] == action else tie
        wins = (action == 0) | (advantage > its_advantage + tie)
        return (
            _larger(best, advantage),
            _larger(advantage + error, ceiling) + (advantage - advantage),  # NaN after an overflow
            float(action) if wins else chosen,
            advantage if wins else its_advantage,
            error if wins else its_error,
        )

    weigh_all = unrolled(range(moves), weigh, STRICT)

    @inlined()
    def weigh_run(
        board: Board, discount: float, window: float, count: int, scratch: Floats
    ) -> None:
        for place in range(count):
            inputs = (board, discount, window, place, scratch)
            best, ceiling, chosen, advantage, error = weigh_all(
                (-np.inf, -np.inf, 0.0, 0.0, 0.0), inputs
            )
            scratch[_at(_BEST, place)], scratch[_at(_CEILING, place)] = best, ceiling
            scratch[_at(_CHOSEN, place)], scratch[_at(_ERROR, place)] = chosen, error
            scratch[_at(_ADVANTAGE, place)] = advantage

    return weigh_run


_weigh_four, _weigh_eight = _weigher(4), _weigher(8)


@inlined()
def _raise(line: int, place: int, acting: bool, value: float, scratch: Floats) -> None:
    scratch[_at(line, place)] = _larger(value if acting else -np.inf, scratch[_at(line, place)])


@inlined()
def _tally(on_enter: bool, count: int, scratch: Floats) -> None:
    for place in range(count):
        here, kind = scratch[_at(_VALUES + 1, place)], scratch[_at(_KINDS + 1, place)]
        best, ceiling = scratch[_at(_BEST, place)], scratch[_at(_CEILING, place)]
        advantage, error = scratch[_at(_ADVANTAGE, place)], scratch[_at(_ERROR, place)]
        chosen, kept, acting = scratch[_at(_CHOSEN, place)], scratch[_at(_KEPT, place)], acts(kind)
        _raise(_HIGH, place, acting, ceiling, scratch)
        _raise(_LOW, place, acting, error - advantage, scratch)
        _raise(_LEAST, place, acting, -best, scratch)
        _raise(_MOST, place, acting, best, scratch)
        _raise(_EXCESS, place, acting, abs(best) - 2 * error - NOISE * abs(here), scratch)
        _raise(_SLACK, place, acting, ceiling - advantage + error + EPS * abs(here + best), scratch)
        own = _own_value(on_enter, kind, scratch[_at(_REWARDS + 1, place)])
        scratch[_at(_CHANGED, place)] += acting & (kept >= 0) & (chosen != kept)
        scratch[_at(_FAULTS, place)] += ceiling != ceiling if acting else here != own
        scratch[_at(_CHOSEN, place)] = chosen if acting else -1.0
        scratch[_at(_BEST, place)] = here + best if acting else here


@inlined()
def _own_value(on_enter: bool, kind: float, reward: float) -> float:
    """What a cell is worth if it has no actions."""
    return reward if (kind == EXIT) & (not on_enter) else 0.0


@kernel()
def pin(board: Board, values: Floats) -> None:
    for cell in range(unsigned(len(values))):
        kind, given = board.kinds[cell], values[cell]
        own = _own_value(board.on_enter, kind, board.rewards[cell])
        values[cell] = given if acts(kind) else own


@kernel()
def back_up(
    first: int,
    stop: int,
    board: Board,
    diagonals: bool | None,
    discount: float,
    values: Floats,
    window: float,
    incumbent: Choices,
    out: Floats,
    choices: Choices,
) -> Summary:
    """As `rows.back_up`. With an infinite `window`, `out` follows the incumbent."""
    scratch, jumps = np.zeros(_LINES * _LINE), board.teleports
    scratch[_KEPT * _LINE : (_KEPT + 1) * _LINE] = -1.0
    scratch[_HIGH * _LINE : _EXCESS * _LINE] = -np.inf
    jump = 0
    for begin in range(first, stop, _RUN):
        end = min(begin + _RUN, stop)
        for row in range(3):
            shift = (row - 1) * board.width
            _copy_in(values, begin + shift, end + shift, _VALUES + row, scratch)
            if row == 1 or board.on_enter:
                _copy_in(board.rewards, begin + shift, end + shift, _REWARDS + row, scratch)
                _copy_in(board.kinds, begin + shift, end + shift, _KINDS + row, scratch)
        _copy_in(board.ways, begin, end, _WAYS, scratch)
        _copy_in(incumbent, begin, end, _KEPT, scratch)
        if diagonals is None:
            _weigh_four(board, discount, window, end - begin, scratch)
        else:
            _weigh_eight(board, discount, window, end - begin, scratch)
        while jump < len(jumps) and jumps[jump] < end:
            place, jump = jumps[jump] - begin, jump + 1
            if place >= 0:  # all a teleport's actions are the same
                advantage, error = _advantage(board, discount, values, begin + place, 0)
                scratch[_at(_BEST, place)] = scratch[_at(_ADVANTAGE, place)] = advantage
                scratch[_at(_CEILING, place)], scratch[_at(_ERROR, place)] = (
                    advantage + error,
                    error,
                )
                scratch[_at(_CHOSEN, place)] = max(scratch[_at(_KEPT, place)], 0.0)
        for place in range(end - begin if window == np.inf and len(out) else 0):
            scratch[_at(_BEST, place)] = scratch[_at(_ADVANTAGE, place)]
        _tally(board.on_enter, end - begin, scratch)
        for place in range(end - begin if len(choices) else 0):
            choices[unsigned(begin + place)] = scratch[_at(_CHOSEN, place)]
        for place in range(end - begin if len(out) else 0):
            out[unsigned(begin + place)] = scratch[_at(_BEST, place)]
    high, low, least, most, excess, slack, changed = NO_STATES
    for place in range(_RUN):
        if scratch[_at(_FAULTS, place)]:
            return UNPROVEN
        high, low = max(high, scratch[_at(_HIGH, place)]), min(low, -scratch[_at(_LOW, place)])
        least = min(least, -scratch[_at(_LEAST, place)])
        most = max(most, scratch[_at(_MOST, place)])
        excess = max(excess, scratch[_at(_EXCESS, place)])
        slack = max(slack, scratch[_at(_SLACK, place)])
        changed += int(scratch[_at(_CHANGED, place)])
    return high, low, least, most, excess, slack, changed


@kernel()
def list_expectations(
    first: int, stop: int, board: Board, state_starts: Ints, values: Floats, means: Floats
) -> None:
    for cell in range(first, stop):
        for pair in range(state_starts[cell], state_starts[cell + 1]):
            mean = 0.0
            for branch in range(branch_count(board)):
                probability, target, _ = outcome(board, cell, pair - state_starts[cell], branch)
                mean += probability * values[target]
            means[pair] = mean


@kernel()
def list_advantages(
    first: int,
    stop: int,
    board: Board,
    discount: float,
    state_starts: Ints,
    values: Floats,
    advantages: Floats,
    errors: Floats,
) -> None:
    for cell in range(first, stop):
        for pair in range(state_starts[cell], state_starts[cell + 1]):
            action = pair - state_starts[cell]
            advantages[pair], errors[pair] = _advantage(board, discount, values, cell, action)


@kernel()
def sweep_in_place(
    board: Board, discount: float, choices: Choices, values: Floats, backwards: bool
) -> float:
    """Update each cell in turn, by its best move if `choices` is empty. Returns the delta."""
    delta = 0.0
    for step in range(len(values)):
        cell = len(values) - 1 - step if backwards else step
        if acts(board.kinds[cell]):
            lowest = choices[cell] if len(choices) else 0
            here, best = values[cell], -np.inf
            for action in range(lowest, lowest + 1 if len(choices) else board.moves):
                best = max(best, _advantage(board, discount, values, cell, action)[0])
            values[cell] = here + best
            delta = max(delta, abs(values[cell] - here))
    return delta


@kernel()
def flood(board: Board, by_arrival: Ints, queue: Ints, reached: Bytes) -> int:
    """Mark the cells from which an exit can be reached. Returns the most steps that takes.

    `by_arrival` lists the teleports in the order of their destinations.
    """
    arrivals, filled = board.arrivals[by_arrival], 0
    for cell in range(len(reached)):
        reached[cell] = board.kinds[cell] == EXIT
        if reached[cell]:
            queue[filled] = cell
            filled += 1
    taken, depth = 0, 0
    while taken < filled:
        level, taken, depth = queue[taken:filled], filled, depth + 1
        for cell in level:
            for way in range(4):  # a diagonal reaches nothing that straight moves cannot
                near = neighbour(board, cell, way)
                queue[filled] = near
                fresh = (reached[near] == 0) & (board.kinds[near] == FLOOR)
                reached[near] |= fresh
                filled += fresh
            at = np.searchsorted(arrivals, cell) if len(arrivals) else 0
            while at < len(arrivals) and arrivals[at] == cell:
                queue[filled] = board.teleports[by_arrival[at]]
                reached[queue[filled]] = 1
                filled, at = filled + 1, at + 1
    return depth
