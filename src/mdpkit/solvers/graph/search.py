"""Questions about what can lead where, whatever the probabilities."""

from functools import cached_property

import numpy as np

from ...kernels.arrays import Choices, Ints, Mask, frozen, index_type
from ...kernels.graph import search as kernels
from ...kernels.sparse.rows import Csr


class Graph:
    """Each method takes a mask of the rows that may be used."""

    def __init__(self, csr: Csr) -> None:
        self._csr = csr
        self._size = len(csr.state_starts) - 1

    @cached_property
    def _into(self) -> kernels.Predecessors:
        starts, pairs = np.zeros(self._size + 2, np.int64), len(self._csr.rewards)
        kind = index_type(max(pairs, self._size))
        rows, owners = np.empty(len(self._csr.targets), kind), np.empty(pairs, kind)
        kernels.list_predecessors(self._csr, starts, rows, owners)
        return kernels.Predecessors(starts, rows, owners)

    def owning(self, rows: Mask) -> Mask:
        """The states that own one of these rows."""
        states = np.zeros(self._size, bool)
        states[self._into.owners[rows]] = True
        return states

    def steps_to(self, goals: Mask, usable: Mask) -> Ints:
        """The fewest steps in which each state can reach a goal, or -1."""
        steps, queue = np.empty((2, self._size), np.int64)
        kernels.walk_back(self._into, frozen(usable), frozen(goals), steps, queue)
        return steps

    def route(self, goals: Mask, usable: Mask, choices: Choices) -> None:
        """Change `choices` so that every other state that can reach a goal heads for one."""
        kernels.head_for_goals(self._csr, frozen(usable), self.steps_to(goals, usable), choices)

    def components(self, usable: Mask) -> Ints:
        """Strongly connected components, numbered so that none leads to a higher one."""
        components = np.empty(self._size, np.int64)
        kernels.strong_components(self._csr, frozen(usable), components)
        return components

    def end_components(self, usable: Mask) -> tuple[Ints, Mask]:
        """The largest sets of states in which a policy can stay and roam for ever.

        Returns each state's set, or -1, and the rows that stay inside their set.
        """
        inside, nowhere = usable.copy(), frozen(np.zeros(self._size, bool))
        while inside.any():
            kernels.shun_dead_ends(self._csr, self._into, nowhere, inside)
            components = self.components(inside)
            if not kernels.keep_rows_within(self._csr, components, inside):
                return np.where(self.owning(inside), components, -1), inside
        return np.full(self._size, -1), inside

    def surely_reaching(self, goals: Mask, usable: Mask) -> tuple[Mask, Mask]:
        """The states from which some policy reaches a goal for certain, and their safe rows."""
        safe, candidates = usable.copy(), np.ones(self._size, bool)
        while not np.array_equal(reaching := self.steps_to(goals, safe) >= 0, candidates):
            candidates = reaching
            safe &= reaching[self._into.owners]
            kernels.shun_dead_ends(self._csr, self._into, frozen(goals), safe)
        return candidates, safe
