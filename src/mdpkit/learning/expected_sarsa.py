"""Expected SARSA (John 1994), as in Sutton and Barto's section 6.6."""

import math

from ..kernels import learning as steps
from ..kernels.jit import inlined, kernel
from .learner import Learner


@kernel(steps.EXACT)
def _play(env: steps.Environment, agent: steps.Agent) -> None:
    while steps.begin_episode(env, agent):
        state = steps.current_state(agent)
        while steps.is_running(agent):
            action = steps.epsilon_greedy(agent, state)
            reward, state, done = steps.take(env, agent, action)
            ahead = 0.0 if done else _expected_value(agent, state)
            steps.update(agent, reward + env.discount * ahead)


@inlined(steps.EXACT)
def _expected_value(agent: steps.Agent, state: int) -> float:
    total, available = 0.0, 0
    for action in range(agent.q.shape[1]):
        if agent.q[state, action] > -math.inf:
            total += agent.q[state, action]
            available += 1
    epsilon = steps.current_epsilon(agent)
    return (1 - epsilon) * steps.best_value(agent, state) + epsilon * (total / available)


class ExpectedSarsa(Learner):
    """SARSA with a mean over its epsilon-greedy policy.

        Q(s, a) += alpha * (r + discount * sum_b policy(b | s') Q(s', b) - Q(s, a))

    See `Learner` for the arguments.
    """

    name = "Expected SARSA"
    play = _play
