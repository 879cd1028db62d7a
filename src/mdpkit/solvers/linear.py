"""A policy's exact values, by the cheapest linear solver that proves able."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ..kernels.arrays import Choices, Floats
from ..kernels.elimination import solve_small
from ..kernels.multigrid import Links, smooth_up
from ..kernels.rounding import NOISE
from ..kernels.threads import interruptibly
from .multigrid import Cycle, Level, krylov_steps, norm, policy_links
from .sparse import SparseOperator

SMALL = 150  # states, up to which dense elimination is quickest

_SWEEPS, _MULTIGRID, _FACTORS = range(3)
# So many steps must shrink the residual tenfold, or the next solver takes over.
_PATIENCE = {_SWEEPS: 4, _MULTIGRID: 16, _FACTORS: 2}
# Multigrid gets another chance with each new policy, until it has failed this often in a row.
_CHANCES = 2
# Sparse LU may fill in the whole matrix. It does not where steps are local, as on a map.
_MOST_FACTORISED, _MOST_FACTORISED_IF_LOCAL = 10_000, 3_000_000


class Evaluator:
    """Evaluates policy after policy of one model, and remembers which solver they need."""

    def __init__(self, operator: SparseOperator) -> None:
        self._operator = operator
        self._first_solver, self._failures = _SWEEPS, 0
        self._local: bool | None = None  # whether steps are, once multigrid has been tried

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
        for solver in range(self._first_solver, _FACTORS + 1):
            cycle, able = self._cycle(solver, links) if excess > residual else None, True
            # Where steps lead anywhere, coarse levels cost much and bring little.
            patience = _PATIENCE[_MULTIGRID if self._local is False else solver]
            while cycle and able and excess > residual:
                scale, change = float(np.abs(gains).max()), np.zeros(operator.size)
                size = norm(gains / scale)
                goal = size * max(residual / excess / 2, 1e-9)
                able = _reaches(krylov_steps(cycle, gains / scale, change), goal, patience)
                trial = values + scale * change
                trial_gains, trial_excess = _residual(chain, trial)
                shrunk = norm(trial_gains / scale) / size
                if shrunk < 1 or trial_excess <= residual:
                    values, gains, excess = trial, trial_gains, trial_excess
                able &= shrunk < 0.5
            if excess <= residual:
                break
        self._failures = self._failures + 1 if solver == _FACTORS else 0
        usual = _MULTIGRID if self._local else _SWEEPS
        self._first_solver = solver if self._failures >= _CHANCES else usual
        return values

    def _cycle(self, solver: int, links: Links) -> Cycle | None:
        """A way to solve the equations roughly, unless this solver has none to offer."""
        if solver <= _MULTIGRID:
            level = Level(links, deep=solver == _MULTIGRID)
            if solver == _MULTIGRID:
                self._local = self._local or level.is_local
            return level.cycle
        most = _MOST_FACTORISED_IF_LOCAL if self._local else _MOST_FACTORISED
        if len(links.leaks) > most or (solve := _factorise(links)) is None:
            return None

        def cycle(b: Floats, x: Floats, image: Floats) -> None:
            x[:] = solve(b)
            smooth_up(links, np.empty(0, np.int64), b, x, np.empty(0), image)

        return cycle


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
    job = partial(splu, matrix, "MMD_AT_PLUS_A", 0, panel_size=2, options={"SymmetricMode": True})
    try:
        return interruptibly(job).solve
    except RuntimeError:  # singular to working precision
        return None
