"""The promise, against exact fractions, a linear program and the sparse form."""

from fractions import Fraction

import exact
import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from random_models import (
    METHODS,
    OWN_STOPS,
    as_mdp,
    linear_program,
    random_world,
    sparse_model,
    tiny_table,
)

import mdpkit as mk

seeds = st.integers(0, 10**6)


def check_against_every_policy(table, discount, method):
    rows, model = exact.rows_of(table), mk.MDP.from_table(table, discount=discount)
    best = exact.optimum(rows, lambda policy: exact.policy_values(rows, policy, discount))
    if best is None:
        with pytest.raises(mk.UnboundedError):
            mk.solve(model, method)
        return None
    solution = mk.solve(model, method)
    if solution.error_bound < np.inf:
        earned = exact.policy_values(rows, solution.policy, discount)
        exact.assert_promise(solution.values, solution.error_bound, best, earned)
    return solution


@settings(max_examples=500)
@given(seeds, st.sampled_from([0, 0.5, 0.95, 1, 1, 1]), st.sampled_from(METHODS + OWN_STOPS))
def test_tiny_models(seed, discount, method):
    solution = check_against_every_policy(tiny_table(seed), discount, method)
    assert solution is None or method in OWN_STOPS or solution.error_bound <= 1e-6


@settings(max_examples=200)
@given(seeds, st.sampled_from([1e-9, 0.9, 0.999999]))
def test_extreme_rewards_and_chances(seed, discount):
    solution = check_against_every_policy(tiny_table(seed, nasty=True), discount, None)
    assert solution.error_bound <= max(1e-6, 1e-8 * np.abs(solution.values).max())


@settings(max_examples=40)
@given(seeds, st.sampled_from([0.9, 1]), st.sampled_from(METHODS[1:]))
def test_every_step_keeps_the_promise(seed, discount, method):
    table = tiny_table(seed)
    rows = exact.rows_of(table)
    best = exact.optimum(rows, lambda policy: exact.policy_values(rows, policy, discount))
    if best is not None:
        for step in list(mk.iterate(mk.MDP.from_table(table, discount=discount), method))[:6]:
            if step.error_bound < np.inf:
                earned = exact.policy_values(rows, step.policy, discount)
                exact.assert_promise(step.values, step.error_bound, best, earned)


@settings(max_examples=30)
@given(seeds, st.sampled_from([0, 0.8, 0.99]), st.sampled_from(METHODS), st.booleans())
def test_larger_models_against_a_linear_program(seed, discount, method, grid):
    model = random_world(seed, discount, largest=30) if grid else sparse_model(seed, discount)
    solution, best = mk.solve(model, method), linear_program(model)
    assert solution.error_bound <= 1e-6
    assert_allclose(solution.values, best, rtol=0, atol=solution.error_bound + 1e-7)
    earned = mk.evaluate(model, solution.policy, tol=1e-8).values
    assert_allclose(earned, solution.values, rtol=0, atol=solution.error_bound + 1e-8)


@settings(max_examples=60)
@given(seeds, st.sampled_from([0.5, 0.99, 0.9999, 1]))
def test_tiles_agree_with_the_sparse_form(seed, discount):
    world = random_world(seed, discount, largest=80)
    tiled, rows = mk.solve(world), mk.solve(as_mdp(world), mk.PolicyIteration())
    assert_allclose(
        tiled.values, rows.values, rtol=1e-14, atol=tiled.error_bound + rows.error_bound
    )
    earned = mk.evaluate(world, tiled)
    assert_allclose(
        earned.values, tiled.values, rtol=1e-14, atol=tiled.error_bound + earned.error_bound
    )


@settings(max_examples=30)
@given(seeds, st.booleans())
def test_the_stencil_sweeps_as_the_sparse_form_does(seed, in_place):
    world, method = random_world(seed, 0.9), mk.ValueIteration(in_place=in_place, theta=0.5)
    for stencil, rows in zip(
        mk.iterate(world, method), mk.iterate(as_mdp(world), method), strict=True
    ):
        assert_allclose(stencil.values, rows.values, atol=1e-11)
        assert stencil.error_bound == pytest.approx(rows.error_bound, abs=2e-6)


@settings(max_examples=30)
@given(seeds)
@example(71)
@example(887)
def test_sparse_models_at_discount_1(seed):
    model = sparse_model(seed, 1, size=1500)
    auto, policies = mk.solve(model), mk.solve(model, mk.PolicyIteration())
    assert_allclose(
        auto.values, policies.values, rtol=1e-14, atol=auto.error_bound + policies.error_bound
    )


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_default_tolerance_follows_the_rewards(scale):
    world = mk.example("trap")
    solution = mk.solve(world.replace(rewards=world.rewards * scale), mk.ValueIteration())
    assert solution.start_value / scale == pytest.approx(5.452044, abs=2e-5)
    assert solution.error_bound <= 1e-5 * scale


