"""A policy's exact values, by the cheapest linear solver that proves able."""

from collections.abc import Iterator

import numpy as np

from ..kernels.arrays import Choices, Floats
from ..kernels.elimination import solve_small
from ..kernels.multigrid import Links
from ..kernels.rounding import NOISE
from .multigrid import Level, norm, policy_links
from .sparse import SparseOperator

SMALL = 150  # states, up to which dense elimination is quickest

_SWEEPS, _MULTIGRID, _FACTORISATION, _GIVEN_UP = range(4)
# So many steps must shrink the residual tenfold, or the next solver takes over.
_PATIENCE = {_SWEEPS: 4, _MULTIGRID: 24}
# Sparse LU may need memory for the square of this many states, and cannot be interrupted.
_MOST_FACTORISED = 300_000


class Evaluator:
    """Evaluates policy after policy of one model, and remembers which solver they need."""

    def __init__(self, operator: SparseOperator) -> None:
        self._operator = operator
        self._solver = _SWEEPS

    def values(self, choices: Choices, guess: Floats, residual: float = 0.0) -> Floats:
        """Values whose residual under `choices` is at most `residual`, or else only rounding.

        At discount 1 the policy must end for certain. The result is a best effort, not a proof.
        """
        operator = self._operator
        if operator.size <= SMALL:
            values = np.empty(operator.size)
            solve_small(operator.csr, choices.copy(), values, 0)
            return values
        chain, links = operator.chain(choices), policy_links(operator, choices)
        acting, level = ~operator.terminal, None
        values, gains, best, least = guess, np.zeros(operator.size), guess, np.inf
        while self._solver != _GIVEN_UP:
            gains[acting], errors = chain.advantages(values)
            unexplained = np.abs(gains) - NOISE / 4 * np.abs(values)
            unexplained[acting] -= errors
            worst, size = float(unexplained.max()), norm(gains)
            if worst <= residual:
                return values
            if size < least / 2:
                best, least = values, size
            else:
                self._solver, values, least, level = self._solver + 1, best, np.inf, None
                continue
            if self._solver == _FACTORISATION:
                values = values + _factorised(links, gains)
                continue
            level = level or Level(links, deep=self._solver == _MULTIGRID)
            change, scale = np.zeros(operator.size), float(np.abs(gains).max())
            goal = max(residual / worst / 2, 1e-9) * size / scale
            if not _reaches(level.steps(gains / scale, change), goal, _PATIENCE[self._solver]):
                self._solver, least, level = self._solver + 1, np.inf, None
            values = values + scale * change
        self._solver = _MULTIGRID
        return best


def _reaches(sizes: Iterator[float], goal: float, patience: int) -> bool:
    history: list[float] = []
    for size in sizes:
        history.append(size)
        if not size > goal or (len(history) > patience and size > history[-patience - 1] / 10):
            break
    return history[-1] <= goal


def _factorised(links: Links, b: Floats) -> Floats:
    from scipy.sparse import csr_array, diags_array
    from scipy.sparse.linalg import splu

    count, size = links.starts[-1], len(b)
    if size > _MOST_FACTORISED:
        return np.zeros(size)
    arrays = (links.weights[:count], links.columns[:count].astype(int), links.starts.astype(int))
    matrix = diags_array(1 / links.scales) - csr_array(arrays, shape=(size, size))
    try:
        # The matrix is diagonally dominant, so it needs no pivoting.
        return np.asarray(splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0).solve(b))
    except RuntimeError:  # singular to working precision
        return np.zeros(size)
