"""Models whose rows are made a range of states at a time, and so need never be whole in memory."""

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from ...kernels.arrays import Mask, frozen, index_type
from ..base import Model, Outcome
from ..errors import ModelError, counted, first_true
from ..labels import Labels
from ..memory import ensure_rows_fit
from ..rows import Rows
from .checks import checked
from .mdp import MDP

# A block of this many transitions hides Python's overhead, and its temporaries stay small.
BLOCK_TRANSITIONS = 2**18


class LazyModel(Model):
    """A model that reads or computes its rows on request. `rows` joins them all in memory."""

    normalize: bool

    @abstractmethod
    def unchecked_block(self, first: int, stop: int) -> Rows:
        """The rows of states `first` to `stop`. Targets are numbered as in the whole model."""

    @property
    @abstractmethod
    def transition_count(self) -> int:
        """About how many transitions there are."""

    @abstractmethod
    def cuts(self, parts: int) -> list[int]:
        """Boundaries that split the states into ranges with about as many transitions each."""

    @property
    def block_states(self) -> int:
        """How many states to take at once."""
        return states_a_block(len(self.states), self.transition_count)

    def block(self, first: int, stop: int) -> Rows:
        """`unchecked_block`, checked."""
        states, rows = Labels("state", self.states[first:stop]), self.unchecked_block(first, stop)
        if (state := first_true(~np.isfinite(rows.terminal_values))) is not None:
            raise ModelError(f"State {states[state]!r}: a terminal's value must be finite.")
        return checked(
            rows,
            states,
            self.actions,
            minimize=self.minimize,
            normalize=self.normalize,
            target_count=len(self.states),
        )[0]

    def blocks(self) -> Iterator[Rows]:
        """Every block in turn."""
        return (self.block(*span) for span in spans(0, len(self.states), self.block_states))

    def build(self) -> MDP:
        """The whole model, in memory."""
        built = MDP(
            self.rows,
            self.states,
            self.actions,
            discount=self.discount,
            start=self.start_distribution,
            minimize=self.minimize,
            rate=self.rate if self.continuous_time else None,
        )
        built._set(_placement=self._placement, _measures=self.measures, must_end=self.must_end)
        return built

    def replace(self, **changes: Any) -> Self:
        """As `Model.replace`. With other `rewards` it is built, and so becomes an `MDP`."""
        if "rewards" in changes:
            return cast(Self, self.build().replace(**changes))
        return super().replace(**changes)

    @cached_property
    def rows(self) -> Rows:
        ensure_rows_fit(len(self.states), self.transition_count)
        return join(self.blocks(), len(self.states))

    @cached_property
    def largest_reward(self) -> float:
        return self.rows.largest_reward()

    def note_largest_reward(self, largest: float) -> None:
        """Spare `largest_reward` from joining the rows, once every block has been seen."""
        self._set(largest_reward=largest)

    @cached_property
    def terminal(self) -> Mask:
        blocks = [self.rows] if "rows" in self.__dict__ else self.blocks()
        return frozen(np.concatenate([np.diff(rows.state_starts) == 0 for rows in blocks]))

    def actions_of(self, state: int) -> list[int]:
        return self.block(state, state + 1).actions_of(0)

    def outcomes(self, state: int, action: int) -> list[Outcome]:
        return self.block(state, state + 1).outcomes(0, action)

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {counted(len(self.states), 'state')}, "
            f"{counted(len(self.actions), 'action')}, "
            f"about {self.transition_count:,} transitions, discount {self.discount}>"
        )


def spans(first: int, stop: int, length: int) -> Iterator[tuple[int, int]]:
    """Consecutive ranges of at most this length that cover `first` to `stop`."""
    return ((begin, min(begin + length, stop)) for begin in range(first, stop, length))


def states_a_block(states: int, transitions: int) -> int:
    return max(1, BLOCK_TRANSITIONS * states // (transitions + states))


def balanced_cuts(transitions_before: Callable[[int], float], states: int, parts: int) -> list[int]:
    """Boundaries that give each part about as many transitions. A state counts as one more."""

    def work_before(state: int) -> float:
        return transitions_before(state) + state

    total = work_before(states)
    goals = (total * part / parts for part in range(1, parts))
    return [0, *(bisect_left(range(states), goal, key=work_before) for goal in goals), states]


def join(blocks: Iterable[Rows], state_count: int) -> Rows:
    """A copy of consecutive blocks as one. They must agree in which optional arrays they have."""
    kinds: dict[str, Any] = {
        "state_starts": np.int64,
        "row_starts": np.uint64,
        "targets": index_type(state_count),
        **dict.fromkeys(
            ("probabilities", "rewards", "terminal_values", "outcome_rewards"), np.float64
        ),
        "actions": np.int64,
        "done": np.bool_,
    }
    # A large bytearray grows where it lies, so the model is never held twice.
    buffers = {
        name: bytearray() for name in ("targets", "probabilities", "rewards", "terminal_values")
    }
    buffers |= {"state_starts": bytearray(8), "row_starts": bytearray(8)}
    rows_before, entries_before, error = 0, 0, 0.0
    for block in blocks:
        arrays = {name: getattr(block, name) for name in kinds}
        arrays["state_starts"] = block.state_starts[1:] + rows_before
        arrays["row_starts"] = block.row_starts[1:] + np.uint64(entries_before)
        for name, array in arrays.items():
            if array is not None:
                piece = np.ascontiguousarray(array, kinds[name])
                buffers.setdefault(name, bytearray()).extend(piece.data)
        rows_before += len(block.rewards)
        entries_before += len(block.targets)
        error = max(error, block.reward_error)
    joined = {name: np.frombuffer(buffer, kinds[name]) for name, buffer in buffers.items()}
    joined["row_starts"] = joined["row_starts"].astype(index_type(entries_before), copy=False)
    held: dict[str, Any] = {name: frozen(array) for name, array in joined.items()}
    return Rows(**held, reward_error=error)


def transition_count(model: Model) -> int:
    if isinstance(model, LazyModel):
        return model.transition_count
    return model.transitions_before(len(model.states))


def blocks_of(model: Model, first: int, stop: int) -> Iterator[tuple[int, Rows]]:
    """Any model's states `first` up to `stop` in blocks, each after the number of its first."""
    if isinstance(model, LazyModel):
        length = model.block_states
    else:
        length = states_a_block(len(model.states), transition_count(model))
    return ((begin, model.block(begin, end)) for begin, end in spans(first, stop, length))
