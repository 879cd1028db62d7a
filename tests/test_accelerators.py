"""Each of the automatic method's tools solves its kind of model with no other to take over."""

import gc
import threading
import tracemalloc
from functools import partial
from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose
from own_operators import Queue
from random_models import as_mdp, linear_program
from scipy import sparse

import mdpkit as mk
from mdpkit.solvers.linear import wavefront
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


def scattered(discount, size=200, outcomes=5, ending=False):
    """Rows lead anywhere. If `ending`, each may lead to the last state, which is terminal."""
    rng, states = np.random.default_rng(0), np.repeat(np.arange(size - 1), 3)
    targets = rng.integers(size, size=(len(states), outcomes))
    targets[:, 0] = size - 1 if ending or discount == 1 else targets[:, 0]
    shares = rng.dirichlet(np.append(outcomes / 4, np.ones(outcomes - 1)), len(states))
    arrays = shares.ravel(), targets.ravel(), np.arange(0, shares.size + 1, outcomes)
    matrix = sparse.csr_array(arrays, (len(states), size))
    return mk.MDP.from_pairs(matrix, -rng.random(len(states)), states, discount=discount)


def prize(discount, step=-1):
    rewards = np.full((30, 30), float(step))
    rewards[0, 0] = 1
    return as_mdp(mk.GridWorld(rewards, terminals=[(0, 0)], slip=0.1, discount=discount))


def by_plain_sweeps(model):
    rows, acting = model.rows, ~model.terminal
    arrays = rows.probabilities, rows.targets.astype(int), rows.row_starts.astype(int)
    matrix = sparse.csr_array(arrays, (len(rows.rewards), len(acting)))
    values, before = rows.terminal_values.copy(), np.inf
    while np.abs(values - before).max() > 1e-12:
        before, worth = values.copy(), rows.rewards + model.discount * (matrix @ values)
        values[acting] = np.maximum.reduceat(worth, rows.state_starts[:-1][acting])
    return values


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
    "sweep_while_quick": [
        partial(scattered, ending=True),
        partial(scattered, outcomes=60, ending=True),
    ],
    "advance_wavefront": [prize],
    "relax_outward": [lambda discount: prize(0.9 * discount, step=0)],
    "sweep_with_extrapolation": [lambda discount: maze(0.95 * discount)],
    "solve_linear": [lambda discount: queue(discount, 500), scattered, maze],
}
RUNS = {tool.run.__name__: tool.run for tool in TOOLS}


def test_every_tool_has_a_model():
    tested_elsewhere = {"settle_by_value", "_solve_by_components", "_solve_by_shared_rows"}
    assert SUITED.keys() | tested_elsewhere == RUNS.keys()


@pytest.mark.parametrize("discount", [0.95, 1])
@pytest.mark.parametrize(
    ("name", "build"), [(name, build) for name, builds in SUITED.items() for build in builds]
)
def test_a_tool_alone(name, build, discount, monkeypatch):
    monkeypatch.setattr(wavefront, "WAVEFRONT_TURN_BUDGET", 10_000)  # it is set for large models
    model = build(discount)
    operator, best = operator_for(model), by_plain_sweeps(model)
    operator, _ = (discount == 1 and operator.without_dead_ends()) or (operator, None)
    warm = operator.pinned(best - np.arange(len(best)) % 3)
    for start in [None] if name == "relax_outward" else [None, warm]:
        trials = islice(RUNS[name](Search(operator, start, None, ALLOWED), start), 500)
        offered = (trial.values for trial in trials if trial.claim is Claim.CHECK)
        values = next(each for each in offered if operator.backup(each).residual <= ALLOWED)
        assert_allclose(values, best, rtol=0, atol=1e-6)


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


def test_linear_solves_leave_no_memory_or_thread_behind():
    def solve():
        mk.solve(prize(1), mk.PolicyIteration())
        gc.collect()
        return tracemalloc.get_traced_memory()[0], threading.active_count()

    solve()
    tracemalloc.start()
    try:
        (memory, threads), *_, (later_memory, later_threads) = [solve() for _ in range(4)]
    finally:
        tracemalloc.stop()
    assert later_memory - memory < 50_000
    assert later_threads <= threads
