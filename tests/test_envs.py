"""Models as Gymnasium environments, one at a time and in batches."""

import copy
import pickle
import subprocess
import sys
from collections import Counter

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

import mdpkit as mk
from mdpkit.envs import dynamics
from mdpkit.examples import NAMES

ID = "mdpkit/GridWorld-v0"


def shop():
    """Costs, unavailable actions, a terminal with a value, `done` and a repeated next state."""
    table = {
        "open": {
            "wait": [(0.5, "open", 1), (0.2, "open", 4), (0.3, "busy", 0), (0.0, "sold", 9)],
            "sell": [(0.6, "sold", 2), (0.4, "sold", 3, True)],
        },
        "busy": {"hire": [(0.9, "open", 5), (0.1, "busy", 7, True)], "wait": [(1, "busy", np.inf)]},
    }
    return mk.MDP.from_table(table, terminals={"sold": 10}, discount=0.5, minimize=True)


MODELS = {
    "classic": lambda: mk.example("classic"),
    "diagonals": lambda: mk.example("trap", moves=8, slip=0.4, bump_reward=-1, minimize=True),
    "teleport": lambda: mk.example("teleport", slip=0.3),
    "shop": shop,
}


def assert_follows(listed, counts):
    expected = Counter()
    for chance, *step in listed:
        expected[tuple(step)] += chance
    assert counts.keys() <= expected.keys()
    for step, chance in expected.items():
        assert binomtest(counts[step], counts.total(), min(chance, 1)).pvalue > 1e-6


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
def test_every_example_passes_gymnasiums_checks(name):
    check_env(mk.make_env(mk.example(name)))


def test_importing_registers_the_trap_and_loads_nothing_heavy():
    script = (
        f"import sys, gymnasium, mdpkit; env = gymnasium.make({ID!r}); "
        "print(env.observation_space, env.action_space, env.reset(seed=0)[0]); env.step(1); "
        "print({'numba', 'scipy', 'matplotlib', 'PIL'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout == "Discrete(12) Discrete(4) 0\nset()\n"


def test_p_pays_terminal_values_and_turns_costs_into_rewards():
    assert mk.make_env(mk.example("classic", slip=0)).P[2][3] == [(1.0, 3, -0.02 + 0.99, True)]
    P = mk.make_env(shop()).P
    assert P[0][1] == [(0.6, 2, -(2 + 0.5 * 10), True), (0.4, 2, -3, True)]
    assert P[1][0] == P[1][1] == P[1][2] == [(0.9, 0, -5, False), (0.1, 1, -7, True)]
    assert P[2][0] == [(1.0, 2, 0.0, True)]
    assert list(P) == [0, 1, 2]
    assert 3 not in P


@pytest.mark.parametrize("listed", [True, False], ids=["small", "large"])
@pytest.mark.parametrize("name", MODELS)
def test_step_follows_p(name, listed, monkeypatch):
    if not listed:
        monkeypatch.setattr(dynamics, "_MOST_LISTED_PAIRS", 0)
    env = mk.make_env(MODELS[name]())
    env.reset(seed=1)
    for state in np.flatnonzero(~env.model.terminal)[:7].tolist():
        for action in range(env.action_space.n):
            counts = Counter()
            for _ in range(1000):
                env.s = state
                counts[env.step(action)[:3]] += 1
            assert_follows(env.P[state][action], counts)


@pytest.mark.parametrize("name", MODELS)
def test_vector_step_follows_p(name):
    model = MODELS[name]()
    envs, P = gymnasium.make_vec(ID, 2000, world=model), mk.make_env(model).P
    envs.reset(seed=2)
    for state in np.flatnonzero(~model.terminal)[:7].tolist():
        for action in range(envs.single_action_space.n):
            envs.reset(options={"start": model.states[state]})
            *step, _, _ = envs.step(np.full(2000, action))
            assert_follows(P[state][action], Counter(zip(*(s.tolist() for s in step), strict=True)))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([".", ".", "#", "-2", "3"]), min_size=5, max_size=5),
    st.sampled_from([0, 0.3, 1]),
    st.sampled_from([4, 8]),
    st.sampled_from(["enter", "leave"]),
    st.booleans(),
)
def test_the_environment_has_its_models_optimum(cells, slip, moves, reward_on, minimize):
    world = mk.GridWorld.from_text(
        ["S " + " ".join(cells[:2]), " ".join(cells[2:])],
        **{"slip": slip, "moves": moves, "reward_on": reward_on, "minimize": minimize},
        numbers="exits",
        step_reward=-0.1,
        discount=0.8,
    )
    P, values = mk.make_env(world).P, np.zeros(6)
    P = {state: P[state] for state in P}
    for _ in range(100):
        values = [
            max(sum(p * (r + 0.8 * values[t] * (not end)) for p, t, r, end in row) for row in rows)
            for rows in (P[state].values() for state in P)
        ]
    assert values[0] == pytest.approx(world.sign * mk.solve(world).start_value, abs=1e-5)


