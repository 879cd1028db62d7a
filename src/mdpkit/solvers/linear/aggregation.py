"""The stationary distribution of a chain that is too large to eliminate.

This is multilevel aggregation (Horton and Leutenegger, 1994). States with strong flows between them
are merged, level after level, so weak links between large groups are balanced as fast as any.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from math import inf

import numpy as np

from ...kernels.arrays import Floats, Ints
from ...kernels.linear.flows import balance
from ...kernels.linear.links import Links, blank_links
from ...kernels.linear.multigrid import coarsen
from ..tuning import (
    ANDERSON_MEMORY,
    COARSEST_STATES,
    DISTRIBUTION_CHANGE,
    DISTRIBUTION_DISAGREEMENT,
    REGROUPING_GROWTH,
    SETTLED_GROWTH,
    SWEEP_PROGRESS,
)
from .anderson import Mixer
from .dissection import Dissection, Elimination
from .multigrid import merge_pairs

_LEAST_SHARE = 1e-200  # keeps every flow positive


def shares_by_sweeps(links: Links) -> Floats | None:
    """For one closed class that mixes fast, or else None.

    Sweeps seem to settle where weak links hide an error, so two starts must come to agree.
    """
    both, gap = _starts(len(links.leaks)), inf
    while True:
        for shares in both:
            balance(links, _LEAST_SHARE, shares)
            shares /= shares.sum()
        before, gap = gap, float(np.abs(both[0] - both[1]).sum())
        if gap <= DISTRIBUTION_CHANGE:
            return both[0]  # type: ignore[no-any-return]
        if not gap < SWEEP_PROGRESS * before:
            return None


def shares_by_aggregation(links: Links, cycles: int) -> Floats | None:
    """For one closed class. None unless so many cycles take two starts to the same place."""
    first, second = _starts(len(links.leaks))
    one = _cycled(links, first, cycles)
    other = None if one is None else _cycled(links, second, cycles)
    if one is None or other is None or np.abs(one - other).sum() > DISTRIBUTION_DISAGREEMENT:
        return None
    return one


def _starts(size: int) -> Floats:
    both = np.stack([np.ones(size), np.random.default_rng(0).random(size) ** 50 + _LEAST_SHARE])
    return both / both.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]


def _cycled(links: Links, shares: Floats, cycles: int) -> Floats | None:
    # A share that is tiny but still growing may be that of a group that has yet to fill.
    def grows(before: Floats, after: Floats, rate: float) -> bool:
        return bool((after > (1 + rate) * before + _LEAST_SHARE**0.5).any())

    while cycles := cycles - 1:
        top = _Level()
        before, shares = shares, top.cycle(links, shares)
        if not grows(before, shares, REGROUPING_GROWTH):
            break
    for before, after in islice(accelerated(lambda x: top.cycle(links, x), shares, True), cycles):
        if has_settled(before, after) and not grows(before, after, SETTLED_GROWTH):
            return after
    return None


def has_settled(before: Floats, after: Floats) -> bool:
    return bool(np.abs(after - before).sum() <= DISTRIBUTION_CHANGE)


def accelerated(
    step: Callable[[Floats], Floats], shares: Floats, keep_positive: bool
) -> Iterator[tuple[Floats, Floats]]:
    """Distributions on the way to a fixed point, each with its image."""
    mixer = Mixer(len(shares), ANDERSON_MEMORY)
    while True:
        image = step(shares)
        yield shares, image
        shares = mixer.mixed(shares, image)
        if keep_positive:
            shares = np.clip(shares, image / 2, 2 * image)
            shares /= shares.sum()


class _Level:
    """It keeps the groups that its first cycle finds, so that later cycles can be extrapolated."""

    def __init__(self) -> None:
        self._below: _Level | None = None
        self._groups: Ints = np.empty(0, np.int64)

    def cycle(self, links: Links, shares: Floats) -> Floats:
        size = len(shares)
        if size <= COARSEST_STATES:
            elimination = Elimination(links, Dissection(links, inf))
            return np.maximum(elimination.shares(np.zeros(size, np.int64)), _LEAST_SHARE)
        shares = shares.copy()
        balance(links, _LEAST_SHARE, shares)
        count = int(links.starts[-1])
        lengths = np.diff(links.starts).astype(np.int64)
        flows = links._replace(weights=links.weights[:count] * shares.repeat(lengths) + 1e-300)
        if self._below is None:
            self._below, self._groups = _Level(), _groups_of(flows)
        totals = np.asarray(np.bincount(self._groups, shares), float)
        coarse = blank_links(len(totals), count)
        coarsen(flows, self._groups, coarse)
        coarse_count = int(coarse.starts[-1])
        coarse.weights[:coarse_count] /= totals.repeat(np.diff(coarse.starts).astype(np.int64))
        coarse.scales[:] *= totals
        better = self._below.cycle(coarse, totals)
        if 2.2 * coarse_count < count and len(totals) > COARSEST_STATES:
            better = self._below.cycle(coarse, better)
        shares *= (better / totals)[self._groups]
        balance(links, _LEAST_SHARE, shares)
        return shares / shares.sum()  # type: ignore[no-any-return]


def _groups_of(flows: Links) -> Ints:
    """Groups of about four, between which the flows both ways are strong."""
    from scipy.sparse import csr_array

    size, count = len(flows.leaks), int(flows.starts[-1])
    arrays = flows.weights[:count], flows.columns[:count].astype(int), flows.starts.astype(int)
    matrix = csr_array(arrays, (size, size))
    matrix = (matrix + matrix.T).tocsr()
    both = blank_links(size, matrix.nnz)
    both.starts[:], both.columns[:], both.weights[:] = matrix.indptr, matrix.indices, matrix.data
    both.leaks[:] = 0.0
    pairs, halved = merge_pairs(both)
    return merge_pairs(halved)[0][pairs] if len(halved.leaks) > COARSEST_STATES else pairs
