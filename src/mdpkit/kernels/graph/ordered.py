"""Solve a model component by component, and guess each state's error bound on the way.

Nothing here is trusted: `sparse.bounds` checks the result.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Choices, Floats, Indices, Ints, signed, unsigned
from ..jit import inlined, kernel
from ..machine import prefetch
from ..rounding import TIE, UNDERFLOW, discount_error, rounding_error
from ..sparse.rows import ONE, Csr, entries_of, rows_of
from .iteration import DENSE, MEMORY, Component, Room, Stop, converge, own_entries, own_rows

_AHEAD = 6
_MOST_TIGHTENINGS = 3


class Aim(NamedTuple):
    """Each error should stay under `absolute + relative * |value|`."""

    absolute: float
    relative: float
    share: float  # of that, for one component to use
    reward_error: float
    solving: bool  # or else the values of states in no loop are given, and lack only bounds
    warm: bool  # whether the values hold a start


class Answer(NamedTuple):
    values: Floats
    bounds: Floats
    choices: Choices


class _Rewards(NamedTuple):
    """For each row of a component."""

    paid: Floats  # with the values of the states that it leaves for
    doubts: Floats  # and their bounds
    excesses: Floats  # the rewards of the model whose values are the bounds


@inlined()
def _prefetch_states(csr: Csr, order: Indices, place: int, stop: int) -> None:
    if place + 3 * _AHEAD < stop:
        prefetch(csr.state_starts, order[unsigned(place + 3 * _AHEAD)])
        row = csr.state_starts[order[unsigned(place + 2 * _AHEAD)]]
        prefetch(csr.row_starts, row)
        prefetch(csr.rewards, row)
        entry = csr.row_starts[unsigned(csr.state_starts[order[unsigned(place + _AHEAD)]])]
        prefetch(csr.targets, entry)
        prefetch(csr.probabilities, entry)


@inlined()
def _back_up_alone(csr: Csr, state: int, values: Floats) -> float:
    begin, end = rows_of(csr, state)
    best = -np.inf
    for row in range(begin, end):
        onward, leaving = 0.0, 0.0
        for entry in entries_of(csr, row):
            target = csr.targets[entry]
            probability = csr.probabilities[entry] if target != state else 0.0
            onward += probability * values[target]
            leaving += probability
        leak = 1 - csr.discount + csr.discount * leaving
        best = max(best, (csr.rewards[row] + csr.discount * onward) / leak)
    return best


@inlined()
def _bound_alone(csr: Csr, state: int, aim: Aim, answer: Answer) -> None:
    """The bound of a state in no loop is its successors', plus its residual and rounding."""
    begin, end = rows_of(csr, state)
    here, discount = answer.values[state], csr.discount
    decay, blur = (1 - discount) * here, aim.reward_error + discount_error(discount, here)
    above, below, chosen, to_beat = 0.0, 0.0, begin, -np.inf
    for row in range(begin, end):
        drift, spread, carried, leaving = 0.0, 0.0, 0.0, 0.0
        entries = entries_of(csr, row)
        for entry in entries:
            target = csr.targets[entry]
            probability = csr.probabilities[entry] if target != state else 0.0
            step = probability * (answer.values[target] - here)
            drift, spread, leaving = drift + step, spread + abs(step), leaving + probability
            carried += probability * answer.bounds[target]
        reward = csr.rewards[row]
        if reward == -np.inf:
            continue
        share = 1.5 * rounding_error(len(entries) + 2, 1.0)
        gain, size = reward - decay + discount * drift, abs(reward) + abs(decay) + discount * spread
        doubt = share * size + 1.5 * blur + discount * carried * (1 + share)
        doubt += 2 * UNDERFLOW if (doubt > 0) | (here != 0) else 0.0
        scale = (1 + 2 * share) / (1 - discount + discount * leaving)
        above = max(above, (doubt + gain) * scale)
        wins = (gain - share * size) * scale > to_beat
        below, chosen = ((doubt - gain) * scale, unsigned(row)) if wins else (below, chosen)
        to_beat = (gain + share * size) * scale + TIE * abs(here) if wins else to_beat
    answer.bounds[state], answer.choices[state] = max(above, below), chosen - begin


