"""A policy's exact values, by the cheapest linear solver that proves able."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ..kernels.arrays import Choices, Floats
from ..kernels.elimination import solve_small
from ..kernels.multigrid import Links
from ..kernels.rounding import NOISE
from ..kernels.threads import interruptibly
from .multigrid import Level, norm, policy_links
from .sparse import SparseOperator

SMALL = 150  # states, up to which dense elimination is quickest

_SWEEPS, _MULTIGRID, _FACTORISATION = range(3)
# So many steps must shrink the residual tenfold, or the next solver takes over.
_PATIENCE = {_SWEEPS: 4, _MULTIGRID: 20}
# Multigrid gets another chance with each new policy, until it has failed this often in a row.
_CHANCES = 3
# Sparse LU may fill in the whole matrix. It does not where steps are local, as on a map.
_MOST_FACTORISED, _MOST_FACTORISED_IF_LOCAL = 10_000, 3_000_000


class Evaluator:
    """Evaluates policy after policy of one model, and remembers which solver they need."""

    def __init__(self, operator: SparseOperator) -> None:
        self._operator = operator
        self._first_solver, self._failures, self._local = _SWEEPS, 0, False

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
        values, (gains, excess) = guess, _residual(chain, guess)
        for solver in range(self._first_solver, _FACTORISATION + 1):
            correct, able = self._corrector(solver, links), True
            while able and excess > residual:
                scale = float(np.abs(gains).max())
                change, able = correct(gains / scale, max(residual / excess / 2, 1e-9))
                trial = values + scale * change
                trial_gains, trial_excess = _residual(chain, trial)
                shrunk = norm(trial_gains / scale) / norm(gains / scale)
                if shrunk < 1 or trial_excess <= residual:
                    values, gains, excess = trial, trial_gains, trial_excess
                able &= shrunk < 0.5
            if excess <= residual:
                break
        self._failures = self._failures + 1 if solver == _FACTORISATION else 0
        self._first_solver = solver if self._failures >= _CHANCES else min(solver, _MULTIGRID)
        return values

    def _corrector(
        self, solver: int, links: Links
    ) -> Callable[[Floats, float], tuple[Floats, bool]]:
        """A function that shrinks a residual by some factor, and says whether it managed."""
        if solver == _FACTORISATION:
            most = _MOST_FACTORISED_IF_LOCAL if self._local else _MOST_FACTORISED
            solve = _factorise(links) if len(links.leaks) <= most else None
            return lambda b, _: (solve(b), True) if solve else (0 * b, False)
        level = Level(links, deep=solver == _MULTIGRID)
        self._local |= level.is_local

        def correct(b: Floats, factor: float) -> tuple[Floats, bool]:
            x = np.zeros(len(b))
            return x, _reaches(level.steps(b, x), factor * norm(b), _PATIENCE[solver])

        return correct


def _residual(chain: SparseOperator, values: Floats) -> tuple[Floats, float]:
    """Each state's residual, and the largest that rounding does not explain."""
    gains, errors = np.zeros((2, chain.size))
    gains[~chain.terminal], errors[~chain.terminal] = chain.advantages(values)
    return gains, float((np.abs(gains) - errors - NOISE / 4 * np.abs(values)).max())


def _reaches(sizes: Iterator[float], goal: float, patience: int) -> bool:
    history: list[float] = []
    for size in sizes:
        history.append(size)
        if not size > goal or (len(history) > patience and size > history[-patience - 1] / 10):
            break
    return history[-1] <= goal


def _factorise(links: Links) -> Callable[[Floats], Floats] | None:
    from scipy.sparse import csr_array, diags_array
    from scipy.sparse.linalg import splu

    count, size = links.starts[-1], len(links.leaks)
    arrays = (links.weights[:count], links.columns[:count].astype(int), links.starts.astype(int))
    matrix = (diags_array(1 / links.scales) - csr_array(arrays, shape=(size, size))).tocsc()
    # The matrix is diagonally dominant, so it needs no pivoting.
    job = partial(splu, matrix, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
    try:
        return interruptibly(job).solve
    except RuntimeError:  # singular to working precision
        return None
