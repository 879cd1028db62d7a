"""A policy's exact values."""

from functools import partial
from typing import Protocol

import numpy as np

from ...kernels.arrays import Choices, Floats, Mask, frozen
from ...kernels.linear.elimination import solve_small
from ...kernels.linear.links import Links, blank_links, link_policy
from ...kernels.rounding import NOISE
from ...kernels.sparse.rows import Csr
from ..tuning import SMALL_STATES
from .matrix_free import solve_by_products
from .portfolio import Portfolio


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
    """Evaluates policy after policy of one model, and learns which solver suits them."""

    def __init__(self, operator: Equations, portfolio: Portfolio | None = None) -> None:
        self._operator, self._portfolio = operator, portfolio or Portfolio()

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
        if chain.csr is None:
            return _by_products(chain, guess, residual)
        return self._portfolio.refine(
            chain_links(chain.csr), partial(_residuals, chain), guess, residual
        )


def chain_links(chain: Csr) -> Links:
    """The equations of rows that leave no state a choice."""
    links = blank_links(len(chain.state_starts) - 1, len(chain.targets))
    link_policy(chain, frozen(np.diff(chain.state_starts).astype(np.int32) - 1), links)
    return links


def _residuals(chain: Equations, values: Floats) -> tuple[Floats, float]:
    residuals, errors = chain.advantages(values)
    if len(residuals) < len(values):
        whole = np.zeros((2, len(values)))
        whole[0, ~chain.terminal], whole[1, ~chain.terminal] = residuals, errors
        residuals, errors = whole
    errors += NOISE / 4 * np.abs(values)
    return residuals, float((np.abs(residuals) - errors).max())


def _by_products(chain: Equations, values: Floats, goal: float) -> Floats:
    def onward(x: Floats) -> Floats:
        return chain.discount * chain.expectation(x)

    left, excess = _residuals(chain, values)
    for robust in (False, True):
        before = np.inf
        while goal < excess < before / 2:
            before, scale, factor = excess, float(np.abs(left).max()), max(goal / excess / 2, 1e-9)
            change, _ = solve_by_products(onward, ~chain.terminal, robust, left / scale, factor)
            with np.errstate(over="ignore", invalid="ignore"):  # such a trial is dropped
                trial = values + scale * change
                trial_left, trial_excess = _residuals(chain, trial)
            if trial_excess < excess:
                values, left, excess = trial, trial_left, trial_excess
    return values
