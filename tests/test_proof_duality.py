"""The proof for limits, fed prices and levels that are wrong on purpose."""

from fractions import Fraction
from math import inf

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mdpkit as mk
from mdpkit.model.starts import Starts
from mdpkit.solvers.criteria.constrained import criterion, merging
from mdpkit.solvers.operators import operator_for
from mdpkit.solvers.proof.duality import Limits, ceiling, constrained_bound, weighted
from mdpkit.solvers.proof.proven import Proven

SEEDS = st.integers(0, 10**6)


def limits_of(*pairs):
    return Limits(*np.array([(-inf, inf), *pairs], float).T)


def one_state(rewards, **settings):
    moves = np.ones((len(rewards), 1, 1))
    return mk.MDP.from_arrays(moves, [rewards], layout="asn", discount=0.5, **settings)


@settings(max_examples=30)
@given(SEEDS, st.sampled_from([0, 1]))
def test_priced_rewards_are_rounded_up(seed, own):
    rng = np.random.default_rng(seed)
    amounts, weights = rng.normal(size=(3, 8)), np.append(own, rng.normal(size=2))
    priced = weighted(operator_for(one_state(amounts[0])), amounts, weights).rewards
    for found, column in zip(priced, amounts.T, strict=True):
        due = sum(Fraction(w) * Fraction(x) for w, x in zip(weights, column, strict=True))
        assert due <= Fraction(found) <= due + Fraction(1e-13)


@pytest.mark.parametrize("own", [0, 1])
def test_a_priced_model_keeps_what_is_forbidden_and_weighs_the_ends(own):
    table = [[[(1, 1, 1)], [(1, 1, -inf)]], []]
    operator = operator_for(mk.MDP.from_table(table, discount=0.5, terminals={1: 7}))
    operator.reward_error = 0.25
    priced = weighted(operator, np.array([[1.0, 0], [2, 2]]), np.array([own, -1.0]))
    assert priced.rewards == pytest.approx([own - 2, -inf])
    assert (priced.terminal_values[1], priced.reward_error) == (7 * own, 0.25 * own)


@settings(max_examples=40)
@given(SEEDS, st.sampled_from([0, 0.1]))
def test_the_ceiling_is_no_less_than_in_exact_fractions(seed, error):
    rng = np.random.default_rng(seed)
    sides, prices, best = np.sort(rng.normal(size=(3, 2))), rng.normal(size=3), rng.normal()
    due = Fraction(best) + Fraction(error)
    for price, pair in zip(prices, sides, strict=True):
        due += max(Fraction(price) * Fraction(side) for side in pair)
    found = ceiling(Proven(best, error), np.append(0, prices), limits_of(*sides))
    assert due <= Fraction(found) <= due + Fraction(1e-13)


def test_a_price_on_an_open_side_proves_nothing():
    assert ceiling(Proven(0), np.array([0, -1.0]), limits_of((-inf, 3))) == inf


@pytest.mark.parametrize(
    ("earned", "level", "due"),
    [
        ((9, 0), (1.5, 0), 1),  # a better policy may exist
        ((10, 0.5), (1.5, 0.1), 0.5),  # this one may earn less
        ((10, 0), (2 + 1e-9, 0), 1e-3),  # it gains by a breach
        ((10, 0), (2, 1e-7), 0.1),  # or may do
        ((10, 0), (2 + 1e-7, 1e-7), 0.2),
        ((10, 0), (2 + 1e-7, 0), inf),
        ((10, 0), (1 - 1e-7, 0), inf),
        ((10, 0), (1.9, 0.2), inf),
        ((10, 0), (np.nan, 0), inf),
    ],
)
def test_the_bound_covers_each_way_to_be_wrong(earned, level, due):
    levels, prices = [Proven(*earned), Proven(*level)], np.array([0, -1e6])
    bound = constrained_bound(levels, 10, prices, limits_of((1, 2)), np.ones(2), np.full(2, 100))
    assert bound == pytest.approx(due, rel=1e-6)


def test_the_bound_is_rounded_up():
    bound = constrained_bound([Proven(-1e-20)], 1, np.zeros(1), limits_of(), *np.ones((2, 1)))
    assert bound > 1


@settings(max_examples=20)
@given(SEEDS, st.sampled_from([0, 0.1]))
def test_a_mean_over_the_starts_is_within_its_bound(seed, error):
    values = np.random.default_rng(seed).normal(size=4)
    starts = Starts(mk.MDP.from_table([[[(1, 0, 0)]]] * 4, discount=0.5))
    found = Proven.at_start(starts, values, error)
    due = sum(map(Fraction, values)) / 4
    assert abs(Fraction(found) - due) + Fraction(error) <= Fraction(found.error_bound)


@pytest.mark.parametrize(("fast", "bound"), [(0.3, inf), (0.2, 0.3)])
def test_a_wrongly_merged_policy_is_not_returned(monkeypatch, fast, bound):
    model = one_state([0, 3], start=0).replace(measures={"fuel": np.array([[0, 2]])})
    wrong = mk.Policy(model, np.array([[1 - fast, fast]]))
    monkeypatch.setattr(merging, "_random_policy", lambda *_: wrong)
    with pytest.raises(mk.ConvergenceError) as raised:
        mk.solve_constrained(model, {"fuel": (None, 1)})
    assert raised.value.solution.error_bound == pytest.approx(bound)


def test_a_huge_amount_that_is_never_incurred_excuses_no_breach(monkeypatch):
    model = one_state([0, 0, -1], start=0).replace(measures={"fuel": np.array([[0, 2, 1e12]])})
    monkeypatch.setattr(merging, "_random_policy", lambda *_: mk.Policy(model, np.eye(1, 3, 1)))
    monkeypatch.setattr(criterion, "ROUGH_STATES", 0)
    with pytest.raises(mk.ConvergenceError, match="not proven to keep the limits"):
        mk.solve_constrained(model, {"fuel": (None, 1)})
