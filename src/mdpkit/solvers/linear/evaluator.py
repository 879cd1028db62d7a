"""A policy's exact values, by the cheapest linear solver that proves able."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Protocol

import numpy as np

from ...kernels.arrays import Choices, Floats, Mask, frozen
from ...kernels.linear.elimination import solve_small
from ...kernels.linear.multigrid import Links
from ...kernels.rounding import NOISE
from ...kernels.sparse.rows import Csr
from ..tuning import (
    KRYLOV_HASTY_STEPS,
    KRYLOV_PATIENT_STEPS,
    LU_STATES,
    LU_STATES_IF_LOCAL,
    SMALL_STATES,
    SOLVER_TRIES,
)
from .factors import Solver, factor_if_banded, factor_sparse
from .matrix_free import solve_by_products
from .multigrid import Cycle, Level, chain_links, krylov_steps, norm
from .wavefront import Wavefront

# From a residual, and the factor by which to shrink it: a change in values, and whether that does.
Corrector = Callable[[Floats, float], tuple[Floats, bool]]


class Equations(Protocol):
    """What the solvers need of an operator."""

    discount: float

    @property
    def csr(self) -> Csr | None: ...
    @property
    def terminal(self) -> Mask: ...
    def expectation(self, values: Floats) -> Floats: ...
    def advantages(self, values: Floats) -> tuple[Floats, Floats]: ...
    def chain(self, choices: Choices) -> "Equations": ...


class Evaluator:
    """Evaluates policy after policy of one model, and remembers which solvers fail on them."""

    def __init__(self, operator: Equations) -> None:
        self._operator = operator
        self._failures = [0] * 5
        self._local: bool | None = None  # whether steps are, once multigrid has been tried

    def values(self, choices: Choices, guess: Floats, residual: float = 0.0) -> Floats:
        """Values whose residual under `choices` is at most `residual`, or else only rounding.

        At discount 1 the policy must end for certain. The result is a best effort, not a proof.
        """
        if self._operator.csr is not None and len(guess) <= SMALL_STATES:
            values = np.empty(len(guess))
            solve_small(self._operator.csr, choices.copy(), values, 0)
            return values
        chain = self._operator.chain(choices)
        residual = max(residual, 1e-300)  # values on their way to 0 need not underflow
        values, (residuals, excess) = guess, _residual(chain, guess)
        solvers = self._solvers(chain)
        for rank, prepare in enumerate(solvers):
            if excess <= residual:
                break
            last = rank == len(solvers) - 1
            correct = prepare() if last or self._failures[rank] < SOLVER_TRIES else None
            able = True
            while correct and able and excess > residual:
                scale = float(np.abs(residuals).max())
                change, able = correct(residuals / scale, max(residual / excess / 2, 1e-9))
                with np.errstate(over="ignore", invalid="ignore"):  # such a trial is dropped
                    trial = values + scale * change
                trial_residuals, trial_excess = _residual(chain, trial)
                shrunk = norm(trial_residuals / scale) / norm(residuals / scale)
                if shrunk < 1 or trial_excess <= residual:
                    values, residuals, excess = trial, trial_residuals, trial_excess
                able &= shrunk < 0.5
            self._failures[rank] = 0 if excess <= residual else self._failures[rank] + 1
        if not excess <= residual:
            self._failures = [0] * len(solvers)
        return values

    def _solvers(self, chain: Equations) -> list[Callable[[], Corrector | None]]:
        """The solvers that suit a chain, in the order to try them."""
        if chain.csr is None:
            return [partial(_by_products, chain, robust) for robust in (False, True)]
        with_links = (
            _banded,
            self._sweeps,
            partial(_wavefront, chain.csr),
            self._multigrid,
            self._lu,
        )
        links = chain_links(chain.csr)
        return [partial(prepare, links) for prepare in with_links]

    def _sweeps(self, links: Links) -> Corrector:
        # Where steps lead anywhere, coarse levels cost much and bring little, so wait longer.
        return _krylov(
            Level(links, deep=False).cycle,
            KRYLOV_PATIENT_STEPS if self._local is False else KRYLOV_HASTY_STEPS,
        )

    def _multigrid(self, links: Links) -> Corrector:
        level = Level(links, deep=True)
        if self._local is None and not level.is_local:
            self._failures[1] = 0
        self._local = self._local or level.is_local
        return _krylov(level.cycle, KRYLOV_PATIENT_STEPS)

    def _lu(self, links: Links) -> Corrector | None:
        most = LU_STATES_IF_LOCAL if self._local else LU_STATES
        return _direct(factor_sparse(links)) if len(links.leaks) <= most else None


def _residual(chain: Equations, values: Floats) -> tuple[Floats, float]:
    """Each state's residual, and the largest that rounding does not explain."""
    residuals, errors = np.zeros((2, len(values)))
    residuals[~chain.terminal], errors[~chain.terminal] = chain.advantages(values)
    return residuals, float((np.abs(residuals) - errors - NOISE / 4 * np.abs(values)).max())


def _banded(links: Links) -> Corrector | None:
    return _direct(factor_if_banded(links))


def _direct(solve: Solver | None) -> Corrector | None:
    return None if solve is None else lambda b, _: (solve(b), True)


def _by_products(chain: Equations, robust: bool) -> Corrector:
    def onward(values: Floats) -> Floats:
        return chain.discount * chain.expectation(values)

    return partial(solve_by_products, onward, ~chain.terminal, robust)


def _wavefront(chain: Csr, _: Links) -> Corrector:
    def correct(b: Floats, factor: float) -> tuple[Floats, bool]:
        zeros, rewards = frozen(np.zeros(len(b))), frozen(b[np.diff(chain.state_starts) > 0])
        if wavefront := Wavefront.over(
            chain._replace(rewards=rewards, terminal_values=zeros), None
        ):
            for change, passed in wavefront.turns(zeros, lambda: factor / 2):
                if passed:
                    return change, True
        return zeros, False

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
