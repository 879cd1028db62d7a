"""Solve a model component by component, and guess each state's error bound on the way.

Nothing here is trusted: `sparse.bounds` checks the result.
"""

import numpy as np

from ..arrays import Floats, Indices, Ints, signed, unsigned
from ..jit import inlined, kernel
from ..rounding import TIE, UNDERFLOW, discount_error, rounding_error
from ..sparse.rows import ONE, Csr, entries_of, rows_of
from .one_component import Aim, Answer, Scratch, copy_in, prefetch_states, settle_component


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
        advantage, size = (
            reward - decay + discount * drift,
            abs(reward) + abs(decay) + discount * spread,
        )
        doubt = share * size + 1.5 * blur + discount * carried * (1 + share)
        doubt += 2 * UNDERFLOW if (doubt > 0) | (here != 0) else 0.0
        scale = (1 + 2 * share) / (1 - discount + discount * leaving)
        above = max(above, (doubt + advantage) * scale)
        wins = (advantage - share * size) * scale > to_beat
        below, chosen = ((doubt - advantage) * scale, unsigned(row)) if wins else (below, chosen)
        to_beat = (advantage + share * size) * scale + TIE * abs(here) if wins else to_beat
    answer.bounds[state], answer.choices[state] = max(above, below), chosen - begin


@inlined()
def _settle_states(
    first: int, stop: int, csr: Csr, order: Indices, aim: Aim, answer: Answer
) -> None:
    for place in range(first, stop):
        prefetch_states(csr, order, place, stop)
        state = order[unsigned(place)]
        if csr.state_starts[state] < csr.state_starts[state + ONE]:
            if aim.solving:
                answer.values[state] = _back_up_alone(csr, state, answer.values)
            _bound_alone(csr, state, aim, answer)


@kernel()
def measure_components(csr: Csr, order: Indices, spans: Ints) -> tuple[int, int]:
    """The most rows, and the most entries, that any one has."""
    most_rows, most_entries = 0, 0
    for span in range(len(spans)):
        rows, entries = 0, 0
        for place in range(spans[span, 0], spans[span, 1]):
            begin, end = rows_of(csr, order[place])
            rows += signed(end - begin)
            entries += signed(csr.row_starts[end] - csr.row_starts[begin])
        most_rows, most_entries = max(most_rows, rows), max(most_entries, entries)
    return most_rows, most_entries


@kernel()
def settle_states(
    first: int, stop: int, csr: Csr, order: Indices, aim: Aim, answer: Answer
) -> None:
    """Settle the states at these places in `order`, which are in no loop."""
    _settle_states(first, stop, csr, order, aim, answer)


@kernel()
def settle_components(
    first: int,
    stop: int,
    csr: Csr,
    order: Indices,
    spans: Ints,
    aim: Aim,
    answer: Answer,
    scratch: Scratch,
) -> int:
    """The same, where `spans` are components among those places.

    Returns how many spans are done, which is all unless the next one mixes too slowly.
    """
    for span in range(len(spans) + 1):
        last = spans[span, 0] if span < len(spans) else stop
        _settle_states(first, last, csr, order, aim, answer)
        if span < len(spans):
            first = spans[span, 1]
            members = order[last:first]
            start, inherited = copy_in(csr, members, last, aim, answer, scratch)
            if not settle_component(csr, members, aim, answer, scratch, start, inherited):
                return span
    return len(spans)