@pytest.mark.parametrize("discount", [0.99, 1])
def test_a_huge_penalty_that_is_never_paid(discount):
    table = [[[(1, 1, -1e300)], [(1, 1, -1)]], [[(1, 2, 3)]], []]
    solution = mk.solve(mk.MDP.from_table(table, discount=discount), tol=1e-12)
    assert solution.values[0] == pytest.approx(3 * discount - 1, abs=1e-12)


def test_rewards_that_all_but_cancel_are_summed_exactly():
    outcomes = [(0.1, 0, 9e15), (0.9, 0, -1e15)]
    solution = mk.solve(mk.MDP.from_table([[outcomes]], discount=0.5))
    value = 2 * exact.rows_of([[outcomes]])[0][0][1]
    assert abs(Fraction(solution.values[0]) - value) <= solution.error_bound <= 1e-6


def test_a_tolerance_past_float64_raises_with_the_best_solution():
    with pytest.raises(mk.ConvergenceError, match="cannot be proven") as raised:
        mk.solve(mk.example("trap"), mk.ValueIteration(), tol=1e-25)
    assert 1e-25 < raised.value.solution.error_bound < 1e-11


def test_a_given_tolerance_outlasts_theta():
    assert mk.solve(mk.example("trap"), mk.ValueIteration(theta=1), tol=1e-9).error_bound <= 1e-9


def test_overflow_is_not_an_answer():
    with pytest.raises(mk.ConvergenceError):
        mk.solve(mk.MDP.from_table([[[(1, 0, 1e308)]]], discount=0.99))


def test_a_tie_that_takes_for_ever_is_still_proven():
    """Every state is worth 1, by an action that needs 2**80 steps or by one that needs few."""
    table = [[[(0.5, 0, 0), (0.5, s + 1, 0)], [(1, s + 1, 0)]] for s in range(80)]
    solution = mk.solve(mk.MDP.from_table([*table, [[(1, 81, 1)]], []], discount=1))
    assert_allclose(solution.values[:81], 1, atol=1e-6)


def test_walled_off_pockets_are_worth_minus_infinity():
    walls = np.zeros((40, 40), bool)
    walls[:, 30] = True
    world = mk.GridWorld(-np.ones((40, 40)), walls=walls, terminals=[(0, 0)], discount=1)
    solution = mk.solve(world)
    values = solution.values.reshape(40, 40)
    assert "tiled" in solution.method
    assert_allclose(values[:, :30], -np.add.outer(range(40), range(30)), atol=1e-6)
    assert np.isneginf(values[:, 31:]).all()


def test_a_loop_whose_total_never_settles_is_named():
    table = {"heads": {"flip": [(1, "tails", 1)]}, "tails": {"flip": [(1, "heads", -1)]}}
    with pytest.raises(mk.UnboundedError, match="'heads', 'tails'") as raised:
        mk.solve(mk.MDP.from_table(table, discount=1))
    assert raised.value.loop == ["heads", "tails"]


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_fair_walk_takes_the_steps_that_its_closed_form_says(shuffled):
    size = 2000
    order = np.random.default_rng(0).permutation(size - 1) + 1 if shuffled else range(1, size)
    table = {int(s): [[(0.5, s - 1, 1), (0.5, s + 1, 1)]] for s in order}
    solution = mk.solve(mk.MDP.from_table(table, terminals=[0, size], minimize=True, discount=1))
    states = np.array(solution.model.states)
    assert_allclose(solution.values, states * (size - states), rtol=0, atol=solution.error_bound)
    assert solution.error_bound <= 1e-8 * size**2 / 4


def test_a_lake_so_safe_that_policies_can_wander_for_ages():
    lake = mk.GridWorld.from_text(generate_random_map(60, 0.96, seed=1), slip=2 / 3, discount=1)
    solution = mk.solve(lake)
    assert solution.error_bound <= 1e-6
    hurried = mk.solve(lake.replace(discount=1 - 1e-9)).values  # patience can only add to these
    assert np.all(hurried <= solution.values + 2e-6)
    assert_allclose(solution.values, hurried, atol=1e-3)


@pytest.mark.parametrize("discount", [0.99999, 1])
def test_news_crosses_a_long_chain_in_a_few_rounds(discount):
    """Quitting pays 1 anywhere, and the far end pays 1000, so every state should walk on."""
    size = 20_000
    table = [[[(1, size, 1)], [(1, s + 1, 1000 * (s == size - 1))]] for s in range(size)]
    solution = mk.solve(mk.MDP.from_table([*table, []], discount=discount))
    assert solution.values[0] == pytest.approx(1000 * discount ** (size - 1), abs=1e-6)
    assert solution.iterations < 100


def test_the_bound_holds_for_the_discount_as_it_was_written():
    """The float nearest to 0.999999 makes this state worth 1999999.99994, and not 2e6."""
    solution = mk.solve(mk.MDP.from_table([[[(1, 0, 2)]]], discount=0.999999))
    assert 5e-5 < abs(solution.values[0] - 2e6) <= solution.error_bound <= 1e-3
