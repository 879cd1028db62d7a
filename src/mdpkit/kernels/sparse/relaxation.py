"""Gauss-Seidel over only those states that are unsettled, until each is resolved."""

from typing import NamedTuple

from ..arrays import EPS, Floats, Indices, Ints, Mask, signed, unsigned
from ..jit import FAST, inlined, kernel
from ..levels import LEAST_CHANGE, drift_of, flat_drift, level_of, residual_allowed
from ..machine import prefetch
from .rows import AHEAD, ONE, Csr, advantage_of, entries_of, prefetch_rows, rows_of

REAR, FRONT, LISTED, UPDATES = range(4)
# The front takes in so many layers of states a sweep, while fewer than _DEPTH are unsettled.
_LAYERS_A_SWEEP, _DEPTH = 8, 40


class Sources(NamedTuple):
    """For each state, the other states that can lead to it."""

    starts: Ints
    states: Indices


class Accuracy(NamedTuple):
    allowed: float  # the most residual in any state
    decided: float = 1e300  # a state that drifts by more needs no less


class Band(NamedTuple):
    """States in the order that a change first came near them."""

    order: Indices
    ranks: Indices  # one more than a state's place in `order`, or 0 if it has none
    unsettled: Mask  # by place
    ends: Ints  # REAR, FRONT and LISTED are places


@inlined()
def _entries_of_state(csr: Csr, state: int) -> range:
    begin, end = rows_of(csr, state)
    return range(csr.row_starts[begin], csr.row_starts[end])


@kernel()
def list_sources(csr: Csr, starts: Ints, latest: Indices, states: Indices) -> None:
    """Count into `starts` if `states` is empty, and else fill both. `latest` must be zeros."""
    counting = len(states) == 0
    for state in range(unsigned(len(latest))):
        latest[state] = state + ONE
        for entry in _entries_of_state(csr, state):
            target = unsigned(csr.targets[entry])
            if latest[target] != state + ONE:
                latest[target] = state + ONE
                if counting:
                    starts[target + ONE + ONE] += 1
                else:
                    states[unsigned(starts[target + ONE])] = state
                    starts[target + ONE] += 1


@inlined()
def _has_close_rivals(csr: Csr, state: int, values: Floats, margin: float) -> bool:
    """Whether two rows that lead to different places are near the best, and change little."""
    begin, end = rows_of(csr, state)
    here, best, first_mean = values[state], -1e308, -1.0
    for row in range(begin, end):
        best = max(best, advantage_of(csr, row, values, here)[0])
    for row in range(begin, end):
        mean, spread = 0.0, 0.0
        for entry in entries_of(csr, row):
            mean += csr.probabilities[entry] * (1.0 + csr.targets[entry]) ** 0.5
            spread += csr.probabilities[entry] * abs(values[csr.targets[entry]] - here)
        if advantage_of(csr, row, values, here)[0] >= best - margin and spread <= 10 * margin:
            if first_mean >= 0 and abs(mean - first_mean) > 1e-12 * mean:
                return True
            first_mean = mean
    return False


@kernel()
def is_undecided(csr: Csr, values: Floats, margin: float) -> bool:
    """Whether some state is within `margin` a step of its level, and has a choice to make."""
    for state in range(len(values)):
        begin, end = rows_of(csr, state)
        if end > begin + ONE:
            here, reward = values[state], csr.rewards[begin]
            for row in range(begin + ONE, end):
                reward = max(reward, csr.rewards[row])
            near = margin + flat_drift(here)
            if drift_of(csr.discount, reward, here) <= near and _has_close_rivals(
                csr, state, values, near
            ):
                return True
    return False


@kernel()
def restart_at_levels(
    first: int, stop: int, csr: Csr, best_rewards: Floats, within: float, values: Floats
) -> None:
    """Put each value that is near its level at that level."""
    for state in range(first, stop):
        begin, end = rows_of(csr, state)
        level = level_of(csr.discount, best_rewards[state])
        if begin < end and abs(values[state] - level) <= within:
            values[state] = level


@inlined(FAST)
def _due_change(csr: Csr, state: int, values: Floats, reward: float, accuracy: Accuracy) -> float:
    """What would make a state's residual 0, self-loops and all, or 0 if it is small enough."""
    begin, end = rows_of(csr, state)
    here, discount = values[state], csr.discount
    best, moving = -1e308 if begin < end else 0.0, 1.0
    for row in range(begin, end):
        mean, leaving = 0.0, 0.0
        for entry in entries_of(csr, row):
            target, probability = csr.targets[entry], csr.probabilities[entry]
            mean += probability * (values[target] - here)
            leaving += probability if signed(target) != signed(state) else 0.0
        worth = csr.rewards[row] - (1 - discount) * here + discount * mean
        its_moving = 1 - discount + discount * leaving
        if worth * moving > best * its_moving and its_moving > 0:
            best, moving = worth, its_moving
    least, drift = LEAST_CHANGE + 2 * EPS * abs(here), drift_of(discount, reward, here)
    enough = residual_allowed(accuracy.allowed, least, drift)
    enough = max(accuracy.allowed if drift > accuracy.decided else enough, least)
    return best / moving if abs(best) > enough * moving and best > -1e308 else 0.0


@kernel(FAST)
def find_unsettled(
    first: int,
    stop: int,
    csr: Csr,
    best_rewards: Floats,
    accuracy: Accuracy,
    values: Floats,
    unsettled: Mask,
) -> None:
    for state in range(first, stop):
        unsettled[state] = _due_change(csr, state, values, best_rewards[state], accuracy) != 0


@kernel(FAST)
def relax(
    csr: Csr,
    sources: Sources,
    best_rewards: Floats,
    accuracy: Accuracy,
    band: Band,
    values: Floats,
    most_updates: int,
) -> None:
    """Sweep the band until no state is unsettled, or `most_updates` have been made in all.

    States join in breadth-first order, and only as fast as those behind them settle.
    """
    order, ranks, unsettled, ends = band
    rear, front, listed, updates = ends[REAR], ends[FRONT], ends[LISTED], ends[UPDATES]
    while rear < listed and updates < most_updates:
        place, rear, changed, layers = rear, len(order), 0, 0
        while place < listed:
            if place >= front:
                if layers == _LAYERS_A_SWEEP or changed > _DEPTH * (listed - front):
                    break
                front, layers = listed, layers + 1
            at, place = unsigned(place), place + 1
            if not unsettled[at]:
                continue
            if place + 2 * AHEAD < listed:
                prefetch(csr.row_starts, csr.state_starts[order[place + 2 * AHEAD]])
                begin, end = rows_of(csr, order[place + AHEAD])
                prefetch_rows(csr, begin, end)
            state, unsettled[at], updates = unsigned(order[at]), False, updates + 1
            change = _due_change(csr, state, values, best_rewards[state], accuracy)
            if change != 0:
                values[state] += change
                changed += 1
                for source in sources.states[sources.starts[state] : sources.starts[state + ONE]]:
                    if ranks[source] == 0:
                        order[listed], ranks[source] = source, listed + 1
                        listed += 1
                    its_place = signed(ranks[source]) - 1
                    unsettled[unsigned(its_place)] = True
                    rear = min(rear, its_place if its_place < place else rear)
        rear = min(rear, place)
    ends[REAR], ends[FRONT], ends[LISTED], ends[UPDATES] = rear, front, listed, updates
