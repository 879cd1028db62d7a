"""Ways in which a well-read model could still get the answer to another question."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from own_operators import Case
from random_models import METHODS, OWN_STOPS, as_mdp, tiny_table

import mdpkit as mk

seeds = st.integers(0, 10**6)


def fair_bet(rng, stay, to, excess):
    """Wins and losses that cancel but for `excess` rounding errors, on a slow way to a state."""
    rare, stake = 2.0 ** -rng.choice([1, 10, 30]), rng.choice([1, 3e3, 1e6])
    half = (1 - rare) / 2
    return [(half, stay, stake), (half, stay, excess * math.ulp(stake) - stake), (rare, to, 0)]


@settings(max_examples=20)
@given(seeds, st.sampled_from([0.5, 1, 1, 1]), st.booleans())
def test_rewards_that_nearly_cancel(seed, discount, minimize):
    """Every state has a way out, so the sign of what is left of a bet decides little."""
    rng = np.random.default_rng(seed)
    table = [
        [fair_bet(rng, state, int(rng.integers(3)), int(rng.integers(-4, 3))) for _ in range(2)]
        + [[(1, 3, 1)]] * int(state == 2 or rng.integers(2))
        for state in range(3)
    ]
    table[0][0], table[1][0] = fair_bet(rng, 0, 1, rng.integers(-4, 3)), fair_bet(rng, 1, 2, -4)
    case, sign = Case("plain", [*table, []], discount), -1 if minimize else 1
    stated = [[[(p, to, sign * paid) for p, to, paid in row] for row in own] for own in case.table]
    try:
        solution = mk.solve(mk.MDP.from_table(stated, discount=discount, minimize=minimize))
    except mk.ConvergenceError as error:
        solution = error.solution
    except mk.UnboundedError:
        assert case.best is None
        return
    if case.best is not None:
        case.assert_promise(sign * solution.values, solution.error_bound, solution.policy)


@pytest.mark.parametrize("excess", [-3, 3])
def test_what_is_left_of_a_bet_adds_up_on_the_way_to_the_end(excess):
    half, rare = 0.5 - 2.0**-31, 2.0**-30
    bet = [(half, 0, 1e6), (half, 0, excess * math.ulp(1e6) - 1e6), (rare, 1, 0)]
    model = mk.MDP.from_table([[bet], [[(1, 2, 1)]], []], discount=1)
    worth = float(1 + excess * Fraction(math.ulp(1e6)) * Fraction(half) / Fraction(rare))
    for result in mk.solve(model), mk.evaluate(model, [0, 0, 0]), mk.evaluate(model, "uniform"):
        assert abs(worth - 1) > 0.1
        assert result.values[0] == pytest.approx(worth, abs=1e-6)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "bet", [[(0.1, -9), (0.9, 1)], [(0.7, 3), (0.3, -7)], [(1 / 3, 0.2), (2 / 3, -0.1)]]
)
def test_a_fair_game_that_never_ends_is_worth_0_however_it_is_asked(bet, sign):
    row = [(probability, 0, sign * paid) for probability, paid in bet]
    model = mk.MDP.from_table([[row, row]], discount=1)
    for policy in [0], [[1.0, 0.0]], [[0.25, 0.75]], "uniform", {0: {1: 1}}, mk.solve(model):
        assert mk.evaluate(model, policy).values == [0]
    for discount in 0.9, 1:
        choosing = mk.MDP.from_table([[[(1, 0, paid)] for _, _, paid in row]], discount=discount)
        valuation = mk.evaluate(choosing, [[probability for probability, _ in bet]])
        assert abs(valuation.values[0]) <= valuation.error_bound < 1e-12


@settings(max_examples=40)
@given(seeds, st.sampled_from([0.9, 1]))
def test_a_certain_policy_is_the_same_in_every_form(seed, discount):
    table, rng = tiny_table(seed, nasty=seed % 2), np.random.default_rng(seed)
    model = mk.MDP.from_table(table, discount=discount)
    actions = np.array([rng.integers(len(own)) if own else 0 for own in table])
    only = [own[action : action + 1] for own, action in zip(table, actions, strict=True)]
    asked = [(model, actions), (model, actions.tolist()), (model, dict(enumerate(actions)))]
    if any(table):
        asked.append((model, np.eye(len(model.actions))[actions]))
        asked.append((mk.MDP.from_table(only, discount=discount), "uniform"))

    def outcome(model, policy):
        try:
            return mk.evaluate(model, policy).values.tolist()
        except (mk.UnboundedError, mk.ConvergenceError) as error:
            return type(error)

    assert all(outcome(*each) == outcome(model, actions) for each in asked)


def ordering(labels):
    """Each action pays its own label for ever."""
    return mk.MDP.from_table({"s": {a: [(1, "s", a)] for a in labels}}, discount=0.5)


@pytest.mark.parametrize(
    "labels", [(1, 0), (2, 1, 0), (1, 2, 3), (5, 10), (-1, 0, 1), (0.0, 2.0, 1.0)]
)
def test_a_list_of_integer_labels_is_read_as_labels_or_refused(labels):
    model = ordering(labels)
    for label in labels:
        number = model.action_number(label)
        assert mk.evaluate(model, {"s": label}).values == pytest.approx([2 * label])
        assert mk.evaluate(model, np.array([number])).values == pytest.approx([2 * label])
        for listed in [label], (label,), [np.int64(label)]:
            if label != number and 0 <= label < len(labels):
                with pytest.raises(mk.ModelError, match=r"For labels, pass .* For numbers, pass"):
                    mk.evaluate(model, listed)
            else:
                assert mk.evaluate(model, listed).values == pytest.approx([2 * label])


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize("start", [None, "a"])
@pytest.mark.parametrize("paid", [-1, 1])
def test_judging_infinite_totals_points_to_average_reward(minimize, start, paid):
    table = {
        "a": {"slow": [(1, "b", paid)], "fast": [(1, "b", 50 * paid)]},
        "b": {"slow": [(1, "a", paid)]},
    }
    model = mk.MDP.from_table(table, discount=1, minimize=minimize, start=start)
    with pytest.raises(mk.UnboundedError, match="average reward"):
        mk.judge(model, ["fast", "slow"])


def test_judging_a_policy_whose_own_total_is_infinite():
    table = {
        "a": {"wait": [(1, "a", -1)], "go": [(1, "end", -3)]},
        "pit": {"wait": [(1, "pit", -1)]},
    }
    model = mk.MDP.from_table(table, terminals=["end"], start="a", discount=1)
    verdict = mk.judge(model, {"a": "wait", "pit": "wait"})
    assert verdict.start_loss == np.inf
    assert verdict.mistakes.tolist() == [model.states.number("a")]
    assert mk.judge(model, {"a": "go", "pit": "wait"}).start_loss == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("side", [5, 14])
@pytest.mark.parametrize("divided", [False, True])
@pytest.mark.parametrize("as_rows", [False, True])
def test_walls_and_no_exit_under_every_named_method(side, divided, as_rows):
    walls = np.zeros((side, side), bool)
    walls[2, : side if divided else 2] = True
    rewards = np.random.default_rng(side).random((side, side)) + 3
    world = mk.GridWorld(rewards, walls=walls, slip=0.2, discount=0.9, minimize=divided)
    best = mk.solve(world)
    for method in METHODS[1:] + OWN_STOPS:
        solution = mk.solve(as_mdp(world) if as_rows else world, method)
        assert solution.method == method.name
        assert not solution.values[walls.ravel()].any()
        assert_allclose(solution.values, best.values, atol=solution.error_bound + best.error_bound)
