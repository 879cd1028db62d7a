"""Anderson's (1965) acceleration of a fixed-point iteration."""

import numpy as np

from ...kernels.arrays import Floats, frozen
from ...kernels.linear.anderson import mix


class Mixer:
    """Holds the last `memory` steps. The best mean of their results cancels the slow modes."""

    def __init__(self, size: int, memory: int) -> None:
        self._images, self._changes = np.empty((2, memory, size))
        self._products, self._count = np.empty((memory, memory)), 0

    def mixed(self, before: Floats, image: Floats, *, centred: bool = False) -> Floats:
        """Where to go on from, after a step from `before` to `image`. If `centred`, a change that
        all states have in common does not count."""
        slot, self._count = self._count % len(self._images), self._count + 1
        self._images[slot] = image
        kept = self._images[: self._count], self._changes[: self._count]
        return mix(slot, centred, frozen(before.view()), *kept, self._products)
