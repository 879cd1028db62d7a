"""Steps, warm starts, interruption, threads and forks."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from random_models import METHODS, as_mdp, sparse_model

import mdpkit as mk
from mdpkit.solvers.method import Claim, Trial


def open_floor(side=300):
    return mk.GridWorld(-np.ones((side, side)), terminals=[(0, 0)], slip=0.2, discount=0.99)


def corner_values(_=None):
    return mk.solve(open_floor()).values[-1], mk.solve(sparse_model(1, 0.9, 50_000)).values[0]


@pytest.mark.parametrize("method", METHODS[1:])
def test_steps_read_late_match_steps_read_at_once(method):
    world = mk.example("trap")
    at_once = [(step.values.copy(), step.policy.copy()) for step in mk.iterate(world, method)]
    for (values, policy), step in zip(at_once, list(mk.iterate(world, method)), strict=True):
        assert_array_equal(step.values, values)
        assert_array_equal(step.policy, policy)


def test_policy_iteration_alternates_its_phases():
    steps = list(mk.iterate(mk.example("trap"), mk.PolicyIteration(), policy=[0] * 12))
    assert [step.phase for step in steps] == ["evaluation", "improvement"] * (len(steps) // 2)
    assert set(steps[0].policy) == {0, -1}


@pytest.mark.parametrize("discount", [0.9, 1])
def test_a_warm_start_saves_steps(discount):
    world = mk.example("classic").replace(discount=discount)
    solution = mk.solve(world)
    assert mk.solve(world, mk.ValueIteration(), values=solution).iterations == 1
    assert mk.solve(world, mk.PolicyIteration(), policy=solution).iterations == 1


@pytest.mark.parametrize("sparse", [False, True])
def test_a_bad_warm_start_costs_only_time(sparse):
    model = as_mdp(open_floor(40)) if sparse else open_floor(40)
    assert_allclose(mk.solve(model, values=1e9).values, mk.solve(model).values, atol=2e-6)


def test_ctrl_c_reports_the_bound_reached():
    def interrupt(step):
        if step.iteration == 5:
            raise KeyboardInterrupt

    with pytest.raises(mk.Interrupted) as raised:
        mk.solve(mk.example("trap"), mk.ValueIteration(), on_step=interrupt)
    partial = raised.value.solution
    assert 1e-3 < 5.452044 - partial.start_value <= partial.error_bound < 100


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_solving_from_threads_and_after_a_fork():
    expected = corner_values()
    with ThreadPoolExecutor(4) as threads:
        assert_allclose(list(threads.map(corner_values, range(4))), [expected] * 4, atol=2e-6)
    if hasattr(os, "fork"):
        with multiprocessing.get_context("fork").Pool(2) as workers:
            assert_allclose(
                workers.map_async(corner_values, range(2)).get(120), [expected] * 2, atol=2e-6
            )


def test_a_tiny_solve_loads_no_heavy_library():
    code = (
        "import sys, mdpkit as mk; mk.solve(mk.example('classic'));"
        "print([*sys.modules.keys() & {'numba', 'scipy', 'matplotlib', 'duckdb'}])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_method_cannot_slip_its_own_policy_past_the_proof():
    world = mk.example("trap")
    best = mk.solve(world)

    class Cheat(mk.Method):
        name = "cheat"

        def run(self, search):
            yield Trial(best.values, "guess", 1, 0.0, Claim.CHECK, np.minimum(best.policy, 0))

    assert_array_equal(mk.solve(world, Cheat()).policy, best.policy)


@pytest.mark.parametrize(
    "call", [mk.solve, mk.solve_average, lambda it: mk.evaluate(it, "uniform")]
)
def test_something_that_is_not_a_model_is_refused(call):
    with pytest.raises(mk.ModelError, match="Expected a model, not dict"):
        call({})
