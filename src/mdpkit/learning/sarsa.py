"""SARSA (Rummery and Niranjan 1994), as in Sutton and Barto's section 6.4."""

from ..kernels import learning as steps
from ..kernels.jit import kernel
from .learner import Learner


@kernel(steps.EXACT)
def _play(env: steps.Environment, agent: steps.Agent) -> None:
    while steps.begin_episode(env, agent):
        action = steps.epsilon_greedy(agent, steps.current_state(agent))
        while steps.is_running(agent):
            reward, state, done = steps.take(env, agent, action)
            ahead = 0.0
            if not done:
                action = steps.epsilon_greedy(agent, state)
                ahead = agent.q[state, action]
            steps.update(agent, reward + env.discount * ahead)


class Sarsa(Learner):
    """Learns the values of its own exploring policy, from the action a' that it takes next.

        Q(s, a) += alpha * (r + discount * Q(s', a') - Q(s, a))

    See `Learner` for the arguments.
    """

    name = "SARSA"
    play = _play
