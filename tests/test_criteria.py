"""Horizons, average reward, given policies and sweeps."""

from fractions import Fraction
from itertools import pairwise

import exact
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from random_models import as_mdp, random_world, sparse_model, tiny_table

import mdpkit as mk

seeds = st.integers(0, 10**6)


@given(seeds, st.sampled_from([0.5, 1]), st.integers(0, 12), st.booleans())
def test_horizons_against_exact_induction(seed, discount, steps, nasty):
    table = tiny_table(seed, nasty)
    rows, final = exact.rows_of(table), [seed % (s + 2) for s in range(len(table))]
    solution = mk.solve_horizon(
        mk.MDP.from_table(table, discount=discount), steps, final_values=final
    )
    best = earned = [
        Fraction(value if actions else 0) for value, actions in zip(final, rows, strict=True)
    ]

    def worth(row, values):
        return row[1] + Fraction(discount) * sum(p * v for p, v in zip(row[0], values, strict=True))

    for policy in solution.policy[::-1]:
        best = [max((worth(row, best) for row in actions), default=0) for actions in rows]
        earned = [worth(own[a], earned) if own else 0 for own, a in zip(rows, policy, strict=True)]
    exact.assert_promise(solution.values, solution.error_bound, best, earned)
    assert solution.error_bound <= 1e-11 * max(solution.model.largest_reward, *final, 1e-12)


def test_a_horizon_on_the_stencil_matches_the_sparse_form():
    world = random_world(7, 1)
    stencil, rows = mk.solve_horizon(world, 40), mk.solve_horizon(as_mdp(world), 40)
    assert_allclose(stencil.values, rows.values, atol=1e-10)


def test_a_simulated_horizon_pays_its_final_values():
    plan = mk.solve_horizon(mk.example("shortest"), 2, final_values=np.arange(12))
    assert mk.simulate(plan.model, plan, episodes=3, seed=0).mean == pytest.approx(plan.start_value)


def test_a_long_horizon_ends_when_nothing_changes():
    solution = mk.solve_horizon(mk.example("shortest"), 10**9)
    assert solution.start_value == pytest.approx(0.3122)
    assert solution.action((0, 2), step=10**9 - 1) == "right"


@settings(max_examples=150)
@given(seeds)
def test_average_reward_against_every_policy(seed):
    table = tiny_table(seed)
    rows, solution = exact.rows_of(table), mk.solve_average(mk.MDP.from_table(table, discount=1))
    best = exact.optimum(rows, lambda policy: exact.policy_gains(rows, policy))
    exact.assert_promise(
        solution.gain, solution.error_bound, best, exact.policy_gains(rows, solution.policy)
    )
    assert solution.error_bound <= 1e-6
    # Near discount 1, a policy's value is gain / (1 - discount) + bias.
    leak = Fraction(1, 10**12)
    values = exact.policy_values(rows, solution.policy, 1 - leak)
    gains = exact.policy_gains(rows, solution.policy)
    assert_allclose(
        solution.bias, [float(v - g / leak) for v, g in zip(values, gains, strict=True)], atol=1e-5
    )


def test_average_reward_takes_the_cheap_way_to_its_loop():
    table = [[[(1, 1, -100)], [(1, 1, -1)]], [[(1, 2, 3)]], [[(1, 1, 1)]]]
    solution = mk.solve_average(mk.MDP.from_table(table, discount=1))
    assert_allclose(solution.gain, 2)
    assert solution.action(0) == 1


@pytest.mark.parametrize("seed", range(4))
def test_average_reward_is_the_limit_of_discounting(seed):
    model = sparse_model(seed, 1 - 2e-8)
    assert_allclose(mk.solve_average(model).gain, mk.solve(model).values * 2e-8, atol=1e-4)


@given(seeds, st.sampled_from([0.9, 1]))
def test_the_uniform_policy_against_exact_fractions(seed, discount):
    table = tiny_table(seed)
    mixed = [
        [[(Fraction(p) / len(own), *rest) for o in own for p, *rest in o]] if own else []
        for own in table
    ]
    expected = exact.policy_values(exact.rows_of(mixed), [0] * len(table), discount)
    model = mk.MDP.from_table(table, discount=discount)
    if expected is None:
        with pytest.raises(mk.UnboundedError):
            mk.evaluate(model, "uniform")
    else:
        result = mk.evaluate(model, "uniform")
        assert_allclose(result.values, np.array(expected, float), atol=result.error_bound + 1e-13)