@inlined()
def _settle_states(
    first: int, stop: int, csr: Csr, order: Indices, aim: Aim, answer: Answer
) -> None:
    for place in range(first, stop):
        _prefetch_states(csr, order, place, stop)
        state = order[unsigned(place)]
        if csr.state_starts[state] < csr.state_starts[state + ONE]:
            if aim.solving:
                answer.values[state] = _back_up_alone(csr, state, answer.values)
            _bound_alone(csr, state, aim, answer)


@inlined()
def _copy_in(
    csr: Csr,
    members: Indices,
    first: int,
    places: Indices,
    aim: Aim,
    answer: Answer,
    component: Component,
    rewards: _Rewards,
) -> tuple[float, float]:
    """Returns a start under most values, and the largest bound outside, as a share of its aim."""
    for at in range(len(members)):
        places[members[at]] = first + at + 1
    rows, filled, discount = unsigned(0), unsigned(0), csr.discount
    lowest, costs, inherited = np.inf, 0.0, 0.0
    for at in range(len(members)):
        _prefetch_states(csr, members, at, len(members))
        state, cost = members[at], 0.0
        begin, end = rows_of(csr, state)
        component.state_starts[at] = rows
        for row in range(begin, end):
            component.row_starts[rows] = opening = filled
            inside, outside, onward, doubt = 0.0, 0.0, 0.0, 0.0
            entries = entries_of(csr, row)
            share = 2 * rounding_error(len(entries) + 2, 1.0)
            for entry in entries:
                target, probability = csr.targets[entry], csr.probabilities[entry]
                local = signed(places[target]) - first - 1
                if not 0 <= local < len(members):
                    value, bound = answer.values[target], answer.bounds[target]
                    outside, onward = outside + probability, onward + probability * value
                    doubt += probability * (bound * (1 + share) + share * abs(value))
                    if bound > inherited * (aim.absolute + aim.relative * abs(value)):
                        inherited = min(bound / (aim.absolute + aim.relative * abs(value)), 1.0)
                elif target != state:
                    component.targets[filled], component.weights[filled] = local, probability
                    inside, filled = inside + probability, filled + ONE
            reward, leak = csr.rewards[row], 1 - discount + discount * outside
            scale = 1 / (leak + discount * inside)
            if reward == -np.inf or scale == np.inf:
                rewards.paid[rows], rewards.doubts[rows], filled = -np.inf, 0.0, opening
                component.leaks[rows], rows = 0.0, rows + ONE
                continue
            for entry in range(opening, filled):
                component.weights[entry] *= discount * scale
            rewards.paid[rows] = (reward + discount * onward) * scale
            rewards.doubts[rows] = (
                share * abs(reward) + 2 * aim.reward_error + discount * doubt
            ) * scale
            component.leaks[rows], rows = leak * scale, rows + ONE
            if outside > 0:
                lowest = min(lowest, (reward + discount * onward) / leak)
            else:
                cost = min(cost, reward * scale)
        costs += cost
    component.state_starts[len(members)], component.row_starts[rows] = rows, filled
    if discount < 1:
        lowest = min(lowest, 0.0)
    return lowest + costs, inherited


@inlined()
def _pose_bounds(
    csr: Csr,
    members: Indices,
    aim: Aim,
    choices: Choices,
    component: Component,
    rewards: _Rewards,
    values: Floats,
    bonuses: Floats,
) -> tuple[float, float]:
    """Choose, and fill `excesses`. Each state's has a bonus, to leave room for their solver.

    Returns the largest residual and the largest rounding error, as shares of the aim.
    """
    residual, rounding = 0.0, 0.0
    for at in range(len(members)):
        here, opening = values[at], unsigned(component.state_starts[at])
        blur = discount_error(csr.discount, here) / (1 - csr.discount) if csr.discount < 1 else 0.0
        chosen, best, gained, erred, sized = opening, -np.inf, -np.inf, 0.0, 0.0
        for row in own_rows(component, at):
            gain, size = rewards.paid[row] - here, 0.0
            entries = own_entries(component, row)
            for entry in entries:
                step = component.weights[entry] * values[component.targets[entry]]
                gain, size = gain + step, size + abs(step)
            error = 2 * rounding_error(len(entries) + 4, size + abs(here))
            error += 2 * blur * component.leaks[row]
            rewards.excesses[row], best = gain + error + rewards.doubts[row], max(best, gain)
            if gain > gained + erred / 8:
                chosen, gained, erred, sized = unsigned(row), gain, error, size
        rewards.excesses[chosen] = abs(gained) + erred + rewards.doubts[chosen]
        choices[members[at]] = chosen - opening
        bonuses[at] = aim.absolute + aim.relative * max(sized, abs(here))
        if bonuses[at] > 0:
            residual = max(residual, max(best, -gained) / bonuses[at])
            rounding = max(rounding, (erred + 4 * UNDERFLOW) / bonuses[at])
    for at in range(len(members)):
        bonuses[at] *= residual + rounding
        for row in own_rows(component, at):
            rewards.excesses[row] += bonuses[at]
    return residual, rounding


