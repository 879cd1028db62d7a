"""What single and vector environments share: what a step pays, and which actions a state has."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property, partial
from itertools import accumulate
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..kernels.arrays import Floats, Ints, Mask
from ..kernels.sampling import Drawn, draw_entry, draw_move, step_all
from ..model import Model, ModelError
from ..model.base import Sampler, ensure_model
from ..model.labels import Labels
from ..model.starts import Starts
from ..upward import upward

T = TypeVar("T")
Transition = tuple[float, int, float, bool]  # probability, next state, reward, terminated

# Masks are made as they are needed if a table would take more bytes than this and than the values.
_MASK_TABLE_LIMIT = 1 << 26
_MOST_LISTED_PAIRS = 10_000  # of about three outcomes each


class Dynamics:
    """A model as a Gymnasium environment plays it.

    Costs are negative rewards, and the step into a terminal also pays its discounted value. An
    unavailable action plays the state's first available one, so that the optimum stays the model's.
    """

    def __init__(self, model: Model) -> None:
        # A step is too short to check borrowed arrays in.
        self.model = model = ensure_model(model).detached()
        self.starts = Starts(model)
        self.action_count = max(1, len(model.actions))
        self._sampler = model.sampler()
        self._arrays = (None, None) if self._sampler else model.sampling_arrays()

    @cached_property
    def terminal_values(self) -> Floats:
        return self.model.terminal_values()

    def interpreted_draw(self) -> Callable[[int, int, float], Drawn]:
        """Given a state that has actions, an action and a number from 0 to 1, draw a step.

        For one step, calling compiled code would cost more than it saves. A small model's steps are
        listed once. A large one runs the kernels' own draw as Python, over memory views, which are
        read several times faster than arrays.
        """
        if self._sampler:
            return partial(_draw_by, self._sampler)
        board, table = self._arrays
        pairs = len(self.model.states) * self.action_count
        if max(pairs, 0 if table is None else len(table.targets) // 3) <= _MOST_LISTED_PAIRS:
            return self._listed_draw()
        fields: Any = board or table
        viewed = fields._make(
            each.data if isinstance(each, np.ndarray) else each for each in fields
        )
        return partial(draw_entry if board is None else draw_move, viewed, self.model.discount)

    def step_all(
        self, states: Ints, actions: Ints, resting: Mask, uniforms: Floats
    ) -> tuple[Floats, Mask]:
        """Move the `states` that are not resting. Returns the rewards, and which have ended."""
        model, rewards, ended = self.model, np.zeros(len(states)), np.zeros(len(states), bool)
        if self._sampler is None:
            inputs: Any = (*self._arrays, model.discount, model.sign, self.action_count)
            inputs += actions.astype(np.int64), uniforms, resting, states, rewards, ended
            fault = step_all.compiled(*inputs)
        else:
            (envs,) = (~resting).nonzero()
            fault = next(iter(envs[(actions[envs] < 0) | (actions[envs] >= self.action_count)]), -1)
            if fault < 0:
                streams = uniforms[envs].view(np.uint64)
                states[envs], paid, ended[envs] = self._sampler(
                    states[envs], actions[envs], streams
                )
                rewards[envs] = model.sign * paid
        if fault >= 0:
            raise refuse_action(actions.item(fault), self.action_count)
        return rewards, ended

    def _listed_draw(self) -> Callable[[int, int, float], Drawn]:
        @cache
        def steps_of(state: int, action: int) -> tuple[list[float], list[Drawn]]:
            listed, sign = self.transitions(state, action), self.model.sign
            thresholds = list(accumulate(probability for probability, *_ in listed[:-1]))
            return thresholds, [(target, sign * paid, ends) for _, target, paid, ends in listed]

        def draw(state: int, action: int, uniform: float) -> Drawn:
            thresholds, steps = steps_of(state, action)
            return steps[bisect_right(thresholds, uniform)]

        return draw

    def starts_for(self, options: Mapping[str, Any] | None) -> Starts:
        """Where a `reset` with these options starts."""
        if not options or options.get("start") is None:
            return self.starts
        return Starts(self.model.replace(start=options["start"]))

    def transitions(self, state: int, action: int) -> list[Transition]:
        model = self.model
        if model.terminal[state]:
            return [(1.0, state, 0.0, True)]
        outcomes = model.sampled_outcomes(state, action) or model.sampled_outcomes(
            state, model.actions_of(state)[0]
        )
        listed = []
        for probability, target, reward, done in outcomes:
            if not done and model.terminal[target]:
                reward, done = reward + model.discount * float(self.terminal_values[target]), True
            listed.append((probability, target, model.sign * reward + 0.0, done))
        return listed

    def table(self) -> Mapping[int, Mapping[int, list[Transition]]]:
        """`P[state][action]`, each entry made as it is read."""
        actions = range(self.action_count)
        return _Computed(
            len(self.model.states), lambda state: {a: self.transitions(state, a) for a in actions}
        )

    def mask(self, state: int) -> NDArray[np.int8]:
        """1 for each action that the state has, in a new array."""
        if self._mask_table is not None:
            return self._mask_table[state].copy()  # type: ignore[no-any-return]
        mask = np.zeros(self.action_count, np.int8)
        mask[self.model.actions_of(state)] = 1
        return mask

    def masks(self, states: Ints) -> NDArray[np.int8]:
        if self._mask_table is None:
            return np.array([self.mask(state) for state in states.tolist()])
        return self._mask_table.take(states, axis=0)

    def replaces(self, state: int, action: int) -> bool:
        """Whether another action is played in place of this one, in a state that has some."""
        if self._mask_table is None:
            return action not in self.model.actions_of(state)
        return not self._mask_table.item(state, action)

    def replaced(self, states: Ints, actions: Ints, resting: Mask) -> Mask:
        """`replaces` for each environment that is not resting, whatever its state."""
        replaced = np.zeros(len(states), bool)
        if self._has_unavailable_actions:
            (envs,) = (~resting & ~self.model.terminal[states]).nonzero()
            replaced[envs] = self.masks(states)[envs, actions[envs]] == 0
        return replaced

    @cached_property
    def _has_unavailable_actions(self) -> bool:
        acting = np.count_nonzero(~self.model.terminal)
        table = self._mask_table
        return table is None or bool(np.count_nonzero(table) < acting * self.action_count)

    @cached_property
    def _mask_table(self) -> NDArray[np.int8] | None:
        model = self.model
        pairs = len(model.states) * len(model.actions)
        if not 0 < pairs <= max(_MASK_TABLE_LIMIT, 8 * len(model.states)):
            return None
        table: NDArray[np.int8] = model.pairs.available().view(np.int8)
        return table


def _draw_by(sampler: Sampler, state: int, action: int, uniform: float) -> Drawn:
    stream = np.array([uniform]).view(np.uint64)
    target, reward, ends = sampler(np.array([state]), np.array([action]), stream)
    return target.item(), reward.item(), ends.item()


def chosen_world(world: Model | str, settings: Mapping[str, Any]) -> Model:
    """The model that an environment's arguments describe."""
    if isinstance(world, str):
        example: Model = upward("example")(world, **settings)
        return example
    return world.replace(**settings) if settings and isinstance(world, Model) else world


def refuse_action(action: object, count: int) -> ModelError:
    return ModelError(f"There is no action {action!r}. Give a whole number from 0 to {count - 1}.")


class _Computed(Mapping[int, T], Generic[T]):
    def __init__(self, count: int, make: Callable[[int], T]) -> None:
        self._states, self._make = Labels("state", range(count)), make

    def __getitem__(self, state: int) -> T:
        number = self._states.find(state)
        if number is None:
            raise KeyError(state)
        return self._make(number)

    def __iter__(self) -> Iterator[int]:
        return iter(self._states)

    def __len__(self) -> int:
        return len(self._states)

    def __repr__(self) -> str:
        return f"<P[state][action] for {len(self):,} states>"
