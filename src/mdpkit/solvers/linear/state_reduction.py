"""A chain's distributions by sparse elimination (Grassmann, Taksar and Heyman, 1985).

Nothing is subtracted, so even a tiny share keeps its digits, however slowly the chain mixes.
"""

from functools import cached_property
from math import inf

import numpy as np

from ...kernels.arrays import Floats, Ints, index_type, starts_of
from ...kernels.linear import ordering
from ...kernels.linear import state_reduction as kernels
from ...kernels.linear.links import Links
from ..tuning import REDUCTION_LINKS


class StateReduction:
    """`components` numbers each state's strong component, so that none leads to a lower one."""

    def __init__(self, links: Links, components: Ints) -> None:
        self._links, self._components, size = links, components, len(components)
        room = np.empty(2 * int(links.starts[-1]), index_type(size))
        self._graph = ordering.Neighbours(np.zeros(size + 2, np.int64), room)
        ordering.list_neighbours(links, components, self._graph)
        sizes = np.bincount(components)
        self._bounds = starts_of(sizes[sizes > 0])
        self._order = np.argsort(components, kind="stable")
        ordering.dissect(self._graph, self._bounds, self._order)
        self._ranks = np.empty(size, np.int64)
        self._ranks[self._order] = np.arange(size)

    def fits(self, updates: float) -> bool:
        """Whether it takes at most so many updates, and not too much memory. Ask this first."""
        self._counts = np.zeros(len(self._order), np.int64)
        needed = self._trace(updates, self._counts, self._graph.states[:0])
        return needed <= updates and int(self._counts.sum()) <= REDUCTION_LINKS

    def visits(self, start: Floats) -> Floats:
        """Where every component leaks."""
        visits = start[self._order]
        inputs = (self._links, self._bounds, self._order, self._ranks, self._reduced)
        kernels.count_visits(*inputs, visits)
        return visits[self._ranks]

    def shares(self) -> Floats:
        """Where none does: each component's stationary distribution."""
        shares = np.empty(len(self._order))
        kernels.find_shares(self._bounds, self._reduced, shares)
        return shares[self._ranks]

    @cached_property
    def _reduced(self) -> kernels.Reduced:
        starts = starts_of(self._counts)
        later = np.empty(starts[-1], self._graph.states.dtype)
        self._trace(inf, starts[:-1].copy(), later)
        weights, pivots = np.zeros((len(later), 2)), np.empty(len(self._order))
        reduced = kernels.Reduced(starts, later, weights, pivots)
        kernels.reduce_states(self._links, self._components, self._ranks, reduced)
        return reduced

    def _trace(self, budget: float, ends: Ints, later: Ints) -> float:
        inputs = (self._graph, self._order, self._ranks, float(budget))
        return ordering.trace_fill(*inputs, ends, later)
