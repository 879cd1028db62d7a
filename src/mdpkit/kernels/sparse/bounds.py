"""Check a bound for each state. `docs/bound.md` says why this proves it."""

import numpy as np

from ..arrays import Choices, Floats, unsigned
from ..jit import inlined, kernel
from ..rounding import UNDERFLOW, discount_error, rounding_error
from .rows import Csr, entries_of, rows_of


@inlined()
def _row_passes(
    csr: Csr, row: int, state: int, chosen: bool, values: Floats, bounds: Floats, blur: float
) -> bool:
    """Whether the row raises no `values + bounds` and, if chosen, lowers no `values - bounds`."""
    here, bound, discount = values[state], bounds[state], csr.discount
    drift, widening, spread, moves = 0.0, 0.0, 0.0, False
    entries = entries_of(csr, row)
    for entry in entries:
        probability, target = csr.probabilities[entry], csr.targets[entry]
        step, wider = values[target] - here, bounds[target] - bound
        drift += probability * step
        widening += probability * wider
        gap = abs(step) + abs(wider)
        spread += probability * gap
        moves |= (probability > 0) & (gap > 0)
    reward, size = csr.rewards[row], abs(here) + bound
    magnitude = abs(reward) + (1 - discount) * size + discount * spread
    error = rounding_error(len(entries) + 2, magnitude) + discount_error(discount, size) + blur
    if (moves & (discount > 0)) | ((size > 0) & (discount < 1)):
        error += UNDERFLOW
    advantage = reward - (1 - discount) * here + discount * drift
    room = (1 - discount) * bound - discount * widening
    return bool((abs(advantage) if chosen else advantage) + error <= room)


@kernel()
def check_bounds(
    first: int, stop: int, csr: Csr, values: Floats, bounds: Floats, choices: Choices, blur: float
) -> bool:
    """Whether these states pass, given rewards that may be `blur` off. NaN never passes."""
    passed = True
    for state in range(unsigned(first), unsigned(stop)):
        begin, end = rows_of(csr, state)
        passed &= 0 <= bounds[state] < np.inf
        if begin == end:
            passed &= values[state] == csr.terminal_values[state]
            continue
        chosen, available = begin + unsigned(max(choices[state], 0)), False
        for row in range(begin, end):
            if csr.rewards[row] > -np.inf:
                available |= row == chosen
                passed &= _row_passes(csr, row, state, row == chosen, values, bounds, blur)
        passed &= available & (choices[state] >= 0)
    return passed
