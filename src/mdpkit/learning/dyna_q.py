"""Dyna-Q (Sutton 1990), as in Sutton and Barto's section 8.2."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..kernels import learning as steps
from ..kernels.arrays import Floats, Ints
from ..kernels.jit import inlined, kernel
from ..model import ModelError
from ..model.inputs import whole
from .learner import Learner

_UNTRIED, _DONE = -2, -1
_MOST_PLANNING = 100_000


class _Experience(NamedTuple):
    """The last outcome of each pair. States and actions are listed as they were first tried."""

    rewards: Floats
    following: Ints  # the next state, _DONE or _UNTRIED
    states: Ints
    state_count: Ints
    actions: Ints
    action_counts: Ints


@kernel(steps.EXACT)
def _play(env: steps.Environment, agent: steps.Agent, planning: int, known: _Experience) -> None:
    while steps.begin_episode(env, agent):
        while steps.is_running(agent):
            state = steps.current_state(agent)
            action = steps.epsilon_greedy(agent, state)
            reward, following, done = steps.take(env, agent, action)
            _remember(known, state, action, reward, _DONE if done else following)
            steps.update(agent, _target(env, agent, known, state, action))
            for _ in range(planning):
                state = known.states[int(agent.rng.random() * known.state_count[0])]
                action = known.actions[state, int(agent.rng.random() * known.action_counts[state])]
                steps.move_towards(agent, state, action, _target(env, agent, known, state, action))


@inlined(steps.EXACT)
def _target(
    env: steps.Environment, agent: steps.Agent, known: _Experience, state: int, action: int
) -> float:
    following = known.following[state, action]
    ahead = 0.0 if following == _DONE else steps.best_value(agent, following)
    return float(known.rewards[state, action] + env.discount * ahead)


@inlined(steps.EXACT)
def _remember(known: _Experience, state: int, action: int, reward: float, following: int) -> None:
    if known.action_counts[state] == 0:
        known.states[known.state_count[0]] = state
        known.state_count[0] += 1
    if known.following[state, action] == _UNTRIED:
        known.actions[state, known.action_counts[state]] = action
        known.action_counts[state] += 1
    known.rewards[state, action], known.following[state, action] = reward, following


@dataclass(frozen=True, kw_only=True)
class DynaQ(Learner):
    """Q-learning that also replays the last outcome of pairs that it has tried, picked at random.
    See `Learner` for the other arguments.

    Args:
        planning: How many it replays after each real step.
    """

    planning: int = 10

    name = "Dyna-Q"
    play = _play

    def __post_init__(self) -> None:
        super().__post_init__()
        if whole("planning", self.planning) > _MOST_PLANNING:
            raise ModelError(f"planning can be at most {_MOST_PLANNING:,}, not {self.planning:,}.")

    @property
    def updates_a_step(self) -> int:
        return 1 + int(self.planning)

    def memory(self, states: int, actions: int) -> tuple[int, _Experience]:
        table = states, actions
        lists = (np.zeros(shape, np.int64) for shape in (states, 1, table, states))
        return int(self.planning), _Experience(np.zeros(table), np.full(table, _UNTRIED), *lists)
