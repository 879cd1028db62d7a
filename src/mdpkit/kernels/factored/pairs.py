"""Maximise over each state's actions, once the shocks have been averaged out.

`onward` holds expected next values less a constant, `centre`, so that rounding follows the range of
the values and not their size. `docs/bound.md` derives the errors. Callers rule out NaN.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import EPS, Choices, Floats, Ints, Mask, signed, unsigned
from ..jit import inlined, kernel
from ..machine import larger
from ..rounding import NO_STATES, NOISE, TIE, UNPROVEN, Summary, discount_error

_LOWEST = float(np.finfo(float).min)


class Summed(NamedTuple):
    """A number for each pair: `by_state[state]`, plus `entries[starts[table, state] + action]`
    for each table."""

    by_state: NDArray[Any]
    starts: Ints
    entries: NDArray[Any]


class PairSums(NamedTuple):
    action_count: int
    terminal: Mask
    rewards: Summed
    places: Summed  # in `onward`
    consecutive: bool  # whether each state's places are


class Rounding(NamedTuple):
    """What a backup's errors depend on."""

    centre: float
    mean_share: float  # of the mean size of the next values
    own_share: float  # of the sizes of an advantage's other terms
    hidden: float  # the most by which that mean size exceeds the size of the mean


@inlined()
def _add_tables(summed: Summed, state: int, count: int, out: NDArray[Any]) -> None:
    own, start = summed.by_state[state], unsigned(summed.starts[0, state])
    for action in range(unsigned(count)):
        out[action] = own + summed.entries[start + action]
    for table in range(1, len(summed.starts)):
        start = unsigned(summed.starts[table, state])
        for action in range(unsigned(count)):
            out[action] += summed.entries[start + action]


@inlined()
def _entry(summed: Summed, state: int, action: int) -> Any:
    result = summed.by_state[state]
    for table in range(len(summed.starts)):
        result += summed.entries[unsigned(summed.starts[table, state] + action)]
    return result


@inlined()
def _first_reaching(numbers: Floats, level: float) -> int:
    """There must be one. Four are tested at a time, which spares most branches."""
    at, one, four = unsigned(0), unsigned(1), unsigned(4)
    while at + four < unsigned(len(numbers)):
        pair = larger(numbers[at], numbers[at + one])
        if larger(pair, larger(numbers[at + one + one], numbers[at + four - one])) >= level:
            break
        at += four
    while numbers[at] < level:
        at += one
    return at


@inlined()
def _row_of(summed: Summed, state: int, count: int, room: NDArray[Any]) -> tuple[Any, Any, int]:
    """A state's numbers: a constant, plus an array from a start. One table needs no copy."""
    if len(summed.starts) == 1:
        return summed.by_state[state], summed.entries, unsigned(summed.starts[0, state])
    _add_tables(summed, state, count, room)
    return summed.by_state[state] - summed.by_state[state], room, unsigned(0)


@inlined()
def _weigh(
    pairs: PairSums, state: int, onward: Floats, discount: float, share: float, room: Any
) -> tuple[float, float]:
    """Fill `q` for a state. Returns the largest, without and with `share` of its mean's size."""
    (q, reward_room, place_room), count = room, unsigned(pairs.action_count)
    best, highest = -np.inf, -np.inf
    own, rewards, start = _row_of(pairs.rewards, state, count, reward_room)
    base, places, its_start = _row_of(pairs.places, state, count, place_room)
    if pairs.consecutive:
        for action in range(count):
            mean = onward[unsigned(base) + action]
            q[action] = worth = own + rewards[start + action] + discount * mean
            best, highest = larger(best, worth), larger(highest, worth + share * abs(mean))
    else:
        for action in range(count):
            mean = onward[unsigned(base) + places[its_start + action]]
            q[action] = worth = own + rewards[start + action] + discount * mean
            best, highest = larger(best, worth), larger(highest, worth + share * abs(mean))
    return best, highest


@kernel()
def back_up(
    first: int,
    stop: int,
    pairs: PairSums,
    discount: float,
    onward: Floats,
    rounding: Rounding,
    values: Floats,
    window: float,
    incumbent: Choices,
    out: Floats,
    choices: Choices,
) -> Summary:
    """Fill `choices`, and `out` unless it is empty. An empty `incumbent` favours the lowest."""
    high, low, least, most, excess, slack, changed = NO_STATES
    q = np.empty(pairs.action_count)
    room = q, np.empty_like(q), np.empty(pairs.action_count, pairs.places.entries.dtype)
    centre, mean_share, own_share, hidden = rounding
    decay = (1 - discount) * centre
    for state in range(unsigned(first), unsigned(stop)):
        here = values[state]
        if pairs.terminal[state]:
            if here != 0:
                high, low, least, most, excess, slack, _ = UNPROVEN
            choices[state] = -1
            if len(out):
                out[state] = 0.0
            continue
        best, highest = _weigh(pairs, state, onward, discount, mean_share, room)
        level = (here - centre) + decay
        common = own_share * (abs(here - centre) + abs(decay)) + mean_share * hidden
        common += discount_error(discount, here)
        ceiling = highest + own_share * abs(highest) + common
        enough = max(best - (ceiling - best) - TIE * abs(here) - window, _LOWEST)
        if len(incumbent) and q[incumbent[state]] >= enough - (ceiling - best):
            choice = unsigned(incumbent[state])
        else:
            choice, changed = _first_reaching(q, enough), changed + (len(incumbent) > 0)
        mean = onward[unsigned(_entry(pairs.places, state, signed(choice)))]
        error = own_share * abs(q[choice]) + mean_share * abs(mean) + common
        above, below, advantage = ceiling - level, q[choice] - level - error, best - level
        high, low = max(high, above), min(low, below)
        slack = max(slack, above - below + EPS * abs(here + advantage))
        least, most = min(least, advantage), max(most, advantage)
        excess = max(excess, abs(advantage) - 2 * error - NOISE * abs(here))
        choices[state] = choice
        if len(out):
            out[state] = here + advantage
    return high, low, least, most, excess, slack, changed


@kernel()
def best_rewards(
    first: int,
    stop: int,
    rewards: Summed,
    count: int,
    terminal: Mask,
    out: Floats,
    choices: Choices,
) -> float:
    """Each state's best reward and its choice. Returns the largest finite |reward|."""
    largest, row = 0.0, np.empty(count)
    for state in range(unsigned(first), unsigned(stop)):
        out[state], choices[state] = 0.0, -1
        if not terminal[state]:
            _add_tables(rewards, state, count, row)
            best = -np.inf
            for action in range(unsigned(count)):
                size = abs(row[action]) if row[action] > -np.inf else 0.0
                best, largest = larger(best, row[action]), larger(largest, size)
            out[state], choices[state] = best, _first_reaching(row, best)
    return largest


@kernel()
def list_pairs(summed: Summed, count: int, terminal: Mask, out: NDArray[Any]) -> None:
    """Fill `out` with the number of every pair, in order."""
    filled = 0
    for state in range(len(terminal)):
        if not terminal[state]:
            _add_tables(summed, state, count, out[filled:])
            filled += count


@kernel()
def pick(summed: Summed, states: Ints, actions: Ints, out: NDArray[Any]) -> None:
    for at in range(len(out)):
        out[at] = _entry(summed, unsigned(states[at]), actions[at])