@inlined()
def _settle_component(
    csr: Csr,
    members: Indices,
    aim: Aim,
    answer: Answer,
    component: Component,
    rewards: _Rewards,
    by_state: Floats,
    room: Room,
    start: float,
    inherited: float,
) -> bool:
    size = len(members)
    values, bounds, floors = by_state[0][:size], by_state[1][:size], by_state[2][:size]
    for at in range(size):
        values[at] = answer.values[members[at]] if aim.warm else start
    share, residual, rounding = aim.share / 128, 0.0, 0.0
    # Values and bounds take turns, in one call, which is then compiled only once.
    for turn in range(2 * _MOST_TIGHTENINGS):
        if turn % 2 == 0:
            for at in range(size):
                floors[at] = aim.absolute
            paid, unknown, stop = rewards.paid, values, Stop(floors, aim.relative, share, 1.0)
        else:
            residual, rounding = _pose_bounds(
                csr, members, aim, answer.choices, component, rewards, values, floors
            )
            for at in range(size):
                bounds[at] = inherited * (aim.absolute + aim.relative * abs(values[at]))
            paid, unknown, stop = rewards.excesses, bounds, Stop(floors, 0.0, 0.5, 0.0)
        if not converge(component, paid, unknown, stop, room):
            return False
        if turn % 2:
            used = 0.0
            for at in range(size):
                aimed = aim.absolute + aim.relative * abs(values[at])
                used = max(used, bounds[at] / aimed - inherited if aimed > 0 else 0.0)
            if not (used > aim.share and residual > rounding):
                break
            share = residual * aim.share / used / 2
    for at in range(size):
        answer.values[members[at]], answer.bounds[members[at]] = values[at], bounds[at]
    return True


@kernel()
def settle_components(
    first: int,
    stop: int,
    csr: Csr,
    order: Indices,
    spans: Ints,
    places: Indices,
    aim: Aim,
    answer: Answer,
) -> int:
    """Settle the states at these places in `order`, among which `spans` are the components.

    `places` is scratch, given as zeros. Returns how many spans are done, which is all unless the
    next one mixes too slowly.
    """
    states, rows, entries = 0, 0, 0
    for span in range(len(spans)):
        row_count, entry_count = 0, 0
        for place in range(spans[span, 0], spans[span, 1]):
            begin, end = rows_of(csr, order[place])
            row_count += signed(end - begin)
            entry_count += signed(csr.row_starts[end] - csr.row_starts[begin])
        states = max(states, spans[span, 1] - spans[span, 0])
        rows, entries = max(rows, row_count), max(entries, entry_count)
    kind = csr.row_starts.dtype
    by_row, by_state = np.empty((4, rows)), np.empty((2 * MEMORY + 4, states))
    starts = np.empty(states + 1, kind), np.empty(rows + 1, kind)
    component = Component(*starts, np.empty(entries, kind), np.empty(entries), by_row[3])
    rewards = _Rewards(by_row[0], by_row[1], by_row[2])
    small = np.empty((2 * MEMORY + 1, MEMORY)), np.empty((DENSE + 1, DENSE)), np.empty(states, kind)
    room = Room(by_state[3 : MEMORY + 4], by_state[MEMORY + 4 :], *small)
    for span in range(len(spans) + 1):
        last = spans[span, 0] if span < len(spans) else stop
        _settle_states(first, last, csr, order, aim, answer)
        if span < len(spans):
            opening, first = spans[span, 0], spans[span, 1]
            members = order[opening:first]
            start, inherited = _copy_in(
                csr, members, opening, places, aim, answer, component, rewards
            )
            if not _settle_component(
                csr, members, aim, answer, component, rewards, by_state, room, start, inherited
            ):
                return span
    return len(spans)