def test_masks_list_the_available_actions(monkeypatch):
    for limit in 0, 100:
        monkeypatch.setattr(dynamics, "_MASK_TABLE_LIMIT", limit)
        mask = mk.make_env(shop()).reset(options={"start": "busy"})[1]["action_mask"]
        assert (mask.tolist(), mask.dtype) == ([0, 0, 1], np.int8)
        _, info = gymnasium.make_vec(ID, 2, world=shop()).reset(options={"start": "open"})
        assert info["action_mask"].tolist() == [[1, 1, 0]] * 2


def test_without_a_start_any_state_with_an_action_is_one():
    env = mk.make_env(shop())
    env.reset(seed=0)
    counts = Counter((env.reset()[0],) for _ in range(1000))
    assert_follows([(0.5, 0), (0.5, 1)], counts)
    assert env.initial_state_distrib.tolist() == [0.5, 0.5, 0]


def test_a_start_on_a_terminal_pays_its_value_once():
    model = mk.example("classic", start=(1, 3))
    env, envs = mk.make_env(model), gymnasium.make_vec(ID, 1, world=model)
    env.reset()
    assert [env.step(0)[:3] for _ in range(2)] == [(7, -1.0, True), (7, 0.0, True)]
    envs.reset()
    assert [each.item() for each in envs.step([0])[:3]] == [7, -1.0, True]


def test_a_seed_repeats_and_a_copy_carries_on_alike():
    def walk(env):
        return [env.step(step % 4)[0] for step in range(300)]

    env = gymnasium.make(ID, world="teleport", slip=0.5)
    env.reset(seed=3)
    first = walk(env)
    env.reset(seed=3)
    assert walk(env) == first
    copies = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    assert walk(copies[0]) == walk(copies[1]) == walk(env) != first


def test_a_huge_grid_is_played_without_a_matrix(monkeypatch):
    monkeypatch.setattr(mk.GridWorld, "rows", property(lambda _: pytest.fail("built the matrix")))
    world = mk.GridWorld(np.zeros((1000, 1000)), start=(500, 500), discount=0.9)
    env, envs = mk.make_env(world, render_mode="rgb_array"), gymnasium.make_vec(ID, 2, world=world)
    env.reset()
    envs.reset()
    assert env.step(3)[0] == env.P[500_500][3][0][1] == envs.step([3, 0])[0][0] == 500_501
    assert max(env.render().shape) <= 512


def test_misuse_is_explained():
    env, envs = gymnasium.make(ID), gymnasium.make_vec(ID, 2)
    for unready in (lambda: env.step(0)), (lambda: envs.step([0, 0])):
        with pytest.raises(gymnasium.error.ResetNeeded):
            unready()
    env.reset()
    envs.reset()
    for action in 4, -1, 1.5, "up":
        with pytest.raises(mk.ModelError, match="from 0 to 3"):
            env.step(action)
    with pytest.raises(mk.ModelError, match="no action -1"):
        envs.step([0, -1])
    with pytest.raises(mk.ModelError, match="2 whole numbers"):
        envs.step([0.5, 1])
    with pytest.raises(mk.ModelError, match="Did you mean 'trap'"):
        gymnasium.make(ID, world="trapp")
    with pytest.raises(mk.ModelError, match="Expected a model"):
        mk.make_env([[0, 1]])


