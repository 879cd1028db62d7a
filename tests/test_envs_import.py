"""Gymnasium's tabular environments as models."""

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.envs.toy_text import FrozenLakeEnv

import mdpkit as mk
from mdpkit.envs import time_limit


@pytest.mark.parametrize(
    ("name", "undiscounted", "discounted"),
    [
        ("FrozenLake-v1", 14 / 17, 0.542026),
        ("FrozenLake8x8-v1", 1, 0.414640),
        ("CliffWalking-v1", -13, -12.247898),
        ("Taxi-v4", 7.93, 6.327464),
    ],
)
def test_known_values_which_the_policy_then_earns(name, undiscounted, discounted):
    env = gymnasium.make(name, max_episode_steps=-1)
    model = mk.from_gymnasium(env, discount=1)
    assert mk.solve(model.replace(discount=0.99)).start_value == pytest.approx(discounted, abs=2e-6)
    solution = mk.solve(model)
    assert solution.start_value == pytest.approx(undiscounted, abs=2e-6)

    totals = np.zeros(300)
    for episode in range(len(totals)):
        observation, _ = env.reset(seed=episode)
        for _ in range(20_000):
            observation, reward, terminated, _, _ = env.step(solution.policy[observation])
            totals[episode] += reward
            if terminated:
                break
    assert abs(totals.mean() - undiscounted) <= 4 * totals.std() / len(totals) ** 0.5


@pytest.mark.parametrize(
    ("name", "steps", "chance"),
    [("FrozenLake-v1", 100, 0.744190), ("FrozenLake8x8-v1", 200, 0.913220)],
)
def test_the_best_chance_within_the_time_limit(name, steps, chance):
    assert time_limit(name) == steps
    best = mk.solve_horizon(mk.from_gymnasium(name, discount=1), steps)
    assert best.start_value == pytest.approx(chance, abs=1e-6)


def test_the_tightest_time_limit_counts():
    assert time_limit("CliffWalking-v1") is None
    assert time_limit(wrappers.TimeLimit(gymnasium.make("FrozenLake-v1"), 500)) == 100


@pytest.mark.parametrize(
    "make",
    [
        lambda: gymnasium.make("Taxi-v4", is_rainy=True),
        lambda: gymnasium.make("CliffWalkingSlippery-v1"),
        lambda: gymnasium.make("FrozenLake-v1", success_rate=0.9, render_mode="ansi_list"),
        lambda: gymnasium.Wrapper(wrappers.RecordEpisodeStatistics(gymnasium.make("Taxi-v4"))),
        lambda: mk.make_env(mk.example("gambler")),
    ],
)
def test_faithful_environments_are_taken_and_left_undisturbed(make):
    env = make()
    state, _ = env.reset(seed=5)
    luck = env.unwrapped.np_random.bit_generator.state
    assert len(mk.from_gymnasium(env, discount=0.9).states) == env.observation_space.n
    assert (env.unwrapped.s, env.unwrapped.np_random.bit_generator.state) == (state, luck)


class Table(gymnasium.Env):
    def __init__(self, P):
        self.P = P
        self.observation_space = self.action_space = gymnasium.spaces.Discrete(2)


def test_numbers_are_the_environments_whatever_order_p_has():
    P = {1: {1: [(1, 0, 5, True)]}, 0: {1: [(1, 0, 1, True)], 0: [(1, 1, 0, False)]}}
    solution = mk.solve(mk.from_gymnasium(Table(P), discount=1))
    assert solution.policy.tolist() == [0, 1]
    assert solution.values == pytest.approx([5, 5])
    assert solution.start_value is None


class Taxed(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward - 0.01, *rest


class NotSlippery(FrozenLakeEnv):
    """Its steps are all in P, but not with P's probabilities."""

    def step(self, action):
        listed = self.P[self.s][action]
        _, self.s, reward, terminated = listed[len(listed) // 2]
        return self.s, reward, terminated, False, {}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gymnasium.make("Taxi-v4", fickle_passenger=True), "fickle_passenger=False"),
        (lambda: wrappers.ClipReward(FrozenLakeEnv(), 0, 0.5), "ClipReward can change"),
        (lambda: wrappers.StickyAction(FrozenLakeEnv(), 0.1), "StickyAction can change"),
        (lambda: wrappers.FlattenObservation(FrozenLakeEnv()), "FlattenObservation can change"),
        (Taxed, "reward -0.01.* probability of 0\\."),
        (NotSlippery, "probability of 0.333"),
        (lambda: "Blackjack-v1", "no table of transitions"),
        (lambda: "FrozenLak-v1", "Did you mean: `FrozenLake`"),
        (lambda: gymnasium.make_vec("FrozenLake-v1", 2), "Expected one environment"),
        (lambda: Table({0: {}}), "no entry for state 1"),
        (lambda: Table([{2: []}, {}]), "lists action 2"),
        (lambda: Table(np.eye(2)), "from_arrays"),
    ],
)
def test_what_p_does_not_describe_is_refused(make, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.from_gymnasium(make(), discount=0.9)


class Ring:
    """Only its `reset` says where it starts."""

    def __init__(self, choose):
        self.P = {state: {0: [(1.0, (state + 1) % 3, 1.0, False)]} for state in range(3)}
        self.choose, self.s, self.rng = choose, 0, np.random.default_rng(0)

    def reset(self):
        self.s = self.choose(self)
        return self.s, {}

    def step(self, action):
        self.s = (self.s + 1) % 3
        return self.s, 1.0, False, False, {}


def after_many_episodes(env):
    env.episodes = getattr(env, "episodes", 0) + 1
    return int(env.episodes > 10**6)


@pytest.mark.parametrize(
    ("choose", "start"),
    [
        (lambda env: 2, 2),
        (lambda env: 0, 0),
        (lambda env: env.s, None),
        (lambda env: int(env.rng.integers(3)), None),
        (lambda env: int(env.rng.random() < 1e-9), None),
        (lambda env: int(np.random.random() < 1e-9), None),  # noqa: NPY002
        (after_many_episodes, None),
    ],
)
def test_only_a_certain_start_is_taken_from_reset(choose, start):
    env = Ring(choose)
    assert mk.from_gymnasium(env, discount=0.5).start == start
    assert mk.from_gymnasium(env, discount=0.5, start=1).start == 1
    assert env.s == 0
