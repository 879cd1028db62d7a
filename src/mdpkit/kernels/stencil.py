"""Bellman backups over a grid, with no matrix. They mirror `rows.py`, rounding included."""

import numpy as np

from .arrays import EPS, Bytes, Choices, Floats, Ints
from .jit import inlined, kernel
from .moves import DOWN, EXIT, FLOOR, LENGTH, RIGHT, SIDES, Board, acts, outcome
from .rounding import NO_STATES, NOISE, TIE, UNPROVEN, Summary, rounding_error

# Cells are taken in runs short enough for all their scratch lines to stay in the L1 cache.
_RUN = 128


@inlined()
def _advantage(
    board: Board, discount: float, values: Floats, cell: int, action: int
) -> tuple[float, float]:
    """One action's advantage and its rounding error, straight from the table of moves."""
    here = values[cell]
    gain = -(1 - discount) * here
    magnitude = abs(gain)
    for branch in range(3):
        chance, target, reward = outcome(board, cell, action, branch)
        step = discount * (values[target] - here)
        gain += chance * (reward + step)
        magnitude += chance * (abs(reward) + abs(step))
    return gain, rounding_error(3, magnitude)


@inlined()
def _look(
    board: Board, discount: float, values: Floats, begin: int, end: int, way: int, seen: Floats
) -> None:
    """What going one way brings each cell of a run, as three lines of `seen`: the reward that
    a diagonal lengthens, everything else, and the size of both."""
    offset = DOWN[way] * board.width + RIGHT[way]
    # Past the first or last cell the way is shut, so any cell will do in its place.
    lo = min(max(begin, -offset), end)
    hi = max(min(end, len(values) - offset), lo)
    for start, stop, shift in ((begin, lo, 0), (lo, hi, offset), (hi, end, 0)):
        ways, here, ahead = board.ways[start:stop], values[start:stop], values[start + shift :]
        paying = start + shift if board.on_enter else start
        own, rewards, kinds = board.rewards[start:], board.rewards[paying:], board.kinds[paying:]
        at = start - begin
        floors, rests, sizes = seen[0, way, at:], seen[1, way, at:], seen[2, way, at:]
        for j in range(stop - start):
            is_open = ways[j] & (1 << way) != 0
            reward, kind, stays, step = rewards[j], kinds[j], own[j], ahead[j] - here[j]
            step = discount * step if is_open else board.bump
            reward = reward if is_open else stays
            leaves = is_open & (kind == EXIT)
            floors[j] = 0.0 if leaves else reward
            rests[j] = step + reward if leaves else step
            sizes[j] = abs(step) + 2 * abs(reward)


