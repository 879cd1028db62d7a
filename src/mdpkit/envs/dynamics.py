"""What environments and simulations share: where episodes start, and what a step pays."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property, partial
from itertools import accumulate
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..examples import example
from ..kernels.arrays import Floats, Indices, Ints, frozen
from ..kernels.grid.moves import Board
from ..kernels.sampling import Drawn, RowArrays, draw_entry, draw_move
from ..model import GridWorld, Model, ModelError
from ..model.base import Start, ensure_model
from ..model.labels import Labels
from ..solvers.policies import available_actions

T = TypeVar("T")
Transition = tuple[float, int, float, bool]  # probability, next state, reward, terminated

# With more states times actions than this, a sparse model's masks are made as they are needed.
_MASK_TABLE_LIMIT = 1 << 26
_MOST_LISTED_PAIRS = 10_000  # of about three outcomes each


class Starts:
    """The model's start, or if it has none, every state that has an action, equally."""

    def __init__(self, model: Model) -> None:
        start = model.start_distribution
        if start is None:
            states = np.flatnonzero(~model.terminal)
            if not len(states):
                raise ModelError("Every state is terminal, so no episode can start. Give a start.")
            start = Start(states, np.broadcast_to(1 / len(states), len(states)))
        self.states, self.probabilities = start

    @cached_property
    def _thresholds(self) -> Floats:
        return np.cumsum(self.probabilities[:-1])

    def draw(self, rng: np.random.Generator, count: int) -> Ints:
        if len(self.states) == 1:
            return self.states.repeat(count)
        return self.states[self._thresholds.searchsorted(rng.random(count), side="right")]

    def draw_one(self, rng: np.random.Generator) -> int:
        return self.states.item(0) if len(self.states) == 1 else self.draw(rng, 1).item()

    def mean(self, values: Floats) -> float:
        return float((self.probabilities * values[self.states]).sum())


class Dynamics:
    """A model as a Gymnasium environment plays it.

    Costs are negative rewards, and the step into a terminal also pays its discounted value. An
    unavailable action plays the state's first available one, so that the optimum stays the model's.
    """

    def __init__(self, model: Model) -> None:
        ensure_model(model)
        self.model = model
        self.starts = Starts(model)
        self.action_count = max(1, len(model.actions))

    @cached_property
    def terminal_values(self) -> Floats:
        model = self.model
        return model.terminal_values()

    @cached_property
    def arrays(self) -> tuple[Board | None, RowArrays | None]:
        """The first two arguments of the sampling kernels."""
        if isinstance(self.model, GridWorld):
            return self.model.board, None
        rows = self.model.rows
        return None, RowArrays(
            *(
                rows.state_starts,
                _mixable(rows.row_starts),
                _mixable(rows.targets),
                rows.probabilities,
            ),
            *(rows.rewards, rows.terminal_values),
            actions=_or_empty(rows.actions, np.int64),
            outcome_rewards=_or_empty(rows.outcome_rewards, np.float64),
            done=_or_empty(rows.done, np.bool_),
        )

    def interpreted_draw(self) -> Callable[[int, int, float], Drawn]:
        """Given a state that has actions, an action and a number from 0 to 1, draw a step.

        For one step, calling compiled code would cost more than it saves. A small model's steps are
        listed once. A large one runs the kernels' own draw as Python, over memory views, which are
        read several times faster than arrays.
        """
        board, table = self.arrays
        pairs = len(self.model.states) * self.action_count
        if max(pairs, 0 if table is None else len(table.targets) // 3) <= _MOST_LISTED_PAIRS:
            return self._listed_draw()
        fields: Any = board or table
        viewed = fields._make(
            each.data if isinstance(each, np.ndarray) else each for each in fields
        )
        return partial(draw_entry if board is None else draw_move, viewed, self.model.discount)

    def _listed_draw(self) -> Callable[[int, int, float], Drawn]:
        @cache
        def menu(state: int, action: int) -> tuple[list[float], list[Drawn]]:
            listed, sign = self.transitions(state, action), self.model.sign
            thresholds = list(accumulate(probability for probability, *_ in listed[:-1]))
            return thresholds, [(target, sign * paid, ends) for _, target, paid, ends in listed]

        def draw(state: int, action: int, luck: float) -> Drawn:
            thresholds, steps = menu(state, action)
            return steps[bisect_right(thresholds, luck)]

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
        outcomes = model.outcomes(state, action) or model.outcomes(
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

    @cached_property
    def _mask_table(self) -> NDArray[np.int8] | None:
        model = self.model
        pairs = len(model.states) * len(model.actions)
        if not (isinstance(model, GridWorld) or 0 < pairs <= _MASK_TABLE_LIMIT):
            return None
        table: NDArray[np.int8] = available_actions(model).view(np.int8)
        return table


def chosen_world(world: Model | str, settings: Mapping[str, Any]) -> Model:
    """The model that an environment's arguments describe."""
    if isinstance(world, str):
        return example(world, **settings)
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


def _mixable(indices: Indices) -> Indices:
    """Numba would turn a sum of uint64 and int64 into a float."""
    return indices.view(np.int64) if indices.itemsize == 8 else indices


def _or_empty(array: NDArray[Any] | None, dtype: type) -> NDArray[Any]:
    return frozen(np.empty(0, dtype)) if array is None else array
