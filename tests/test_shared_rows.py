"""Rows that many pairs share are multiplied once, and a wrong guess at them costs only time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from random_models import linear_program
from scipy import sparse

import mdpkit as mk


def stock_model(disguised=False):
    """Order up to 30 against five demands. If `disguised`, rows differ in their second outcome."""
    stock, order = np.nonzero(np.add.outer(range(200), range(30)) < 200)
    targets = np.maximum((stock + order)[:, None] - [0, 3, 5, 9, 14], 0)
    rewards = 4.0 * (stock + order - targets.mean(axis=1)) - 2 * order - 9 * (order > 0) - stock / 9
    if disguised:
        targets[:, 1] = np.random.default_rng(0).integers(200, size=len(stock))
    starts = np.arange(0, targets.size + 1, 5)
    matrix = sparse.csr_array((np.full(targets.size, 0.2), targets.ravel(), starts))
    return mk.MDP.from_pairs(matrix, rewards, stock, discount=0.95)


@pytest.mark.parametrize("disguised", [False, True])
def test_shared_rows_against_a_linear_program(disguised):
    model = stock_model(disguised)
    solution = mk.solve(model)
    assert ("share" in solution.reason) is not disguised
    assert solution.iterations < 100
    assert solution.error_bound <= 1e-6
    assert_allclose(solution.values, linear_program(model), atol=2e-6, rtol=0)