def test_rendering_shows_the_agent(capsys):
    text, picture, human = (
        gymnasium.make(ID, slip=0, render_mode=mode) for mode in ("ansi", "rgb_array", "human")
    )
    for env in text, picture, human:
        env.reset()
    before = picture.render()
    for env in text, picture, human:
        env.step(3)
    assert text.render().split()[:12] == ". @ . . . # . -10 . . . +10".split()  # noqa: SIM905
    assert capsys.readouterr().out.endswith(text.render() + "\n")
    after = picture.render()
    assert (before[32, 32] == after[32, 96]).all()
    assert (before[32, 32] != after[32, 32]).any()


def assert_same(ours, theirs):
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = ([each[key] for key in sorted(each)] for each in (ours, theirs))
    if isinstance(ours, tuple | list):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_autoreset_matches_gymnasiums_own_vector_environment(mode):
    common = {"num_envs": 16, "world": "shortest", "max_episode_steps": 7}
    ours = gymnasium.make_vec(ID, autoreset_mode=mode, **common)
    theirs = gymnasium.make_vec(
        ID, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **common
    )
    assert isinstance(ours, mk.envs.ModelVectorEnv)
    assert ours.metadata["autoreset_mode"] is mode
    assert_same(ours.reset(seed=0), theirs.reset(seed=0))
    ends = np.zeros(2)
    for actions in np.random.default_rng(0).choice([0, 0, 1, 3, 3], (60, 16)):
        step = ours.step(actions)
        assert_same(step, theirs.step(actions))
        ends += step[2].sum(), step[3].sum()
        if mode is AutoresetMode.DISABLED and (over := step[2] | step[3]).any():
            with pytest.raises(gymnasium.error.ResetNeeded):
                ours.step(actions)
            assert_same(*(each.reset(options={"reset_mask": over}) for each in (ours, theirs)))
    assert ends.all()


def test_restoring_the_generator_replays_steps():
    env = mk.make_env(mk.GridWorld(np.zeros((9, 9)), slip=0.6, discount=0.9)).unwrapped
    env.reset(seed=1), env.step(0)
    state, stream = env.s, env.np_random.bit_generator.state
    path = [env.step(step % 4)[0] for step in range(40)]
    env.s, env.np_random.bit_generator.state = state, stream
    assert [env.step(step % 4)[0] for step in range(40)] == path


def test_a_list_of_seeds_may_hold_none():
    world = mk.GridWorld(np.zeros((30, 30)), discount=0.9)
    envs = gymnasium.make_vec("mdpkit/GridWorld-v0", 3, world=world)
    first, unseeded, again, later = (
        envs.reset(seed=seeds)[0].tolist() for seeds in [[5, None, 7], [None] * 3] * 2
    )
    assert first == again != unseeded == later


@pytest.mark.parametrize("table_limit", [0, 1000])
def test_info_says_when_an_unavailable_action_was_replaced(table_limit, monkeypatch):
    monkeypatch.setattr("mdpkit.envs.dynamics._MASK_TABLE_LIMIT", table_limit)
    table = {"a": {0: [(1, "b", 0)]}, "b": {action: [(1, "end", 0)] for action in range(1, 9)}}
    model = mk.MDP.from_table(table, terminals=["end"], start="a", discount=1)
    env, envs = mk.make_env(model), gymnasium.make_vec("mdpkit/GridWorld-v0", 2, world=model)
    env.reset(), envs.reset()
    assert [env.step(1)[4]["action_replaced"] for _ in range(3)] == [True, False, False]
    steps = [envs.step(np.array(actions))[4] for actions in ([0, 1], [0, 1], [-1, 99])]
    assert [info["action_replaced"].tolist() for info in steps] == [[0, 1], [1, 0], [0, 0]]
