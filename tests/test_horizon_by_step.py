"""Horizons with a model for each step, and any step's values."""

import gc
import weakref

import numpy as np
import pytest
from command_line import run, solved
from hypothesis import given, settings
from hypothesis import strategies as st
from test_measures import random_table

import mdpkit as mk
from mdpkit.solvers.criteria import backward


def induct(models, final=None):
    """Each step's values and Q-values by label, from `outcomes` alone."""
    last = models[-1]
    values = [
        {
            label: last.terminal_values()[at] if last.terminal[at] else (final or {}).get(label, 0)
            for at, label in enumerate(last.states)
        }
    ]
    worth = []
    for model in reversed(models):
        later, best = values[0], min if model.minimize else max
        own = {
            label: {
                model.actions[action]: sum(
                    p * (reward + model.discount * later[model.states[target]] * (not done))
                    for p, target, reward, done in model.outcomes(state, action)
                )
                for action in model.actions_of(state)
            }
            for state, label in enumerate(model.states)
        }
        ends = dict(zip(model.states, model.terminal_values().tolist(), strict=True))
        values.insert(0, {label: best(q.values(), default=ends[label]) for label, q in own.items()})
        worth.insert(0, own)
    return values, worth


def check(solution, models, final=None, order=None):
    values, worth = induct(models, final)
    labels = solution.model.states
    for step in order or range(len(models) + 1):
        due = [values[step][label] for label in labels]
        assert solution.values_at(step) == pytest.approx(due, rel=1e-12, abs=1e-12)
        for label in labels[:12] if step < len(models) else ():
            if (action := solution.action(label, step)) is not None:
                assert worth[step][label][action] == pytest.approx(values[step][label])
                now = solution.at(step)
                q = now.q_values[labels.number(label), now.model.actions.number(action)]
                assert q == pytest.approx(values[step][label])
                assert action in now.optimal_actions(label)
    assert solution.error_bound < 1e-9 * max(1, np.abs(solution.values).max())


def random_models(seed, count):
    """They differ in their order of states, their actions, terminals, discounts and `done`."""
    rng, models = np.random.default_rng(seed), []
    for _ in range(count):
        may_end = rng.random() < 0.5
        table = {
            f"s{state}": {
                action: [(p, f"s{target}", r, done and may_end) for p, target, r, done, _ in listed]
                for action, listed in list(own.items())[:1]
            }
            | {f"wait {rng.integers(3)}": [(1, f"s{state}", rng.normal())]}
            for state, own in random_table(rng, [])[0].items()
        }
        ends = {f"s{rng.integers(5)}": rng.normal()} if rng.random() < 0.5 else {}
        discount = rng.choice([0.5, 1])
        models.append(
            mk.MDP.from_table(table, discount=discount, terminals=ends, minimize=seed % 2)
        )
    return models


@settings(max_examples=25)
@given(
    st.integers(0, 2**32), st.permutations(range(8)), st.sampled_from([0, 1, 1e12]), st.booleans()
)
def test_a_model_for_each_step(seed, order, penalty, little_room):
    models, final = random_models(seed, 7), {"s1": -penalty} if penalty else None
    with pytest.MonkeyPatch.context() as patch:
        if little_room:
            patch.setattr(backward, "KEPT_VALUES", 1)
        solution = mk.solve_horizon(lambda step: models[step], 7, final_values=final)
    if penalty < 2:
        check(solution, models, final, order)
    due = [induct(models, final)[0][0][label] for label in solution.model.states]
    assert np.abs(solution.values - due).max() <= 2 * solution.error_bound + 1e-14


def test_large_grids_whose_exits_move():
    rng = np.random.default_rng(1)
    worlds = [
        mk.GridWorld(
            rng.normal(size=(20, 20)),
            terminals=rng.random((20, 20)) < 0.1,
            slip=0.2,
            discount=0.9,
            reward_on=reward_on,
        )
        for reward_on in ("leave", "enter", "leave")
    ]
    check(mk.solve_horizon(lambda step: worlds[step], 3), worlds)


def season(step):
    def sell(stock, order, demand):
        sold = np.minimum(stock + order, demand)
        return {"stock": np.minimum(stock + order - sold, 299)}, (2 + step) * sold - order

    shocks = {"demand": mk.Shock([step, 5], [0.5, 0.5])}
    variables = {"stock": range(300)}, {"order": range(3)}, shocks
    return mk.FactoredModel(sell, *variables, discount=1, terminal=lambda stock: stock == 4 + step)


