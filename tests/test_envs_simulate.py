"""Simulated episodes against exact values."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import mdpkit as mk
from mdpkit.analysis import player
from mdpkit.examples import NAMES


def assert_estimates(run, value):
    low, high = run.interval
    assert run.exact == pytest.approx(value, abs=1e-5 * max(1, abs(value)))
    assert abs(run.mean + (run.unearned or 0) - value) <= 1.1 * (high - low) + 1e-5


@pytest.mark.parametrize("name", NAMES)
def test_returns_average_to_the_solvers_values(name):
    model = mk.example(name)
    solution = mk.solve(model)
    assert_estimates(mk.simulate(model, solution, episodes=2000), solution.start_value)


def test_a_random_policy_and_its_lengths():
    run = mk.simulate(mk.example("corners"), "uniform", episodes=20_000)
    assert_estimates(run, -22)
    assert (run.lengths == -run.returns).all()
    assert run.exits == pytest.approx({(0, 0): 0.5, (3, 3): 0.5}, abs=0.015)


def test_the_interval_holds_the_truth_19_times_in_20():
    model = mk.example("gambler")
    solution = mk.solve(model)
    runs = (mk.simulate(model, solution, episodes=300, seed=s, paths=0) for s in range(400))
    assert 365 <= sum(run.interval[0] <= 0.4 <= run.interval[1] for run in runs) <= 394
    assert mk.simulate(model, solution, episodes=1).interval == (-math.inf, math.inf)


def test_done_ends_an_episode_where_it_lands():
    model = mk.from_gymnasium("FrozenLake-v1", discount=1)
    run = mk.simulate(model, mk.solve(model))
    assert_estimates(run, 14 / 17)
    assert run.exits[15] == run.mean
    assert run.exits.keys() <= {5, 7, 11, 12, 15}


def test_a_horizons_policy_changes_with_the_step():
    model = mk.from_gymnasium("FrozenLake-v1", discount=1)
    plan = mk.solve_horizon(model, 100)
    assert_estimates(mk.simulate(model, plan, episodes=100_000), 0.744190)
    with pytest.raises(mk.ModelError, match="planned for 100 steps"):
        mk.simulate(model, plan, max_steps=5)


def test_paths_are_the_first_episodes():
    model = mk.example("classic")
    solution = mk.solve(model)
    run = mk.simulate(model, solution, episodes=50, paths=60)
    assert [len(path) - 1 for path in run.paths] == run.lengths.tolist()
    assert [path[-1] for path in run.paths] == run.last_states.tolist()
    for state, target in (pair for path in run.paths for pair in pairwise(path)):
        assert target in [each.target for each in model.outcomes(state, solution.policy[state])]


def test_only_the_seed_decides_the_episodes(monkeypatch):
    def returns(seed):
        return mk.simulate(mk.example("trap"), "uniform", episodes=500, seed=seed).returns.tolist()

    first = returns(1)
    monkeypatch.setattr(player, "_STEPS_PER_ROUND", 1000)
    monkeypatch.setattr(player, "even_cuts", lambda count, _: [0, count // 3, count])
    assert returns(1) == first != returns(2)


def test_truncation_is_counted_and_priced():
    loop = mk.MDP.from_table([[[(1, 0, 1)]]], discount=0.5)
    run = mk.simulate(loop, [0], episodes=4, max_steps=3)
    assert (run.mean, run.exits, run.truncated.all()) == (1.75, {}, True)
    assert (run.exact, run.unearned) == pytest.approx((2, 0.25))
    assert "4 cut off after 3 steps" in repr(run)
    assert mk.simulate(loop, [0], episodes=4).mean == pytest.approx(2, rel=1e-8)


@pytest.mark.parametrize(("reward", "exact"), [(1, None), (-1, -math.inf), (0, 0)])
def test_a_policy_that_never_ends_is_cut_off(reward, exact):
    run = mk.simulate(mk.MDP.from_table([[[(1, 0, reward)]]], discount=1), [0], episodes=3)
    assert (run.exact, run.unearned, run.mean) == (exact, exact, reward * run.max_steps)
    assert run.truncated.all()


def test_a_start_on_a_terminal_earns_its_value():
    run = mk.simulate(mk.example("classic", start=(1, 3)), "uniform", episodes=2)
    assert (run.mean, run.exact, run.lengths.max(), run.paths[0].tolist()) == (-1, -1, 0, [7])


def test_a_solution_is_valued_afresh_on_another_model_or_if_it_is_rough():
    model = mk.example("trap")
    rough, slippery = mk.solve(model, mk.ValueIteration(theta=5)), model.replace(slip=0.6)
    for world, solution in (model, rough), (slippery, mk.solve(model)):
        assert_estimates(mk.simulate(world, solution), mk.evaluate(world, solution).start_value)


def test_wide_indices_play_alike():
    narrow = mk.example("machine")
    wide = {
        name: getattr(narrow.rows, name).astype(np.uint64) for name in ("row_starts", "targets")
    }
    for array in wide.values():
        array.setflags(write=False)
    model = narrow.replace()
    model._set(_rows=replace(narrow.rows, **wide))
    solution = mk.solve(narrow)
    twin = replace(solution, model=model)
    assert (
        mk.simulate(model, twin, episodes=9).mean == mk.simulate(narrow, solution, episodes=9).mean
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"episodes": 0}, "episodes must be"),
        ({"episodes": 10**12}, "at most 20,000,000"),
        ({"max_steps": 0}, "max_steps must be"),
        ({"seed": -1}, "seed must be"),
        ({"policy": [9] * 12}, "not available"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.simulate(mk.example("trap"), **{"policy": "uniform"} | options)


def test_a_grid_is_played_without_its_sparse_rows(monkeypatch):
    world = mk.example("trap")
    solution = mk.solve(world)
    monkeypatch.setattr(mk.GridWorld, "rows", property(lambda _: pytest.fail("rows were built")))
    assert mk.simulate(world, solution, episodes=5).exact == solution.start_value
    assert mk.make_env(world).reset(seed=0)[0] == world.states.number(world.start)
