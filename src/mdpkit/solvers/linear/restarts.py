"""Where a chain that mixes fast spends its time, from products with its transpose alone."""

from collections.abc import Callable
from itertools import count
from math import inf

import numpy as np

from ...kernels.arrays import Floats
from ..tuning import RESTART_CHANGE, RESTART_PROGRESS, RESTART_STEPS


def shares_with_restarts(
    onward: Callable[[Floats], Floats], start: Floats, sizes: Floats
) -> Floats | None:
    """The stationary distribution, if all that `onward` loses goes back to `start`. It is in
    proportion to the expected visits. None if steps are slow to settle.

    The mean of each row of `sizes` must settle too, so that a rare event is right to its own size.
    """
    shares, reviewed = start, inf
    for step in count(1):
        before, shares = shares, onward(shares)
        shares += max(1 - shares.sum(), 0) * start
        changes = np.abs(shares - before)
        if (change := float(changes.sum())) <= RESTART_CHANGE:
            moved, means = (np.einsum("ij,j", sizes, each) for each in (changes, shares))
            if (moved <= 10 * RESTART_CHANGE * means).all():
                return shares
        if step % RESTART_STEPS == 0:
            if not change < RESTART_PROGRESS * reviewed:
                break
            reviewed = change
    return None
