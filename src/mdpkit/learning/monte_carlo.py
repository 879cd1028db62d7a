"""First-visit Monte Carlo control, as in Sutton and Barto's sections 5.3 and 5.4."""

from dataclasses import dataclass

import numpy as np

from ..kernels import learning as steps
from ..kernels.arrays import Ints
from ..kernels.jit import kernel
from .learner import Learner
from .schedules import Schedule


@kernel(steps.EXACT)
def _play(env: steps.Environment, agent: steps.Agent, exploring_starts: bool, seen: Ints) -> None:
    while steps.begin_episode(env, agent):
        state, length = steps.current_state(agent), 0
        while steps.is_running(agent):
            epsilon = 1.0 if exploring_starts and length == 0 else steps.current_epsilon(agent)
            action = steps.choose(agent, state, epsilon)
            seen[state, action] += 1
            _, state, _ = steps.take(env, agent, action)
            length += 1
        earned = 0.0
        for step in range(length - 1, -1, -1):
            earned = steps.flushed(env.sign * agent.rewards[step] + env.discount * earned)
            state, action = agent.states[step], agent.actions[step]
            seen[state, action] -= 1
            if seen[state, action] == 0:  # the first visit
                steps.update_step(agent, step, earned)


@dataclass(frozen=True, kw_only=True)
class MonteCarlo(Learner):
    """Learns after each episode, from the return G that followed each pair's first visit. By
    default Q(s, a) is the mean of those returns. See `Learner` for the other arguments.

        Q(s, a) += alpha * (G - Q(s, a))

    Args:
        exploring_starts: Start in any state, with any action.
    """

    alpha: Schedule | str = "1/n"
    exploring_starts: bool = False

    name = "Monte Carlo"
    play = _play

    @property
    def starts_anywhere(self) -> bool:
        return bool(self.exploring_starts)

    def memory(self, states: int, actions: int) -> tuple[bool, Ints]:
        return self.starts_anywhere, np.zeros((states, actions), np.int64)
