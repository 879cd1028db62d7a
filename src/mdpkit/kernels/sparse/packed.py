"""Sweeps of one policy whose rows are copied side by side, all padded to one width."""

from typing import NamedTuple

import numpy as np

from ..arrays import Choices, Floats, Indices, unsigned
from ..jit import kernel
from ..machine import prefetch
from .rows import AHEAD, ONE, Csr, entries_of, prefetch_rows

# Past so many states the values outgrow the L2 cache, and scattered ones are asked for early.
_CACHED_VALUES, _ENTRIES_AHEAD = 250_000, unsigned(48)


class Packed(NamedTuple):
    width: int
    discount: float
    choices: Choices  # whose rows are here now
    targets: Indices
    probabilities: Floats
    rewards: Floats  # NaN at terminal states


@kernel()
def repack(first: int, stop: int, csr: Csr, choices: Choices, packed: Packed) -> None:
    """Copy the rows of the states whose choice has changed."""
    for state in range(first, stop):
        later = min(state + AHEAD, stop - 1)
        if choices[later] != packed.choices[later] and choices[later] >= 0:
            row = csr.state_starts[later] + choices[later]
            prefetch_rows(csr, row, row + 1)
        if choices[state] != packed.choices[state]:
            packed.choices[state], packed.rewards[state] = choices[state], np.nan
            filled, end = unsigned(state * packed.width), unsigned((state + 1) * packed.width)
            if choices[state] >= 0:
                row = csr.state_starts[state] + choices[state]
                packed.rewards[state] = csr.rewards[row]
                for entry in entries_of(csr, row):
                    packed.targets[filled], packed.probabilities[filled] = (
                        csr.targets[entry],
                        csr.probabilities[entry],
                    )
                    filled += ONE
            for entry in range(filled, end):
                packed.targets[entry], packed.probabilities[entry] = 0, 0.0


@kernel()
def follow_packed(
    first: int, stop: int, packed: Packed, values: Floats, out: Floats
) -> tuple[float, float]:
    """As `rows.follow`."""
    least, most, width = np.inf, -np.inf, unsigned(packed.width)
    uncached, last = len(values) > _CACHED_VALUES, unsigned(max(len(packed.targets) - 1, 0))
    for state in range(unsigned(first), unsigned(stop)):
        here, drift, entry = values[state], 0.0, state * width
        end = entry + width
        while entry < end:
            if uncached:
                prefetch(values, packed.targets[min(entry + _ENTRIES_AHEAD, last)])
            drift += packed.probabilities[entry] * (values[packed.targets[entry]] - here)
            entry += ONE
        advantage = packed.rewards[state] - (1 - packed.discount) * here + packed.discount * drift
        advantage = advantage if packed.rewards[state] == packed.rewards[state] else 0.0
        out[state] = here + advantage
        least, most = (
            least if least < advantage else advantage,
            most if most > advantage else advantage,
        )
    return least, most
