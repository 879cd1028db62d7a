"""Choose rows by resolved values, and where float64 ties them, by the steps to the reward."""

import numpy as np

from ..arrays import Choices, Floats, Indices, Mask, signed, unsigned
from ..jit import inlined, kernel
from ..levels import (
    DEAD_END_STEPS,
    DEFERRED,
    OFF_ROUTE,
    UNROUTED,
    drift_of,
    flat_drift,
    is_above_level,
    rounded_gap,
    tie_window,
    turn_of,
)
from ..machine import prefetch
from .relaxation import Sources
from .rows import AHEAD, ONE, Csr, advantage_of, entries_of, rows_of


@inlined()
def _sees_reward(csr: Csr, row: int, values: Floats, reward: float) -> bool:
    highest = -np.inf
    for entry in entries_of(csr, row):
        highest = max(highest, values[csr.targets[entry]] if csr.probabilities[entry] else highest)
    # A row that pays less may lead to a higher value and still be no better, as into a pit.
    pays_most = csr.rewards[row] >= reward - rounded_gap(reward)
    return bool(pays_most & is_above_level(csr.discount, reward, highest))


@inlined()
def _likely_target(csr: Csr, row: int, state: int) -> int:
    """Where a row leads more often than not, or else its own state."""
    likely = signed(state)
    for entry in entries_of(csr, row):
        likely = signed(csr.targets[entry]) if csr.probabilities[entry] > 0.5 else likely
    return likely


@kernel()
def choose(
    first: int,
    stop: int,
    csr: Csr,
    best_rewards: Floats,
    values: Floats,
    window: float,
    choices: Choices,
    steps: Choices,
    tied: Mask,
    likely: Indices,
) -> None:
    """Mend `choices`, and list the tied rows of each flat state, with where they likely lead.

    `steps` is 0 for a flat state that can step to a higher value, where routes begin.
    """
    advantages = np.empty(16)
    for state in range(first, stop):
        begin, end = rows_of(csr, state)
        steps[state] = OFF_ROUTE
        if begin == end:
            continue
        here, reward, count = values[state], best_rewards[state], signed(end - begin)
        if count > len(advantages):
            advantages = np.empty(2 * count)
        best = 0
        for choice in range(count):
            advantages[choice] = advantage_of(csr, begin + unsigned(choice), values, here)[0]
            best = choice if advantages[choice] > advantages[best] else best
        drift = drift_of(csr.discount, reward, here)
        within = tie_window(window, drift, here)
        least, is_flat = advantages[best] - within, drift <= flat_drift(here)
        if is_flat and _sees_reward(csr, begin + unsigned(best), values, reward):
            steps[state], choices[state] = 0, best
            continue
        keeps = within == window and advantages[choices[state]] >= least
        for choice in range(count - 1, -1, -1):
            row = begin + unsigned(choice)
            if advantages[choice] >= least:
                choices[state] = choices[state] if keeps else choice
                if is_flat:
                    steps[state], tied[row] = UNROUTED, True
                    likely[row] = _likely_target(csr, row, state)


@inlined()
def _take_most_progress(csr: Csr, state: int, tied: Mask, steps: Choices, choices: Choices) -> bool:
    """Route a state by the tied row that leads nearest on average, if any leads to a route."""
    begin, end = rows_of(csr, state)
    nearest, least = 2**31, np.inf
    for row in range(begin, end):
        for entry in entries_of(csr, row):
            there = steps[csr.targets[entry]]
            if tied[row] and csr.probabilities[entry] > 0 and there >= 0:
                nearest = min(nearest, there)
    for row in range(begin, end):
        mean, advances = turn_of(state, signed(row - begin)), False
        for entry in entries_of(csr, row):
            target, probability = signed(csr.targets[entry]), csr.probabilities[entry]
            further = 1 if target == signed(state) else 2
            if steps[target] == OFF_ROUTE:
                mean += probability * DEAD_END_STEPS
            else:
                mean += probability * (steps[target] - nearest if steps[target] >= 0 else further)
            advances |= probability > 0 and steps[target] >= 0
        if tied[row] and advances and mean < least:
            least, choices[state] = mean, row - begin
    steps[state] = nearest + 1 if least < np.inf else UNROUTED
    return least < np.inf


@kernel()
def route(
    csr: Csr, sources: Sources, tied: Mask, likely: Indices, steps: Choices, choices: Choices
) -> None:
    """Breadth first, by likely steps. Any other waits until no likely one is left."""
    size = len(steps)
    queue, waiting = np.empty(size, likely.dtype), np.empty(size, likely.dtype)
    filled, taken, deferred, released = 0, 0, 0, 0
    for state in range(size):
        if steps[state] == 0:
            queue[filled] = state
            filled += 1
    while taken < filled or released < deferred:
        if taken == filled:
            state, released = signed(waiting[released % size]), released + 1
            if steps[state] == DEFERRED and _take_most_progress(csr, state, tied, steps, choices):
                queue[filled] = state
                filled += 1
            continue
        if taken + 2 * AHEAD < filled:
            prefetch(sources.starts, queue[taken + 2 * AHEAD])
            prefetch(sources.states, sources.starts[queue[taken + AHEAD]])
        target, taken = unsigned(queue[taken]), taken + 1
        for source in sources.states[sources.starts[target] : sources.starts[target + ONE]]:
            if steps[source] == UNROUTED or steps[source] == DEFERRED:
                row, end = begin, _ = rows_of(csr, source)
                while row < end and not (tied[row] and likely[row] == target):
                    row += ONE
                if row < end:
                    steps[source], choices[source] = steps[target] + 1, row - begin
                    queue[filled] = source
                    filled += 1
                elif steps[source] == UNROUTED:
                    steps[source], waiting[deferred % size] = DEFERRED, source
                    deferred += 1


@inlined()
def _mean_steps(csr: Csr, row: int, steps: Choices) -> float:
    """How far from the reward a row ends on average, or infinity if it may leave every route."""
    mean = 0.0
    for entry in entries_of(csr, row):
        there, probability = steps[csr.targets[entry]], csr.probabilities[entry]
        mean += np.inf if there < 0 < probability else probability * there
    return mean


@inlined()
def _is_risky(csr: Csr, state: int, row: int, tied: Mask, likely: Indices, steps: Choices) -> bool:
    """Whether a row risks a dead end, or a setback that undoes its step and that another avoids."""
    mean = _mean_steps(csr, row, steps)
    risky = mean == np.inf
    if not risky and mean > steps[likely[row]] + 1:
        begin, end = rows_of(csr, state)
        for other in range(begin, end):
            risky |= tied[other] and _mean_steps(csr, other, steps) + 1 < mean
    return risky


@kernel()
def shun_risks(csr: Csr, tied: Mask, likely: Indices, steps: Choices, choices: Choices) -> bool:
    """If a route takes a risky row, make ready to route again with such rows deferred."""
    state, size = 0, len(steps)
    while state < size and not (
        steps[state] > 0
        and _is_risky(csr, state, csr.state_starts[state] + choices[state], tied, likely, steps)
    ):
        state += 1
    if state == size:
        return False
    for state in range(size):
        begin, end = rows_of(csr, state)
        for row in range(begin, end if steps[state] > 0 else begin):
            if _is_risky(csr, state, row, tied, likely, steps):
                likely[row] = state
    for state in range(size):
        steps[state] = UNROUTED if steps[state] > 0 else OFF_ROUTE if steps[state] else 0
    return True
