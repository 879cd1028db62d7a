"""Each of the automatic method's tools solves its kind of model alone, with no other to take over."""

from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose
from own_operators import Queue
from random_models import as_mdp, linear_program
from scipy import sparse

import mdpkit as mk
from mdpkit.solvers.method import Claim, Search
from mdpkit.solvers.methods.automatic.local_search import has_many_actions, search_locally
from mdpkit.solvers.methods.automatic.method import TOOLS
from mdpkit.solvers.operators import operator_for

ALLOWED = 1e-9


def maze(discount, side=24, **settings):
    rng = np.random.default_rng(side)
    walls = np.zeros((side, side), bool)
    walls[2::3, 2::3] = rng.random(walls[2::3, 2::3].shape) < 0.7
    rewards = -rng.random((side, side)) - 0.5
    settings = {"slip": 0.2, "terminals": [(0, 0)]} | settings
    return mk.GridWorld(rewards, walls=walls, discount=discount, **settings)


def scattered(discount, size=200, outcomes=5, forward=False):
    """Rows lead anywhere, or if `forward` only to later states. The last state is terminal."""
    rng, states = np.random.default_rng(0), np.repeat(np.arange(size - 1), 3)
    targets = rng.integers(forward * (states[:, None] + 1), size, (len(states), outcomes))
    targets[:, 0] = size - 1 if discount == 1 else targets[:, 0]
    shares = rng.dirichlet(np.ones(outcomes), len(states))
    arrays = shares.ravel(), targets.ravel(), np.arange(0, shares.size + 1, outcomes)
    matrix = sparse.csr_array(arrays, (len(states), size))
    return mk.MDP.from_pairs(matrix, -rng.random(len(states)), states, discount=discount)


def queue(discount, length):
    return mk.MDP.from_table(Queue(length, discount, closes=True).table(), discount=discount)


SUITED = {
    "eliminate": [lambda discount: queue(discount, 40)],
    "relax_tiles": [
        lambda discount: maze(discount, 40),
        lambda discount: maze(discount, moves=8, bump_reward=-1, reward_on="leave"),
        lambda discount: maze(discount, teleports={(22, 22): (1, 0), (3, 3): (21, 0)}),
    ],
    "sweep_to_the_end": [scattered, maze],
    "sweep_while_quick": [scattered, lambda discount: scattered(discount, 160, outcomes=60)],
    "settle_by_value": [lambda discount: as_mdp(maze(discount, slip=0))],
    "_solve_by_components": [lambda discount: scattered(discount, forward=True)],
    "advance_wavefront": [lambda discount: as_mdp(maze(discount))],
    "solve_linear": [lambda discount: queue(discount, 500), scattered, maze],
}
RUNS = {tool.run.__name__: tool.run for tool in TOOLS}


def test_every_tool_has_a_model():
    assert SUITED.keys() == RUNS.keys()


@pytest.mark.parametrize("discount", [0.95, 1])
@pytest.mark.parametrize(
    ("name", "build"), [(name, build) for name, builds in SUITED.items() for build in builds]
)
def test_a_tool_alone(name, build, discount):
    model = build(discount)
    operator, best = operator_for(model), linear_program(model)
    operator, _ = (discount == 1 and operator.without_dead_ends()) or (operator, None)
    for start in None, operator.pinned(best - np.arange(len(best)) % 3):
        trials = islice(RUNS[name](Search(operator, start, None, ALLOWED), start), 500)
        first = next((trial for trial in trials if trial.claim is Claim.CHECK), None)
        assert first is not None
        assert operator.backup(first.values).residual <= ALLOWED
        assert_allclose(first.values, best, rtol=0, atol=1e-6)


def test_local_search_finds_the_best_of_many_amounts():
    """Each state eats some of a cake and keeps the rest, which grows by one piece."""
    size = 80
    table = [
        [[(1, min(held - eaten + 1, size - 1), eaten**0.5)] for eaten in range(held + 1)]
        for held in range(size)
    ]
    model = mk.MDP.from_table(table, discount=0.95)
    operator = operator_for(model)
    assert has_many_actions(operator)
    values = search_locally(Search(operator, None, None, ALLOWED), operator, *operator.myopic())
    assert_allclose(values, linear_program(model), rtol=0, atol=1e-6)
