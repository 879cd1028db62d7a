"""One simulated episode, in full."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from ..kernels.arrays import Floats, Ints
from ..model import Model


class Path(np.ndarray[Any, np.dtype[np.int64]]):
    """The numbers of an episode's states, from the start to the last.

    `actions`, `rewards` and each of `measures` have an entry for each step, so one fewer. The last
    reward includes the discounted value of a terminal state. A slice is a plain array.
    """

    actions: Ints
    rewards: Floats
    _model: Model
    _seed: int

    def __new__(cls, model: Model, states: Ints, actions: Ints, rewards: Floats, seed: int) -> Self:
        path = states.view(cls)
        path._model, path.actions, path.rewards, path._seed = model, actions, rewards, seed
        return path

    @property
    def states(self) -> Ints:
        return self.view(np.ndarray)

    @cached_property
    def measures(self) -> dict[str, Floats]:
        """What each step incurred, by name."""
        return {
            name: it.at(self.states[:-1], self.actions) for name, it in self._model.measures.items()
        }

    def __getitem__(self, key: Any) -> Any:
        return self.states[key]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._model, self.states, self.actions, self.rewards, self._seed)

    def __repr__(self) -> str:
        return repr(self.states)
