"""A quick greedy step that proves nothing, for the rounds that are not expected to be the last."""

import numpy as np

from ..arrays import Choices, Floats, signed, unsigned
from ..jit import kernel
from .rows import ONE, Csr, prefetch_stream, rows_of


@kernel()
def choose_greedily(
    first: int,
    stop: int,
    csr: Csr,
    values: Floats,
    most_onward: float,
    out: Floats,
    choices: Choices,
) -> tuple[float, float]:
    """Fill `out` and `choices`, and return the least and the greatest change.

    A row is passed over if its reward plus `most_onward` is under the state's value, unless it
    is the one in `choices` already.
    """
    least, most = np.inf, -np.inf
    for state in range(unsigned(first), unsigned(stop)):
        (begin, end), here = rows_of(csr, state), values[state]
        best, choice, kept = -np.inf if begin < end else here, -1, choices[state]
        for row in range(begin, end):
            if csr.rewards[row] + most_onward >= here or signed(row - begin) == kept:
                prefetch_stream(csr, row)
                entry = csr.row_starts[row] + unsigned(0)
                last = csr.row_starts[row + ONE]
                drift = 0.0
                while entry < last:
                    drift += csr.probabilities[entry] * (values[csr.targets[entry]] - here)
                    entry += ONE
                worth = csr.rewards[row] + csr.discount * (here + drift)
                choice = signed(row - begin) if worth > best else choice
                best = worth if worth > best else best
        out[state], choices[state] = best, choice if choice >= 0 else kept
        least, most = min(least, best - here), max(most, best - here)
    return least, most
