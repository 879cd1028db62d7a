"""What every learner has."""

from dataclasses import dataclass
from typing import Any, ClassVar

from ..kernels.jit import Kernel
from .schedules import Schedule, by_episode, step_sizes


@dataclass(frozen=True, kw_only=True)
class Learner:
    """A way to learn Q-values from episodes, as in Sutton and Barto's Reinforcement Learning.

    Args:
        alpha: The step size. A number; a pair, for a straight line from the first episode to the
            last; a function of the episode, from 0; or "1/n" or "1/n^0.7", where n counts the
            updates of each state and action.
        epsilon: The probability of a random action: a number, a pair or a function.
        initial: The first Q-values: a number, or an array of shape (states, actions).
    """

    alpha: Schedule | str = 0.1
    epsilon: Schedule = 0.1
    initial: Any = 0.0

    name: ClassVar[str]
    # It takes an environment, an agent, and then whatever `memory` gives.
    play: ClassVar[Kernel[..., None]]

    def __post_init__(self) -> None:
        step_sizes(self.alpha, 0)
        by_episode("epsilon", self.epsilon, 0)

    @property
    def starts_anywhere(self) -> bool:
        """Whether episodes start in any state that has an action, in place of the model's start."""
        return False

    @property
    def updates_a_step(self) -> int:
        return 1

    def memory(self, states: int, actions: int) -> tuple[Any, ...]:
        """What one run keeps besides its Q-values."""
        return ()