def test_factored_seasons():
    check(mk.solve_horizon(season, 3), [*map(season, range(3))])


@pytest.mark.parametrize(("name", "steps"), [("machine", 40), ("shortest", 30)])
def test_any_horizon_works_its_values_out_again_in_little_memory(monkeypatch, name, steps):
    monkeypatch.setattr(backward, "KEPT_VALUES", 1)
    model = mk.example(name)
    solution = mk.solve_horizon(model, steps)
    check(solution, [model] * steps)
    assert len(solution._history._kept) + len(solution._history._recent) <= 10


def test_few_models_are_alive_at_once():
    alive = weakref.WeakSet()

    def model_at(step):
        gc.collect(0)
        assert len(alive) <= 2
        alive.add(model := mk.MDP.from_table([[[(1, 0, step)]]], discount=1))
        return model

    assert mk.solve_horizon(model_at, 12).values[0] == 66


def test_a_function_that_has_changed_is_noticed(monkeypatch):
    monkeypatch.setattr(backward, "KEPT_VALUES", 1)
    prices = [1.0] * 9
    solution = mk.solve_horizon(lambda t: mk.MDP.from_table([[[(1, 0, prices[t])]]], discount=1), 9)
    prices[7] = 2
    with pytest.raises(mk.ModelError, match="step 7 is not the one that was solved"):
        solution.values_at(6)


def test_a_checkpoint_goes_on_and_knows_every_step(tmp_path):
    models, path = random_models(5, 6), tmp_path / "seasons.ckpt"

    def stop(step):
        if step.iteration == 3:
            raise KeyboardInterrupt

    with pytest.raises(mk.Interrupted) as stopped:
        mk.solve_resumable(lambda step: models[step], path, steps=6, on_step=stop)
    check(stopped.value.solution, models[3:])
    taken = []
    check(mk.solve_resumable(lambda t: models[t], path, steps=6, on_step=taken.append), models)
    assert len(taken) == 3
    models[4] = models[4].replace(rewards=0)
    with pytest.raises(mk.ModelError, match="another model"):
        mk.solve_resumable(lambda step: models[step], path, steps=6)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda step: None, "For step 0, the function must return a model"),
        (lambda: None, "function from the step"),
        (lambda step: mk.example("gambler" if step else "machine"), "same states"),
        (lambda step: mk.example("classic").replace(minimize=step > 0), "differ in minimize"),
        (lambda step: mk.example("classic").replace(slip=step), "Step 2: slip"),
    ],
)
def test_mistakes_are_explained(function, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.solve_horizon(function, 3)


def test_a_changing_model_has_only_its_own_horizon():
    model = mk.solve_horizon(season, 2).model
    for solve in mk.solve, mk.solve_average, lambda model: mk.solve_horizon(model, 3):
        with pytest.raises(mk.ModelError, match="changes with the step"):
            solve(model)


SCRIPT = """
import mdpkit as mk

def model_at(step, price=1):
    return mk.MDP.from_table([[[(1, 0, price * step)], [(1, 0, 1 / (5 - step))]]], discount=1)

def seasons(price):
    return lambda week: model_at(week, price)
"""


def test_the_command_takes_a_function_of_the_step(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)  # so that what the command adds is undone
    (tmp_path / "shop.py").write_text(SCRIPT)
    for name in "model_at", "seasons":
        answer = solved(f"shop.py:{name} --horizon 3 --set price=2 --discount 0.5 --start 0")
        assert answer["start_value"] == pytest.approx(0.2 + 1 + 1)
        assert answer["policy_by_step"] == [[1], [0], [0]]
    assert "Step 0" in run("solve shop.py:model_at --horizon 3 --trace --plot plan.png").stdout
    assert "--horizon N" in run("solve shop.py:model_at", status=2).stderr
    assert "ZeroDivisionError" in run("solve shop.py:model_at --horizon 6", status=2).stderr


@settings(max_examples=5)
@given(st.integers(0, 2**32))
def test_the_plan_earns_its_values(seed):
    models = random_models(seed, 4)
    plan = mk.solve_horizon(lambda step: models[step], 4, final_values={"s2": 3})
    assert mk.evaluate(plan.model, plan).values == pytest.approx(plan.values)
