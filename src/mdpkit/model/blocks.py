"""Models whose rows are made a range of states at a time, and so need never be whole in memory."""

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ..kernels.arrays import Floats, Indices, Ints, Mask, frozen, index_type, starts_of
from .base import Model, Outcome
from .checks import checked
from .errors import ModelError
from .inputs import held, held_indices, number, whole
from .labels import Labels
from .mdp import MDP, Names
from .memory import ensure_rows_fit
from .rows import Rows

# A block of this many transitions hides Python's overhead, and its temporaries stay small.
BLOCK_TRANSITIONS = 2**18
# A function's model is sized up from this many evenly spaced runs of states.
_SAMPLES, _SAMPLE_STATES = 256, 8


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
        for state in np.flatnonzero(~np.isfinite(rows.terminal_values))[:1].tolist():
            raise ModelError(f"State {states[state]!r}: a terminal's value must be finite.")
        return checked(
            *(rows, states, self.actions),
            minimize=self.minimize,
            normalize=self.normalize,
            target_count=len(self.states),
        )[0]

    def blocks(self) -> Iterator[Rows]:
        """Every block in turn."""
        return (self.block(*span) for span in spans(0, len(self.states), self.block_states))

    def build(self) -> MDP:
        """The whole model, in memory."""
        return MDP(
            *(self.rows, self.states, self.actions),
            discount=self.discount,
            start=self.start_odds,
            minimize=self.minimize,
        )

    @cached_property
    def rows(self) -> Rows:
        ensure_rows_fit(len(self.states), self.transition_count)
        return join(self.blocks(), len(self.states))

    @cached_property
    def largest_reward(self) -> float:
        return largest_reward(self.rows)

    def note_largest_reward(self, largest: float) -> None:
        """Spare `largest_reward` from joining the rows, once every block has been seen."""
        self._set(largest_reward=largest)

    @cached_property
    def terminal(self) -> Mask:
        blocks = [self.rows] if "rows" in self.__dict__ else self.blocks()
        return frozen(np.concatenate([np.diff(rows.state_starts) == 0 for rows in blocks]))

    def actions_of(self, state: int) -> list[int]:
        return self._alone(state).actions_of(0)

    def outcomes(self, state: int, action: int) -> list[Outcome]:
        return self._alone(state).outcomes(0, action)

    def _alone(self, state: int) -> MDP:
        """Just enough of an `MDP` to look up one state's rows."""
        alone = MDP.__new__(MDP)
        alone._set(_rows=self.block(state, state + 1))
        return alone

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {len(self.states):,} states, {len(self.actions):,} actions, "
            f"about {self.transition_count:,} transitions, discount {self.discount}>"
        )


