"""Solve one policy's linear equations in time that does not depend on how slowly it mixes.

This is aggregation multigrid with K-cycles (Notay, 2010): states are merged in groups of about
four, level after level, and each level corrects the errors that sweeps remove slowly.
"""

from collections.abc import Callable, Iterator

import numpy as np

from ...kernels.arrays import Floats, Ints, frozen, index_type
from ...kernels.linear import multigrid as kernels
from ...kernels.linear.multigrid import Links
from ...kernels.sparse.rows import Csr
from ..tuning import COARSE_STEP_PROGRESS, COARSEST_STATES, KRYLOV_RESTART, LOCAL_LINKS

Cycle = Callable[[Floats, Floats, Floats], None]


def chain_links(chain: Csr) -> Links:
    """The equations of rows that leave no state a choice."""
    links = _blank(len(chain.state_starts) - 1, len(chain.targets))
    kernels.link_policy(chain, frozen(np.diff(chain.state_starts).astype(np.int32) - 1), links)
    return links


class Level:
    """Equations, and the coarser levels below them. With none, a cycle is two plain sweeps."""

    def __init__(self, links: Links, *, deep: bool) -> None:
        self.links = links
        self._size = len(links.leaks)
        self._groups: Ints = np.empty(0, np.int64)
        self._below: Level | None = None
        self._inverse: Floats | None = None
        if self._size <= COARSEST_STATES:
            self._inverse = np.zeros((self._size, self._size))
            kernels.invert(links, self._inverse)
        elif deep:
            pairs, halved = _merge_pairs(links)
            fours, quartered = _merge_pairs(halved)
            self._groups = np.append(fours, -1)[pairs]
            self._below = Level(quartered, deep=True)

    @property
    def is_local(self) -> bool:
        """Whether merging neighbours leaves few links, as it does not in a random graph."""
        if self._below is None:
            return self._inverse is not None
        return (
            bool(self._below.links.starts[-1] <= LOCAL_LINKS * self._below._size)
            and self._below.is_local
        )

    def cycle(self, b: Floats, x: Floats, image: Floats) -> None:
        """Put a rough solution in `x`, and its left-hand sides in `image`."""
        x[:] = 0
        coarse = np.zeros(self._below._size if self._below else 0)
        kernels.smooth_down(self.links, self._groups, b, x, coarse)
        if self._below:
            # Two steps a level are affordable only while the levels shrink fast enough.
            twice = self._below.links.starts[-1] * 2.2 < self.links.starts[-1]
            coarse = self._below._estimate(coarse, twice)
        kernels.smooth_up(self.links, self._groups, b, x, coarse, image)

    def _estimate(self, b: Floats, twice: bool) -> Floats:
        if self._inverse is not None:
            solved: Floats = b @ self._inverse
            return solved
        x = np.zeros(self._size)
        steps = krylov_steps(self.cycle, b, x, memory=2)
        if next(steps) > COARSE_STEP_PROGRESS * norm(b) and twice:
            next(steps)
        return x


def krylov_steps(
    cycle: Cycle, b: Floats, x: Floats, memory: int = KRYLOV_RESTART
) -> Iterator[float]:
    """Improve `x`, which starts at 0, step by step. Yields the norm of what is left of `b`."""
    left = b.copy()
    directions, images = np.empty((2, memory, len(b)))
    while True:
        for newest in range(memory):
            cycle(left, directions[newest], images[newest])
            yield kernels.descend(directions, images, newest, x, left) ** 0.5


def norm(vector: Floats) -> float:
    # Not np.linalg.norm, whose BLAS threads would go on spinning and slow our own.
    return float(np.einsum("i,i", vector, vector) ** 0.5)


def _merge_pairs(links: Links) -> tuple[Ints, Links]:
    size = len(links.leaks)
    # Long groups correct poorly, but where all states lead to a few, nothing else shrinks them.
    for largest in (3, size):
        groups = np.full(size, -1)
        if (count := kernels.pair_up(links, largest, groups)) <= 0.75 * size:
            break
    coarse = _blank(count, int(links.starts[-1]))
    kernels.coarsen(links, groups, coarse)
    return groups, coarse


def _blank(size: int, room: int) -> Links:
    kind = index_type(max(size, room))
    return Links(
        np.zeros(size + 1, kind),
        np.empty(room, kind),
        np.empty(room),
        np.empty(size),
        np.empty(size),
    )
