"""Elimination as in `elimination.py`, for sparse chains and for distributions in place of values.

A state's rank is its turn. Each strongly connected component is eliminated by itself.
"""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices, Ints, signed, unsigned
from ..jit import inlined, kernel
from .flows import links_of
from .links import Links

_LEAST_PIVOT = 1e-300
_NEGLIGIBLE = 1e-305  # arithmetic below this is slow, and has few digits


class Reduced(NamedTuple):
    """For each rank, its links with later ranks once the earlier ones are gone."""

    starts: Ints
    later: Indices
    weights: Floats  # for each link: the probability of taking it, and the weight of the way back
    pivots: Floats  # the weight of all steps that leave


@inlined()
def _place(reduced: Reduced, rank: int, other: int) -> int:
    low, high = reduced.starts[rank], reduced.starts[rank + 1]
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if signed(reduced.later[middle]) <= other else (low, middle)
    return signed(low)


@kernel()
def reduce_states(links: Links, components: Ints, ranks: Ints, reduced: Reduced) -> None:
    """Given zeros in `reduced.weights`. Steps to other components count as leaks."""
    count, (starts, later, weights, pivots) = len(ranks), reduced
    leaks = np.empty(count)
    for state in range(count):
        rank = ranks[state]
        leaks[rank] = links.leaks[state]
        for entry in links_of(links, state):
            other = ranks[links.columns[entry]]
            if components[links.columns[entry]] != components[state]:
                leaks[rank] += links.weights[entry]
            else:
                place = _place(reduced, min(rank, other), max(rank, other))
                weights[place, signed(other < rank)] += links.weights[entry]
    # Each finished rank waits in a list at the next rank that it is linked to.
    heads, nexts, cursors = np.full(count, -1), np.empty(count, np.int64), starts[:-1].copy()
    sums = np.zeros((count, 2))
    for rank in range(count):
        earlier = heads[rank]
        while earlier >= 0:
            at, end, following = cursors[earlier], starts[earlier + 1], nexts[earlier]
            here, back = weights[at, 0], weights[at, 1]
            leaks[rank] += back * leaks[earlier]
            if here > 0 or back > 0:
                for link in range(unsigned(at + 1), unsigned(end)):
                    to = later[link]
                    onward = sums[to, 0] + back * weights[link, 0]
                    inward = sums[to, 1] + here * weights[link, 1]
                    sums[to, 0], sums[to, 1] = onward, inward
            if at + 1 < end:
                cursors[earlier], nexts[earlier] = at + 1, heads[later[at + 1]]
                heads[later[at + 1]] = earlier
            earlier = following
        pivot = leaks[rank]
        for link in range(starts[rank], starts[rank + 1]):
            for way in range(2):
                total = weights[link, way] + sums[later[link], way]
                weights[link, way] = total if total > _NEGLIGIBLE else 0.0
                sums[later[link], way] = 0.0
            pivot += weights[link, 0]
        pivots[rank] = pivot = max(pivot, _LEAST_PIVOT)
        leaks[rank] /= pivot
        for link in range(starts[rank], starts[rank + 1]):
            weights[link, 0] /= pivot
        if starts[rank] < starts[rank + 1]:
            nexts[rank], heads[later[starts[rank]]] = heads[later[starts[rank]]], rank


@kernel()
def count_visits(
    links: Links, bounds: Ints, order: Ints, ranks: Ints, reduced: Reduced, visits: Floats
) -> None:
    """Turn what starts at each rank into its visits. No component may lead to an earlier one."""
    starts, later, weights, pivots = reduced
    for component in range(len(bounds) - 1):
        first, stop = bounds[component], bounds[component + 1]
        for rank in range(first, stop):
            for link in range(starts[rank], starts[rank + 1]):
                visits[later[link]] += visits[rank] * weights[link, 0]
        for rank in range(stop - 1, first - 1, -1):
            for link in range(starts[rank], starts[rank + 1]):
                visits[rank] += visits[later[link]] * weights[link, 1]
            visits[rank] /= pivots[rank]
            for entry in links_of(links, order[rank]):
                other = ranks[links.columns[entry]]
                if other >= stop:
                    visits[other] += visits[rank] * links.weights[entry]


@kernel()
def find_shares(bounds: Ints, reduced: Reduced, shares: Floats) -> None:
    """Each closed class's stationary distribution, by rank.

    Shares can span more than float64 does, so until the end each has a power of 2 of its own.
    """
    starts, later, weights, pivots = reduced
    powers = np.zeros(len(shares), np.int64)
    for component in range(len(bounds) - 1):
        first, stop = bounds[component], bounds[component + 1]
        shares[stop - 1], highest = 1.0, 0
        for rank in range(stop - 2, first - 1, -1):
            power, inflow = -(2**30), 0.0
            for link in range(starts[rank], starts[rank + 1]):
                if weights[link, 1] > 0:
                    power = max(power, powers[later[link]])
            for link in range(starts[rank], starts[rank + 1]):
                flow, gap = shares[later[link]] * weights[link, 1], powers[later[link]] - power
                inflow += flow if gap == 0 else math.ldexp(flow, int(gap))
            shares[rank], powers[rank] = inflow / pivots[rank], power
            if not 1e-3 < shares[rank] < 1e3:
                shares[rank], shift = math.frexp(shares[rank])
                powers[rank] += shift
            highest = max(highest, powers[rank])
        total = 0.0
        for rank in range(first, stop):
            shares[rank] = math.ldexp(shares[rank], int(max(powers[rank] - highest, -2000)))
            total += shares[rank]
        for rank in range(first, stop):
            shares[rank] /= total
