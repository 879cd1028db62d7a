"""Q-learning (Watkins 1989), as in Sutton and Barto's section 6.5."""

from ..kernels import learning as steps
from ..kernels.jit import kernel
from .learner import Learner


@kernel(steps.EXACT)
def _play(env: steps.Environment, agent: steps.Agent) -> None:
    while steps.begin_episode(env, agent):
        state = steps.current_state(agent)
        while steps.is_running(agent):
            action = steps.epsilon_greedy(agent, state)
            reward, state, done = steps.take(env, agent, action)
            ahead = 0.0 if done else steps.best_value(agent, state)
            steps.update(agent, reward + env.discount * ahead)


class QLearning(Learner):
    """Learns the optimal values, however it explores.

        Q(s, a) += alpha * (r + discount * max_b Q(s', b) - Q(s, a))

    See `Learner` for the arguments.
    """

    name = "Q-learning"
    play = _play
