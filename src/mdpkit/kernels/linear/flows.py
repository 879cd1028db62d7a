"""Move probability forwards along a chain, where values move backwards."""

import numpy as np

from ..arrays import Floats, Ints, Mask, signed, unsigned
from ..jit import inlined, kernel
from ..sparse.rows import ONE, Csr, entries_of
from .links import Links


@inlined()
def links_of(links: Links, state: int) -> range:
    return range(links.starts[unsigned(state)], links.starts[unsigned(state) + ONE])


@kernel()
def mark_reachable(chain: Csr, reached: Mask) -> None:
    """Add every state that the marked ones can lead to."""
    stack, height = np.empty(len(reached), np.int64), 0
    for state in range(len(reached)):
        if reached[state]:
            stack[height] = state
            height += 1
    while height:
        height -= 1
        state = stack[height]
        for row in range(chain.state_starts[state], chain.state_starts[state + 1]):
            for entry in entries_of(chain, row):
                target = chain.targets[entry]
                if chain.probabilities[entry] > 0 and not reached[target]:
                    reached[target], stack[height] = True, target
                    height += 1


@kernel()
def link_states(chain: Csr, states: Ints, ranks: Ints, discount: float, links: Links) -> None:
    """The steps among `states`, numbered by `ranks`. A step to a state of rank -1 leaks."""
    filled = 0
    for rank in range(len(states)):
        state, leak, total = states[rank], 1 - discount, 0.0
        for entry in entries_of(chain, chain.state_starts[state]):
            other, weight = ranks[chain.targets[entry]], discount * chain.probabilities[entry]
            if other < 0:
                leak += weight
            elif other != rank and weight > 0:
                links.columns[filled], links.weights[filled] = other, weight
                total += weight
                filled += 1
        links.starts[rank + 1], links.leaks[rank] = filled, leak
        links.scales[rank] = 1 / (leak + total)


@kernel()
def push(
    links: Links, stride: int, least: float, budget: int, waiting: Floats, visits: Floats
) -> int:
    """Pass on what is `waiting` wherever it is over `least`, within a band of states that goes once
    from the first to the last. Returns how many times a state was looked at."""
    count, rear, front, looks = len(waiting), 0, 0, 0
    while rear < count and looks < budget:
        front = min(front + stride, count)
        for state in range(unsigned(rear), unsigned(front)):
            if waiting[state] > least:
                stays = waiting[state] * links.scales[state]
                waiting[state] = 0.0
                visits[state] += stays
                for entry in links_of(links, state):
                    waiting[links.columns[entry]] += stays * links.weights[entry]
        looks += front - rear
        while rear < front and waiting[rear] <= least:
            rear += 1
    return looks


@kernel()
def balance(links: Links, least: float, shares: Floats) -> None:
    """A Gauss-Seidel sweep each way, towards shares at which each state's flows in and out agree.

    It is damped, since a plain sweep can go round a cycle for ever. Nothing is subtracted.
    """
    count = len(shares)
    inflows = np.zeros(count)
    for backwards in (False, True):
        inflows[:] = 0.0
        for state in range(count):
            for entry in links_of(links, state):
                if (signed(links.columns[entry]) > state) == backwards:
                    inflows[links.columns[entry]] += shares[state] * links.weights[entry]
        for step in range(count):
            state = count - 1 - step if backwards else step
            share = 0.1 * shares[state] + 0.9 * inflows[state] * links.scales[state]
            shares[state] = share = max(share, least)
            for entry in links_of(links, state):
                inflows[links.columns[entry]] += share * links.weights[entry]


@kernel()
def add_inflow(csr: Csr, weights: Floats, inflow: Floats) -> None:
    """Share each row's weight among its targets."""
    for row in range(len(weights)):
        if weights[row] != 0:
            for entry in entries_of(csr, row):
                inflow[csr.targets[entry]] += weights[row] * csr.probabilities[entry]
