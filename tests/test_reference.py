"""Worlds whose answers were computed elsewhere, by linear programming or in exact fractions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from random_models import METHODS

import mdpkit as mk

ANSWERS = {
    "classic": (
        [
            [0.855301, 0.895803, 0.932366, 1],
            [0.819699, 0, 0.687496, -1],
            [0.780261, 0.745595, 0.708738, 0.490922],
        ],
        ">>>. ^.^. ^<<<",
    ),
    "trap": (
        [
            [5.452044, 4.787161, 5.283013, 3.081065],
            [6.292383, 0, 6.353989, 0],
            [7.166325, 8.270891, 9.419625, 0],
        ],
        "v<v< v.v. >>>.",
    ),
    "shortest": (
        [[0.62, 0.8, 1, 0], [0.458, 0, 0.8, 0], [0.3122, 0.458, 0.62, 0.458]],
        ">>>. ^.^. ^>^<",
    ),
}


def arrows(policy):
    return " ".join("".join("^v<>."[action] for action in row) for row in policy.reshape(3, 4))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ANSWERS)
def test_every_method_gives_the_values_and_arrows(name, method):
    solution = mk.solve(mk.example(name), method)
    assert_allclose(solution.values.reshape(3, 4), ANSWERS[name][0], atol=1.5e-6)
    assert arrows(solution.policy) == ANSWERS[name][1]
    assert solution.error_bound <= 1e-6


def test_twenty_evaluation_sweeps_give_the_same_arrows():
    solution = mk.solve(mk.example("classic"), mk.PolicyIteration(sweeps=20))
    assert arrows(solution.policy) == ANSWERS["classic"][1]


def test_textbook_sweeps_and_deltas():
    method = mk.ValueIteration(in_place=True, theta=1e-4)
    deltas = [step.delta for step in mk.iterate(mk.example("trap"), method)]
    assert len(deltas) == 16
    assert_allclose(deltas[:4], [8, 5.76, 4.1472, 2.985984])
    halved = mk.solve(mk.example("trap").replace(discount=0.5), method)
    assert halved.iterations == 12
    assert halved.start_value == pytest.approx(0.331287, abs=halved.error_bound + 1e-6)
    assert arrows(halved.policy).startswith("v>v^")


def test_exits_that_count_twice_can_be_stated():
    world = mk.example("trap")
    table = [[world.outcomes(s, a) for a in world.actions_of(s)] for s in range(12)]
    model = mk.MDP.from_table(table, terminals={7: -10, 11: 10}, discount=0.9, start=0)
    assert mk.solve(model).start_value == pytest.approx(10.358884, abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_policy_iteration_from_a_random_start(seed):
    solution = mk.solve(mk.example("shortest"), mk.PolicyIteration(theta=1e-3, seed=seed))
    assert_allclose(solution.values.reshape(3, 4), ANSWERS["shortest"][0], atol=1e-9)
    assert arrows(solution.policy) == ANSWERS["shortest"][1]
    assert solution.optimal_actions((2, 0)) == ["up", "right"]


def test_a_free_step_makes_the_start_worth_the_discounted_prize():
    assert mk.solve(mk.example("shortest").replace(step_reward=0)).start_value == pytest.approx(
        0.6561
    )


@pytest.mark.parametrize("method", METHODS)
def test_russell_and_norvig(method):
    solution = mk.solve(mk.example("classic").replace(step_reward=-0.04, discount=1), method)
    assert abs(solution.start_value - 4119 / 5840) <= solution.error_bound <= 1e-6
    assert_allclose(solution.values[:3], [0.811558, 0.867808, 0.917808], atol=1.5e-6)


def test_the_eight_break_points():
    world = mk.example("classic").replace(discount=1)
    expected = [
        -1.649707,
        -1.564259,
        -0.731138,
        -0.452624,
        -0.084989,
        -0.044833,
        -0.027357,
        -0.022145,
    ]
    result = mk.sweep(world, "step_reward", -3, 0)
    assert_allclose(result.breaks, expected, atol=6e-7)
    assert [len(each.changed) for each in result.ranges] == [0] + [1] * 8
    with pytest.raises(mk.UnboundedError, match="average reward"):
        mk.solve(world.replace(step_reward=0.001))


def test_a_walk_that_value_iteration_takes_millions_of_sweeps_over():
    """From the middle, twenty heads in a row end it: on the left for 1, on the right for 0."""
    table = {
        s: [[(0.5, s - 1 if s < 20 else s + 1, 2.0 * (s == 1) / 2), (0.5, 20, 0)]]
        for s in range(1, 40)
    }
    table[20] = [[(0.5, 19, 0), (0.5, 21, 0)]]
    model = mk.MDP.from_table(table, terminals=[0, 40], discount=1, start=20)
    for method in (None, mk.ValueIteration(in_place=True)):
        solution = mk.solve(model, method)
        assert abs(solution.start_value - 0.5) <= solution.error_bound <= 1e-6
    early = mk.solve(model, mk.ValueIteration(theta=1e-4))
    assert 0.4 < 0.5 - early.start_value <= early.error_bound


def test_the_span_alone_does_not_stop_a_solve():
    model = mk.MDP.from_arrays([[[0.9, 0.1], [0.1, 0.9]]], [1, 3], layout="asn", discount=0.99)
    for method in METHODS:
        assert_allclose(mk.solve(model, method).values, np.array([20300, 21300]) / 104, atol=1e-6)
