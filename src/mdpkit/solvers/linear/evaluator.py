"""A policy's exact values, by the cheapest linear solver that proves able."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ...kernels.arrays import Choices, Floats
from ...kernels.linear.elimination import solve_small
from ...kernels.linear.multigrid import Links
from ...kernels.rounding import NOISE
from ..methods.automatic.wavefront import Wavefront
from ..operators.sparse import SparseOperator
from .factors import Solver, factor_if_banded, factor_sparse
from .multigrid import Cycle, Level, krylov_steps, norm, policy_links

SMALL = 150  # states, up to which dense elimination is quickest

# So many steps must shrink the residual tenfold, or the next solver takes over.
_HASTY, _PATIENT = 4, 16
# A solver gets another try with each new policy, until it has failed this often in a row.
_TRIES = 2
# Sparse LU may fill in the whole matrix. It does not where steps are local, as on a map.
_MOST_FACTORISED, _MOST_FACTORISED_IF_LOCAL = 10_000, 3_000_000

# From a residual, and the factor by which to shrink it: a change in values, and whether that does.
Corrector = Callable[[Floats, float], tuple[Floats, bool]]


class Evaluator:
    """Evaluates policy after policy of one model, and remembers which solvers fail on them."""

    def __init__(self, operator: SparseOperator) -> None:
        self._operator = operator
        self._failures = [0] * 5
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
        residual = max(residual, 1e-300)  # values on their way to 0 need not underflow
        values, (gains, excess) = guess, _residual(chain, guess)
        solvers: list[Callable[[Links], Corrector | None]]
        solvers = [_banded, self._sweeps, partial(_wavefront, chain), self._multigrid, self._lu]
        for rank, prepare in enumerate(solvers):
            if excess <= residual:
                break
            last = rank == len(solvers) - 1
            correct = prepare(links) if last or self._failures[rank] < _TRIES else None
            able = True
            while correct and able and excess > residual:
                scale = float(np.abs(gains).max())
                change, able = correct(gains / scale, max(residual / excess / 2, 1e-9))
                with np.errstate(over="ignore", invalid="ignore"):  # such a trial is dropped
                    trial = values + scale * change
                trial_gains, trial_excess = _residual(chain, trial)
                shrunk = norm(trial_gains / scale) / norm(gains / scale)
                if shrunk < 1 or trial_excess <= residual:
                    values, gains, excess = trial, trial_gains, trial_excess
                able &= shrunk < 0.5
            self._failures[rank] = 0 if excess <= residual else self._failures[rank] + 1
        if not excess <= residual:
            self._failures = [0] * len(solvers)
        return values

    def _sweeps(self, links: Links) -> Corrector:
        # Where steps lead anywhere, coarse levels cost much and bring little, so wait longer.
        return _krylov(Level(links, deep=False).cycle, _PATIENT if self._local is False else _HASTY)

    def _multigrid(self, links: Links) -> Corrector:
        level = Level(links, deep=True)
        if self._local is None and not level.is_local:
            self._failures[1] = 0
        self._local = self._local or level.is_local
        return _krylov(level.cycle, _PATIENT)

    def _lu(self, links: Links) -> Corrector | None:
        most = _MOST_FACTORISED_IF_LOCAL if self._local else _MOST_FACTORISED
        return _direct(factor_sparse(links)) if len(links.leaks) <= most else None


def _residual(chain: SparseOperator, values: Floats) -> tuple[Floats, float]:
    """Each state's residual, and the largest that rounding does not explain."""
    gains, errors = np.zeros((2, chain.size))
    gains[~chain.terminal], errors[~chain.terminal] = chain.advantages(values)
    return gains, float((np.abs(gains) - errors - NOISE / 4 * np.abs(values)).max())


def _banded(links: Links) -> Corrector | None:
    return _direct(factor_if_banded(links))


def _direct(solve: Solver | None) -> Corrector | None:
    return None if solve is None else lambda b, _: (solve(b), True)


def _wavefront(chain: SparseOperator, _: Links) -> Corrector:
    def correct(b: Floats, factor: float) -> tuple[Floats, bool]:
        if wavefront := Wavefront.over(chain.with_rewards(b[~chain.terminal])):
            for change, passed in wavefront.turns(np.zeros(chain.size), lambda: factor / 2):
                if passed:
                    return change, True
        return np.zeros(chain.size), False

    return correct


def _krylov(cycle: Cycle, patience: int) -> Corrector:
    def correct(b: Floats, factor: float) -> tuple[Floats, bool]:
        change = np.zeros(len(b))
        return change, _reaches(krylov_steps(cycle, b, change), factor * norm(b), patience)

    return correct


def _reaches(sizes: Iterator[float], goal: float, patience: int) -> bool:
    history: list[float] = []
    for size in sizes:
        history.append(size)
        if not size > goal or (len(history) > patience and size > history[-patience - 1] / 10):
            break
    return history[-1] <= goal
