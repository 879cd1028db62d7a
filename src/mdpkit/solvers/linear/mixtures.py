"""Solve a random policy's equations."""

from typing import Protocol

import numpy as np

from ...kernels.arrays import Floats, Ints, frozen
from ...kernels.linear.links import blank_links
from ...kernels.linear.mixtures import link_mixture
from .evaluator import Equations
from .matrix_free import solve_by_products

# A pair is left out if its share, times the effective horizon, is under this.
_NEGLIGIBLE = 1e-6


class Mixable(Equations, Protocol):
    @property
    def state_starts(self) -> Ints: ...


def solve_mixture(operator: Mixable, shares: Floats, amounts: Floats, factor: float) -> Floats:
    """Each state's discounted total of `amounts`, where each pair is taken with its share.

    The residual shrinks by about `factor`. The result is a best effort, not a proof.
    """
    discount, csr = operator.discount, operator.csr
    if csr is not None:
        links, places = blank_links(len(amounts), len(csr.targets)), np.full(len(amounts), -1)
        link_mixture(csr, frozen(shares), _NEGLIGIBLE * (1 - discount), places, links)
        return operator.portfolio.solve(links, amounts, factor)
    acting, scale = ~operator.terminal, float(np.abs(amounts).max())
    firsts = operator.state_starts[:-1][acting]

    def onward(x: Floats) -> Floats:
        return discount * np.add.reduceat(shares * operator.expectation(x), firsts)

    for robust in False, True:
        x, _ = solve_by_products(onward, acting, robust, amounts / scale, factor)
        if np.abs(amounts[acting] / scale + onward(x) - x[acting]).max() < 0.5:
            break
    return scale * x
