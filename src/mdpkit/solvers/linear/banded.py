"""Elimination for chains, queues and stocks, whose steps are short."""

from collections.abc import Callable

import numpy as np

from ...kernels.arrays import Floats
from ...kernels.linear import banded
from ...kernels.linear.links import Links
from ..tuning import BAND_ENTRIES, BAND_ENTRIES_A_LINK, BAND_FEW_LINKS, BAND_OPERATIONS


def factor_if_banded(links: Links) -> Callable[[Floats], Floats] | None:
    (back, on), size = banded.measure_band(links), len(links.leaks)
    width = back + on + 1
    if (back + 1) * (on + 1) > BAND_OPERATIONS or size * width > BAND_ENTRIES:
        return None
    # On a map, a policy that only goes up has a band as wide as a row, and next to nothing in it.
    if size * width > BAND_ENTRIES_A_LINK * max(int(links.starts[-1]), 2 * size, BAND_FEW_LINKS):
        return None
    band, pivots = np.zeros((size, width)), np.empty(size)
    banded.factor_band(links, back, band, pivots)

    def solve(b: Floats) -> Floats:
        x = b.copy()
        banded.solve_band(back, band, pivots, x)
        return x

    return solve
