"""Any policy under any criterion: `evaluate`, `judge` and `simulate`."""

import pickle
from fractions import Fraction

import exact
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_models import tiny_table

import mdpkit as mk

SEEDS = st.integers(0, 10**6)


def any_actions(model, rng):
    return np.array([rng.choice(model.actions_of(s) or [-1]) for s in range(len(model.states))])


@settings(max_examples=60)
@given(SEEDS)
def test_gains_and_horizons_are_within_their_bounds(seed):
    table, rng = tiny_table(seed), np.random.default_rng(seed)
    if not any(table):
        return
    model, rows = mk.MDP.from_table(table, discount=0.5), exact.rows_of(table)
    plan = np.array([any_actions(model, rng) for _ in range(7)])
    found = mk.evaluate(model, plan[0], average=True)
    for gain, truth in zip(found.gain, exact.policy_gains(rows, plan[0].tolist()), strict=True):
        assert abs(Fraction(gain) - truth) <= found.error_bound
    for policy, steps, tables in (
        (plan, None, plan),
        (plan, 3, plan[:3]),
        (plan[0], 4, [plan[0]] * 4),
    ):
        truths = np.zeros(len(table), object)
        for actions in tables[::-1]:
            matrix, paid = exact.chain_of(rows, actions.tolist())
            truths = paid + np.array(matrix) @ truths / 2
        found = mk.evaluate(model, policy, steps=steps)
        for value, truth in zip(found.values, truths, strict=True):
            assert abs(Fraction(value) - truth) <= found.error_bound < 1e-9


def test_a_lake_is_scored_by_its_chance_of_winning_in_time():
    lake = mk.from_gymnasium("FrozenLake-v1", discount=1)
    planned, endless = mk.solve_horizon(lake, 100), mk.solve(lake)
    verdict = mk.judge(lake, planned)
    assert verdict.valuation.start_value == pytest.approx(0.744190, abs=1e-6)
    assert len(verdict.mistakes) == 0
    verdict = mk.judge(lake, endless, steps=100)
    assert 0 < verdict.start_loss < 0.02
    assert len(verdict.mistakes)
    chance = mk.chain(lake, endless, steps=100).reach(15)[0]
    assert chance == pytest.approx(verdict.valuation.start_value)
    run = mk.simulate(lake, endless, steps=100)
    assert run.exact == pytest.approx(chance)
    assert run.mean == pytest.approx(chance, abs=0.015)
    assert run.quantile([0.1, 0.9]).tolist() == [0, 1]


def test_a_rule_of_thumb_by_average_reward():
    """Staying pays 1 a step. A round trip pays 3 in two."""
    table = {"a": {"stay": [(1, "a", 1)], "go": [(1, "b", 0)]}, "b": {"go": [(1, "a", 3)]}}
    model = mk.MDP.from_table(table, discount=0.1).replace(start="a")
    verdict = mk.judge(model, lambda state: "stay" if state == "a" else "go", average=True)
    assert verdict.losses == pytest.approx([0.5, 0.5])
    assert verdict.mistakes.tolist() == [0]
    run = mk.simulate(model, verdict.optimum, average=True, steps=5, episodes=2)
    assert run.returns.tolist() == [6 / 5, 6 / 5]
    assert run.mean + run.unearned == pytest.approx(run.exact) == 1.5
    assert mk.evaluate(
        model, mk.evaluate(model, "uniform"), average=True
    ).start_gain == pytest.approx(4 / 3)
    with pytest.raises(mk.ModelError, match="no long-run average"):
        mk.evaluate(model, mk.solve_horizon(model, 3), average=True)
    with pytest.raises(mk.ModelError, match="planned for 3 steps"):
        mk.evaluate(model, mk.solve_horizon(model, 3), steps=4)


@pytest.mark.parametrize("listed", [True, False])
def test_a_path_holds_what_each_step_really_incurred(listed, monkeypatch):
    monkeypatch.setattr("mdpkit.model.factored.model._MOST_LISTED", 2**22 * listed)
    model = mk.example("perishable")
    run = mk.simulate(model, "uniform", episodes=5, steps=60)
    for path, earned in zip(run.paths, run.returns, strict=False):
        own = path.measures
        assert 0.99 ** np.arange(60) @ path.rewards == pytest.approx(earned)
        parts = sum(own[name] for name in ("ordering", "holding", "shortage", "waste"))
        assert parts.tolist() == path.rewards.tolist()
        assert own["order"].tolist() == path.actions.tolist() == (path[1:] // 11).tolist()
        assert (own["lost"] == np.maximum(own["demand"] - own["age0"] - own["age1"], 0)).all()


def test_a_path_takes_measures_from_its_own_outcomes():
    def outcomes(state, action):
        return [(0.5, 0, 1.0, {"heads": 1}), (0.5, 0, 0.0, {"heads": 0})]

    coin = mk.MDP.from_function(0, lambda state: ["toss"], outcomes, discount=0.9)
    path = mk.simulate(coin, "uniform", episodes=1, steps=50).paths[0]
    assert path.measures["heads"].tolist() == path.rewards.tolist()
    assert pickle.loads(pickle.dumps(path)).rewards.tolist() == path.rewards.tolist()


def test_a_policy_over_a_horizon_has_values_at_each_step():
    model = mk.example("machine")
    found = mk.evaluate(model, "uniform", steps=5)
    for step in range(6):
        shorter = mk.evaluate(model, "uniform", steps=5 - step)
        assert found.values_at(step) == pytest.approx(shorter.values)
    followed = np.where(found.rule.probabilities > 0, found.q_values, 0) * found.rule.probabilities
    assert followed.sum(axis=1) == pytest.approx(found.values)
    assert found.chain().total() == pytest.approx(found.start_value)


def test_verdicts_and_chains_give_tables():
    world = mk.example("shortest")
    best = mk.solve(world)
    verdict = mk.judge(world, "uniform")
    frame = verdict.to_frame()
    assert list(frame) == ["row", "column", "value", "optimum", "loss"]
    assert frame.loss.to_numpy() == pytest.approx(best.values - verdict.valuation.values)
    assert f"mistakes in 9 of 12 states, start loss {frame.loss[8]:.6g}" in repr(verdict)
    frame = best.chain().to_frame().set_index(["row", "column"])
    assert frame.loc[0, 3].tolist()[:3] == [1, 1, 1]
    assert frame.loc[0, 2].tolist() == [0, 1, 0, "right"]
    assert best.chain(steps=2).to_frame().visits.sum() == pytest.approx(2)


def test_results_pickle_with_the_functions_that_built_them():
    def model_at(step):
        return mk.FactoredModel(
            lambda x, to: ({"x": to}, x * step - to), {"x": range(3)}, {"to": range(3)}, discount=1
        )

    plan = mk.solve_horizon(model_at, 4)
    for result in plan, mk.evaluate(model_at, lambda x: 2 - x, steps=4):
        copy = pickle.loads(pickle.dumps(result))
        assert copy.values_at(2).tolist() == result.values_at(2).tolist()
        assert copy.chain().total("x") == result.chain().total("x")
