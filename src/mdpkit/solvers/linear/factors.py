"""Direct solvers for one policy's equations. Each gives a function from one side to the other."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...kernels.arrays import Floats
from ...kernels.linear import banded
from ...kernels.linear.multigrid import Links
from ...kernels.threads import Confined
from ..tuning import BAND_ENTRIES, BAND_OPERATIONS

Solver = Callable[[Floats], Floats]


def factor_if_banded(links: Links) -> Solver | None:
    """For chains, queues and stocks, whose steps are short."""
    (back, on), size = banded.measure_band(links), len(links.leaks)
    if (back + 1) * (on + 1) > BAND_OPERATIONS or size * (back + on + 1) > BAND_ENTRIES:
        return None
    band, pivots = np.zeros((size, back + on + 1)), np.empty(size)
    banded.factor_band(links, back, band, pivots)

    def solve(b: Floats) -> Floats:
        x = b.copy()
        banded.solve_band(back, band, pivots, x)
        return x

    return solve


def factor_sparse(links: Links) -> Solver | None:
    from scipy.sparse import csr_array, diags_array
    from scipy.sparse.linalg import splu

    count, size = links.starts[-1], len(links.leaks)
    arrays = (links.weights[:count], links.columns[:count].astype(int), links.starts.astype(int))
    # The slight excess keeps a policy that all but never ends from being singular.
    diagonal = diags_array((1 + 1e-13) / links.scales)
    matrix = (diagonal - csr_array(arrays, shape=(size, size))).tocsc()
    # The matrix is diagonally dominant, so it needs no pivoting.
    job = partial(splu, matrix, "MMD_AT_PLUS_A", 0, panel_size=2, options={"SymmetricMode": True})
    try:
        factors = Confined(job)  # SuperLU frees its memory only on the thread that took it
    except RuntimeError:  # singular all the same
        return None
    return lambda b: factors.get().solve(b)
