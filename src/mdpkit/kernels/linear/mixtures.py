"""The linear equations of a random policy."""

import numpy as np

from ..arrays import Floats, Ints, signed
from ..jit import kernel
from ..soft import SoftMaxima, excess_of, soften
from ..sparse.rows import Csr, advantage_of, entries_of, rows_of
from .elimination import factor, substitute
from .links import Links


@kernel()
def link_mixture(csr: Csr, shares: Floats, least: float, places: Ints, links: Links) -> None:
    """As `link_policy`, with one link to each next state. `places` must start below 0.

    A pair whose share is under `least` counts as staying put.
    """
    filled = 0
    for state in range(len(places)):
        begin, end = rows_of(csr, state)
        first, leak, total = filled, 1 - csr.discount if begin < end else 1.0, 0.0
        for row in range(begin, end):
            if shares[row] < least:
                continue
            for entry in entries_of(csr, row):
                target = signed(csr.targets[entry])
                weight = csr.discount * shares[row] * csr.probabilities[entry]
                if csr.state_starts[target] == csr.state_starts[target + 1]:
                    leak += weight
                elif target != state and weight > 0:
                    if places[target] < first:
                        places[target] = filled
                        links.columns[filled], links.weights[filled] = target, 0.0
                        filled += 1
                    links.weights[places[target]] += weight
                    total += weight
        links.starts[state + 1], links.leaks[state] = filled, leak
        links.scales[state] = 1 / (leak + total)


@kernel()
def solve_small_softly(
    csr: Csr, temperature: float, rounds: int, values: Floats, out: SoftMaxima
) -> int:
    """Take Newton steps on `values` until only rounding is left, and return how many.

    All this is one kernel, because on a small model a call from Python takes longer than a step.
    """
    count = len(values)
    advantages, errors = np.empty(len(csr.rewards)), np.empty(len(csr.rewards))
    weights, leaks, changes = np.empty((count, count)), np.empty(count), np.empty(count)
    for taken in range(rounds):
        settled = True
        for state in range(count):
            begin, end = rows_of(csr, state)
            leaks[state], changes[state] = 1.0, 0.0
            for other in range(count):
                weights[state, other] = 0.0
            if begin == end:
                continue
            for row in range(begin, end):
                advantages[row], errors[row] = advantage_of(csr, row, values, values[state])
            soften(state, csr.state_starts, advantages, errors, temperature, out)
            settled &= not excess_of(state, values, out) > 0
            leaks[state], changes[state] = 1 - csr.discount, out.maxima[state]
            for row in range(begin, end):
                # Products of tiny weights would be subnormal numbers, which are slow.
                share = csr.discount * out.probabilities[row] * (out.probabilities[row] > 1e-30)
                for entry in entries_of(csr, row):
                    weights[state, csr.targets[entry]] += share * csr.probabilities[entry]
        if settled:
            return taken
        factor(weights, leaks)
        substitute(weights, leaks, changes)
        for state in range(count):
            values[state] += changes[state]
    return rounds
