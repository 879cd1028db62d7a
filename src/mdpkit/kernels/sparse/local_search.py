"""Look for a better action near the present one, without reading all the others."""

import numpy as np

from ..arrays import Choices, Floats, signed
from ..jit import inlined, kernel
from .rows import Csr, advantage_of, prefetch_rows


@inlined()
def _advantage_at(csr: Csr, state: int, choice: int, values: Floats) -> float:
    row = csr.state_starts[state] + choice
    if choice < 0 or row >= csr.state_starts[state + 1]:
        return -np.inf
    return advantage_of(csr, row, values, values[state])[0]


@kernel()
def search_near_choices(first: int, stop: int, csr: Csr, values: Floats, choices: Choices) -> int:
    """Search each state's rows from its choice, in strides that double on success and halve on
    failure. Returns how many choices changed."""
    changed = 0
    for state in range(first, stop):
        if state + 2 < stop and choices[state + 2] > 0:
            row = csr.state_starts[state + 2] + choices[state + 2]
            prefetch_rows(csr, row - 1, min(row + 2, len(csr.rewards)))
        choice, stride = signed(choices[state]), 1
        best = _advantage_at(csr, state, choice, values)
        while stride and choice >= 0:
            advantage = _advantage_at(csr, state, choice + stride, values)
            if not advantage > best:
                stride = -stride
                advantage = _advantage_at(csr, state, choice + stride, values)
            if advantage > best:
                best, choice, stride = advantage, choice + stride, 2 * stride
            else:
                stride = int(stride / 2)
        changed += choice != choices[state]
        choices[state] = choice
    return changed