class BlockModel(LazyModel):
    """A model given by a vectorised function, which is called for one range of states at a time.

    `function(states)` takes an array of n consecutive state numbers. For A actions of up to K
    outcomes each, it returns these arrays, or any that broadcast to them:

    1. `next_states`, shaped (n, A, K).
    2. `probabilities`, shaped (n, A, K). An outcome whose probability is 0 is dropped.
    3. `rewards`, shaped (n, A): what each action pays on average, or -inf if it is unavailable.
    4. Optionally `terminal`, shaped (n,): true where a state ends the episode.
    5. Optionally `terminal_values`, shaped (n,): what those states are worth, by default 0.

    It must give a state the same rows whichever range that is in. `states` is how many there
    are, and the other settings are those of `MDP`.
    """

    _function: Callable[[Ints], Sequence[Any]]

    def __init__(
        self,
        function: Callable[[Ints], Sequence[Any]],
        states: int,
        *,
        discount: float,
        start: Any = None,
        minimize: bool = False,
        normalize: bool = False,
        action_labels: Names = None,
    ) -> None:
        if not callable(function):
            raise ModelError(f"Expected a function of an array of states, not {function!r}.")
        if whole("states", states, 1) >= 2**53:
            raise ModelError(f"{states:,} states are too many to number. Keep under 2**53.")
        self._set(_function=function, states=Labels("state", range(states)))
        self._set(discount=number("discount", discount, 0, 1), start_odds=self._read_start(start))
        self._set(minimize=bool(minimize), normalize=bool(normalize))
        action_count = self._call(0, 1)[2].shape[1]
        self._set(actions=Labels.given("action", action_labels, action_count))

    def unchecked_block(self, first: int, stop: int) -> Rows:
        targets, chances, rewards, terminal, ends = self._call(first, stop)
        if rewards.shape[1] != len(self.actions):
            raise ModelError(
                f"The function gives states {first} to {stop - 1} {rewards.shape[1]} actions, but "
                f"state 0 {len(self.actions)}. Give all as many, and mark some as unavailable."
            )
        acting = ~terminal
        kept = chances != 0
        kept[terminal[:, None] | (self.sign * rewards == -np.inf)] = False
        row_starts = starts_of(np.count_nonzero(kept, axis=2)[acting].ravel())
        entries = slice(None) if row_starts[-1] == kept.size else kept
        return Rows(
            frozen(starts_of(acting) * rewards.shape[1]),
            frozen(row_starts.astype(index_type(kept.size))),
            frozen(targets[entries].ravel()),
            frozen(chances[entries].ravel()),
            frozen(rewards[acting].ravel()),
            frozen(np.where(terminal, ends, 0.0)),
        )

    @property
    def transition_count(self) -> int:
        return round(float(self._sample[1][-1]))

    def cuts(self, parts: int) -> list[int]:
        edges, totals, _ = self._sample
        return balanced_cuts(lambda state: np.interp(state, edges, totals), edges[-1], parts)

    @property
    def block_states(self) -> int:
        return max(1, BLOCK_TRANSITIONS // self._sample[2])

    @cached_property
    def _sample(self) -> tuple[list[int], Floats, int]:
        """Some states, about how many transitions precede each, and the most outcomes a state."""
        count = len(self.states)
        runs = min(_SAMPLES, -(-count // _SAMPLE_STATES))
        edges = [count * run // runs for run in range(runs + 1)]
        totals, widest = [0.0], 1
        for first, stop in pairwise(edges):
            size = min(stop - first, _SAMPLE_STATES)
            _, chances, rewards, terminal, _ = self._call(first, first + size)
            found = np.count_nonzero(chances[np.isfinite(rewards) & ~terminal[:, None]])
            totals.append(found * (stop - first) / size)
            widest = max(widest, chances[0].size)
        return edges, np.cumsum(totals), widest

    def _call(self, first: int, stop: int) -> tuple[Indices, Floats, Floats, Mask, Floats]:
        """The function's five arrays, at their full shapes."""
        given, count = self._function(np.arange(first, stop)), stop - first
        if not isinstance(given, tuple | list) or not 3 <= len(given) <= 5:
            raise ModelError(
                "The function must return (next_states, probabilities, rewards), and may add "
                "terminal and terminal_values."
            )
        terminal, ends = [*given[3:], 0, 0][:2]
        targets, chances = held_indices("next_states", given[0]), held("probabilities", given[1])
        rewards = held("rewards", given[2])
        terminal, ends = held("terminal", terminal, bool), held("terminal_values", ends)
        try:
            if targets.ndim != 3 or rewards.ndim == 1:  # the missing axis could be any
                raise ValueError
            shape = np.broadcast_shapes(
                (count, 1, 1), targets.shape, chances.shape, (*rewards.shape, 1)
            )
            return (
                *(np.broadcast_to(each, (count, *shape[-2:])) for each in (targets, chances)),
                np.broadcast_to(rewards, (count, shape[-2])),
                *(np.broadcast_to(each, count) for each in (terminal, ends)),
            )  # type: ignore[return-value]
        except ValueError:
            raise ModelError(
                f"For states {first} to {stop - 1} the function returned shapes "
                f"{', '.join(str(np.shape(each)) for each in given)}. next_states and "
                f"probabilities need ({count}, actions, outcomes), rewards ({count}, actions), "
                f"and any others ({count},)."
            ) from None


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


def largest_reward(rows: Rows) -> float:
    """The largest finite |reward|, terminal values included."""
    sizes = np.abs(rows.rewards)
    ends = np.abs(rows.terminal_values)
    return float(max(sizes.max(where=sizes < np.inf, initial=0), ends.max(initial=0)))


def join(blocks: Iterable[Rows], state_count: int) -> Rows:
    """A copy of consecutive blocks as one. They must agree in which optional arrays they have."""
    kinds: dict[str, Any] = {
        "state_starts": np.int64,
        "row_starts": np.uint64,
        "targets": index_type(state_count),
        **dict.fromkeys(("chances", "rewards", "terminal_values", "outcome_rewards"), np.float64),
        "actions": np.int64,
        "done": np.bool_,
    }
    # A large bytearray grows where it lies, so the model is never held twice.
    buffers = {name: bytearray() for name in ("targets", "chances", "rewards", "terminal_values")}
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
    return Rows(**{name: frozen(array) for name, array in joined.items()}, reward_error=error)