@inlined()
def _advantages(
    board: Board, discount: float, here: Floats, action: int, seen: Floats, weighed: Floats
) -> None:
    """One action's advantage and rounding error in each cell of a run."""
    left, right = SIDES[board.moves // 8, action, 0], SIDES[board.moves // 8, action, 1]
    straight, astray = 1 - board.slip, board.slip / 2
    for line in range(3):
        a, b, c, mean = seen[line, action], seen[line, left], seen[line, right], seen[line, 8]
        for j in range(len(here)):
            mean[j] = straight * a[j] + astray * (b[j] + c[j])
    floors, rests, sizes = seen[0, 8], seen[1, 8], seen[2, 8]
    gains, errors, length = weighed[0, action], weighed[1, action], LENGTH[action]
    for j in range(len(here)):
        decay = (1 - discount) * here[j]
        gains[j] = length * floors[j] + rests[j] - decay
        errors[j] = rounding_error(3, sizes[j] + abs(decay))


@inlined()
def _choose(moves: int, here: Floats, window: float, weighed: Floats, picked: Floats) -> None:
    """Lines of `picked`: the best gain, its ceiling, and the chosen action, gain and error."""
    best, high, chosen, its_gain, its_error = picked[0], picked[1], picked[2], picked[3], picked[4]
    gains, errors = weighed[0, 0], weighed[1, 0]
    for j in range(len(here)):
        best[j], high[j] = gains[j], gains[j] + errors[j]
    for j in range(len(here)):
        chosen[j], its_gain[j], its_error[j] = 0, gains[j], errors[j]
    for action in range(1, moves):
        gains, errors = weighed[0, action], weighed[1, action]
        for j in range(len(here)):
            gain, ceiling = gains[j], gains[j] + errors[j]
            best[j] = best[j] if best[j] > gain else gain
            high[j] = high[j] if high[j] > ceiling else ceiling + 0.0 * gain  # NaN on overflow
        for j in range(len(here)):
            gain, error, old_gain, old_error = gains[j], errors[j], its_gain[j], its_error[j]
            wins = gain > old_gain + old_error + window + TIE * abs(here[j])
            chosen[j] = action if wins else chosen[j]
            its_gain[j], its_error[j] = gain if wins else old_gain, error if wins else old_error


@inlined()
def _own_value(board: Board, cell: np.uint64) -> float:
    """What a cell is worth if it has no actions."""
    reward = board.rewards[cell]
    return reward if (board.kinds[cell] == EXIT) & (not board.on_enter) else 0.0


@kernel()
def pin(board: Board, values: Floats) -> None:
    for cell in range(np.uint64(len(values))):
        own, given = _own_value(board, cell), values[cell]
        values[cell] = given if acts(board.kinds[cell]) else own


@kernel()
def back_up(
    first: int,
    stop: int,
    board: Board,
    discount: float,
    values: Floats,
    window: float,
    incumbent: Choices,
    out: Floats,
    choices: Choices,
) -> Summary:
    """As `rows.back_up`. With an infinite `window`, `out` follows the incumbent."""
    high, low, least, most, excess, slack, changed = NO_STATES
    seen, weighed = np.empty((3, 9, _RUN)), np.empty((2, 8, _RUN))
    picked, poison = np.empty((5, _RUN)), 0.0
    for begin in range(first, stop, _RUN):
        end = min(begin + _RUN, stop)
        here, kinds = values[begin:end], board.kinds[begin:end]
        for way in range(board.moves):
            _look(board, discount, values, begin, end, way, seen)
        for action in range(board.moves):
            _advantages(board, discount, here, action, seen, weighed)
        jumps = board.teleports
        for cell in jumps[np.searchsorted(jumps, begin) : np.searchsorted(jumps, end)]:
            gain, error = _advantage(board, discount, values, cell, 0)
            for action in range(board.moves):
                weighed[0, action, cell - begin], weighed[1, action, cell - begin] = gain, error
        _choose(board.moves, here, window, weighed, picked)
        for j in range(end - begin):
            at, best = np.uint64(begin + j), picked[0, j]
            action, gain, error = int(picked[2, j]), picked[3, j], picked[4, j]
            if acts(kinds[j]):
                if len(incumbent):
                    kept = incumbent[at]
                    tie = window + TIE * abs(here[j]) + error + weighed[1, kept, j]
                    if weighed[0, kept, j] >= best - tie:
                        action, gain, error = kept, weighed[0, kept, j], weighed[1, kept, j]
                        best = gain if window == np.inf else best
                    else:
                        changed += 1
                high, low = max(high, picked[1, j]), min(low, gain - error)
                slack = max(slack, picked[1, j] - gain + error + EPS * abs(here[j] + best))
                least, most = min(least, best), max(most, best)
                excess = max(excess, abs(best) - 2 * error - NOISE * abs(here[j]))
                poison += 0.0 * (picked[1, j] + gain)
            else:
                poison += here[j] != _own_value(board, at)
                action, best = -1, 0.0
            choices[at] = action
            if len(out):
                out[at] = here[j] + best
    return (high, low, least, most, excess, slack, changed) if poison == 0 else UNPROVEN


@kernel()
def sweep_in_place(board: Board, discount: float, choices: Choices, values: Floats) -> float:
    """Update each cell in turn, by its best move if `choices` is empty. Returns the delta."""
    delta = 0.0
    for cell in range(len(values)):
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
                near = cell + (DOWN[way] * board.width + RIGHT[way]) * (board.ways[cell] >> way & 1)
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