def test_a_policy_can_be_given_in_many_forms():
    world = mk.example("trap")
    solution = mk.solve(world)
    by_label = {cell: solution.action(cell) for cell in world.states}
    forms = [solution, solution.policy.reshape(3, 4), by_label, list(by_label.values())]
    forms += [np.eye(4)[solution.policy], {cell: {a: 1} for cell, a in by_label.items() if a}]
    for form in forms:
        assert_allclose(mk.evaluate(world, form).values, solution.values, atol=1e-9)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ([0] * 11, "shape"),
        ([7] * 12, r"\(0, 0\).*not available"),
        (np.full((12, 4), 0.2), "sum to 0.8"),
        ({(0, 0): "up"}, r"no action for state \(0, 1\)"),
        (["upp"] * 12, "Did you mean 'up'"),
    ],
)
def test_a_bad_policy_is_explained(policy, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.evaluate(mk.example("trap"), policy)


def test_a_verdict_names_the_wrong_turn_and_not_its_victims():
    world = mk.example("shortest")
    policy = mk.solve(world).policy.copy()
    policy[1] = 2
    verdict = mk.judge(world, policy)
    assert verdict.mistakes.tolist() == [1]
    assert verdict.start_loss == pytest.approx(1.3122)


def test_a_verdict_catches_a_tie_that_never_ends():
    table = [[[(1, 0, 0)], [(1, 1, 1)]], []]
    verdict = mk.judge(mk.MDP.from_table(table, discount=1), [0, -1])
    assert (verdict.mistakes.tolist(), verdict.losses.tolist()) == ([0], [1, 0])


def test_a_discount_break_matches_its_closed_form():
    """1 now, or 4 two steps later: the same where discount ** 2 is a quarter."""
    table = [[[(1, 3, 1)], [(1, 1, 0)]], [[(1, 2, 0)]], [[(1, 3, 4)]], []]
    result = mk.sweep(mk.MDP.from_table(table, discount=0.9), "discount", 0, 1)
    assert result.breaks == pytest.approx([0.5], abs=result.resolution)
    assert result.ranges[1].changed.tolist() == [0]


@pytest.mark.parametrize(
    ("over", "low", "high"), [("slip", 0, 1), ("discount", 0, 1), ("step_reward", -3, 3)]
)
def test_each_range_holds_an_optimal_policy(over, low, high):
    world = mk.example("classic")
    ranges = mk.sweep(world, over, low, high).ranges
    assert len(ranges) > 3
    assert all(before.high == after.low for before, after in pairwise(ranges))
    for each in ranges:
        for value in np.linspace(each.low, each.high, 5)[1:-1]:
            assert mk.judge(world.replace(**{over: value}), each.solution).losses.max() < 1e-9


def test_a_sweep_over_theta_matches_separate_runs():
    world = mk.example("trap")
    ranges = mk.sweep(world, "theta", 1e-4, 10, in_place=True).ranges
    assert (ranges[0].sweeps[1], ranges[0].loss) == (16, 0)
    assert ranges[-1].loss > 0
    for each in ranges:
        run = mk.solve(world, mk.ValueIteration(in_place=True, theta=each.high))
        assert run.iterations == each.sweeps[0]
        assert mk.judge(world, run).losses.max() == pytest.approx(each.loss, abs=1e-9)


@pytest.mark.parametrize("penalty", [-1e9, -1e30])
def test_a_huge_final_penalty_that_is_never_paid(penalty):
    table = [[[(1, 1, 1)], [(1, 1, 5)]], [[(1, 1, 0.1)]]]
    plan = mk.solve_horizon(mk.MDP.from_table(table, discount=1), 3, final_values=[penalty, 0])
    assert abs(plan.values[0] - 5.2) <= plan.error_bound < 1e-12
    assert plan.action(0) == 1


def test_cancellation_in_one_state_does_not_hide_a_cost_in_another():
    table = [[[(1, 2, 1e12)], [(1, 2, -1e12)]], [[(1, 1, -1e-4)]], []]
    result = mk.evaluate(mk.MDP.from_table(table, discount=1), "uniform", tol=0.1)
    assert result.values[1] == -np.inf


def test_the_best_gain_lies_beyond_a_trap():
    """It takes 12 lucky steps in a row, or 1e20 steps in all, to get from state 0 to the best."""
    climbing = [[[(0.02, state + 1, 0), (0.98, 0, 0)], [(1, 0, 0.5)]] for state in range(12)]
    model = mk.MDP.from_table([*climbing, [[(1, 12, 1)], [(1, 0, 0)]]], discount=1)
    solution = mk.solve_average(model)
    assert_allclose(solution.gain, 1, rtol=0, atol=1e-6)
    assert not solution.policy.any()


@pytest.mark.parametrize("swing", [3e-10, 7e-10, 2e-9])
def test_a_period_that_swings_by_about_the_tolerance(swing):
    """Sweeps settle all else at once, and then never shrink the swing."""
    sides = np.arange(200) % 2
    matrix = (sides != sides[:, None]) / 100
    rewards = np.repeat([1, -1], 100) + swing * (2 * sides - 1)
    model = mk.MDP.from_pairs(matrix, rewards, range(200), discount=1)
    assert_allclose(mk.solve_average(model, tol=1e-6).gain, 0, atol=1e-6)
