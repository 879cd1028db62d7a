"""Environments and simulations of factored models, with outcomes listed or drawn through `step`."""

import gymnasium
import numpy as np
import pytest
from factored_models import RandomModel, dense

import mdpkit as mk
from mdpkit.model.factored import model as factored


@pytest.fixture(params=["listed", "drawn"], autouse=True)
def either_way(request, monkeypatch):
    if request.param == "drawn":
        monkeypatch.setattr(factored, "_MOST_LISTED", 0)


def coin(stakes):
    return mk.FactoredModel(
        lambda heads, stake, toss: (
            {"heads": heads + toss},
            np.where(stake <= 2, stakes[0] * stake * (2 * toss - 1), -np.inf),
        ),
        states={"heads": range(4)},
        actions={"stake": [3, 1, 2]},
        shocks={"toss": mk.Shock([0, 1], [0.25, 0.75])},
        terminal=lambda heads: heads == 3,
        start=0,
        discount=0.9,
    )


@pytest.mark.parametrize("seed", range(12))
def test_steps_follow_the_flattened_model(seed):
    stated, count = RandomModel(seed, lengths=(2, 3)), 4000
    table, model = stated.table(), stated.build(0.9)
    P, R = dense(table, len(model.actions))
    for state, action in np.argwhere(np.isfinite(R))[::7][:3].tolist():
        world = model.replace(start=model.states[state])
        envs = gymnasium.make_vec("mdpkit/GridWorld-v0", num_envs=count, world=world)
        envs.reset(seed=seed)
        targets, rewards, ended, *_ = envs.step(np.full(count, action))
        shares = np.bincount(targets, minlength=len(table)) / count
        assert shares == pytest.approx(P[state, action], abs=0.035)
        assert not shares[P[state, action] == 0].any()
        assert ended.tolist() == [not table[target] for target in targets]
        possible = {(target, f"{float(paid):.8g}") for _, target, paid in table[state][action]}
        assert {(t, f"{r:.8g}") for t, r in zip(targets, rewards, strict=True)} <= possible


def test_an_environment_pays_each_toss_and_replaces_a_forbidden_action():
    env, seen = mk.make_env(coin([1])), set()
    for seed in range(30):
        env.reset(seed=seed)
        state, reward, ended, _, info = env.step(0)
        seen.add((state, reward, ended, *info["action_mask"]))
    assert seen == {(0, -1, False, 0, 1, 1), (1, 1, False, 0, 1, 1)}


@pytest.mark.parametrize("policy", ["uniform", np.array([2, 2, 1, 0])])
def test_simulated_returns_vary_around_the_exact_value(policy):
    played = mk.simulate(coin([1]), policy, episodes=4000)
    low, high = played.interval
    assert abs(played.mean - played.exact) < high - low
    assert played.returns.min() < 0 < played.exact
    assert played.exits == {3: 1}
    assert [len(path) - 1 for path in played.paths] == played.lengths[:3].tolist()
    assert all(path[-1] == 3 and set(np.diff(path)) <= {0, 1} for path in played.paths)


def test_a_function_that_has_changed_is_not_played():
    stakes = [1]
    model = coin(stakes)
    before = mk.solve(model).values
    stakes[0] = 5
    assert np.array_equal(mk.solve(model).values, before)
    with pytest.raises(mk.ModelError, match="no longer return what they did for the reward"):
        mk.simulate(model, "uniform")
