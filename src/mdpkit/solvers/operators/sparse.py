"""The Bellman operator over sparse rows."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ...kernels.arrays import Choices, Floats, Ints, Mask, frozen, index_type, owners_of, starts_of
from ...kernels.sparse import rows as kernels
from ...kernels.sparse.packed import Packed, follow_packed, repack
from ...kernels.sparse.rows import Csr
from ...kernels.threads import even_cuts, parts_for, spread
from ...model.rows import Rows
from ..graph.search import Graph
from .base import NO_CHOICES, NO_VALUES, Backup, Follower, StepCost, combine

# Limits on copying a policy's rows side by side: in all, and for each state.
_MOST_PACKED, _WIDEST_PACKED = 6_000_000, 100
_THREADED_ROWS = 400_000


class SparseOperator:
    def __init__(self, csr: Csr, reward_error: float = 0.0) -> None:
        self.csr = csr
        self.reward_error = reward_error
        self.discount = csr.discount
        self.size = len(csr.state_starts) - 1
        self.work = len(csr.targets) + self.size
        self.cuts = self._balance()

    @classmethod
    def of(cls, rows: Rows, discount: float, sign: float) -> "SparseOperator":
        """Outcomes that say `done` lead to one more state, which is terminal and worth 0."""
        starts, targets = rows.state_starts, rows.targets
        rewards, ends = rows.rewards, rows.terminal_values
        if sign < 0:
            rewards, ends = frozen(0.0 - rewards), frozen(0.0 - ends)
        if rows.done is not None:
            targets = frozen(np.where(rows.done, rows.state_count, targets))
            starts, ends = frozen(np.append(starts, starts[-1])), frozen(np.append(ends, 0.0))
        csr = Csr(starts, rows.row_starts, targets, rows.probabilities, rewards, ends, discount)
        return cls(csr, rows.reward_error)

    def _balance(self) -> list[int]:
        """Cut the states so that each thread gets as many rows."""
        parts, starts = parts_for(self.work), self.csr.state_starts
        if parts == 1:
            return [0, self.size]
        inner = (int(starts.searchsorted(starts[-1] * part // parts)) for part in range(1, parts))
        return [0, *inner, self.size]

    @cached_property
    def terminal(self) -> Mask:
        return frozen(self.csr.state_starts[1:] == self.csr.state_starts[:-1])

    @cached_property
    def can_end(self) -> bool:
        return bool(self.terminal.any())

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.csr)

    @cached_property
    def exit_probabilities(self) -> Floats:
        """For each row, the probability that it leads to a terminal state."""
        return self.with_rewards(np.zeros(len(self.csr.rewards)), 1.0).q_values(
            self.terminal.astype(float)
        )

    @cached_property
    def step_cost(self) -> StepCost | None:
        exits = self.exit_probabilities > 0
        least = -float(self.csr.rewards.max(where=~exits, initial=-np.inf))
        if least <= 0:
            return None
        worth = self.q_values(self.pinned(0.0))[exits]
        if least == np.inf:  # every step may be the last, so any cost can be charged to the end
            least = float(np.abs(worth).max(where=np.isfinite(worth), initial=0)) or 1.0
        return StepCost(
            least, float(np.max((worth + least) / self.exit_probabilities[exits], initial=-np.inf))
        )

    def pinned(self, values: Floats | float, *, in_place: bool = False) -> Floats:
        result = np.asarray(values) if in_place else np.full(self.size, values, float)
        np.copyto(result, self.csr.terminal_values, where=self.terminal)
        return result

    def extremes(self, values: Floats) -> tuple[float, float]:
        return float(values.min()), float(values.max())

    def backup(
        self,
        values: Floats,
        window: float = 0.0,
        incumbent: Choices = NO_CHOICES,
        *,
        with_values: bool = True,
    ) -> Backup:
        out = np.empty(self.size) if with_values else NO_VALUES
        choices = np.empty(self.size, np.int32)
        inputs = (self.csr, frozen(values), window, frozen(incumbent))
        parts = spread(kernels.back_up, self.cuts, *inputs, out, choices)
        return combine(out, choices, parts, self.reward_error)

    @cached_property
    def _mean_width(self) -> int:
        return len(self.csr.targets) // max(len(self.csr.rewards), 1) + 1

    @cached_property
    def _packed(self) -> Packed | None:
        """Room for one policy's rows, unless that would waste time or too much memory."""
        csr, size = self.csr, self.size
        if size * self._mean_width > _MOST_PACKED or self._mean_width > _WIDEST_PACKED:
            return None
        width = kernels.widest_row(csr.row_starts)
        if width > 2 * self._mean_width:
            return None
        room = np.empty(size * width, csr.targets.dtype), np.empty(size * width), np.empty(size)
        return Packed(width, self.discount, np.full(size, -2, np.int32), *room)

    def myopic(self) -> tuple[Floats, Choices]:
        """Each state's best reward, and the choice that gets it."""
        values, choices = np.empty(self.size), np.empty(self.size, np.int32)
        cuts = self.cuts if len(self.csr.rewards) > _THREADED_ROWS else [0, self.size]
        spread(kernels.best_rewards, cuts, self.csr, values, choices)
        return values, choices

    def follower(self, choices: Choices) -> Follower:
        sweep: Callable[..., tuple[float, float]] = kernels.follow
        inputs: tuple[object, ...] = (self.csr, frozen(choices))
        cuts = even_cuts(self.size, self.size * self._mean_width)
        if self._packed is not None:
            spread(repack, cuts, *inputs, self._packed)
            sweep, inputs = follow_packed, (self._packed,)

        def follow(values: Floats) -> tuple[Floats, float, float]:
            out = np.empty(self.size)
            parts = spread(sweep, cuts, *inputs, frozen(values), out)
            return out, min(part[0] for part in parts), max(part[1] for part in parts)

        return follow

    def sweep(
        self, values: Floats, choices: Choices = NO_CHOICES, backwards: bool = False
    ) -> float:
        return float(kernels.sweep_in_place(self.csr, frozen(choices), values, backwards))

    def advantages(self, values: Floats) -> tuple[Floats, Floats]:
        """Each row's advantage, and the most by which rounding has changed it."""
        gains, errors = np.empty((2, len(self.csr.rewards)))
        spread(kernels.list_advantages, self.cuts, self.csr, frozen(values), gains, errors)
        return gains, errors + self.reward_error

    def q_values(self, values: Floats) -> Floats:
        """Each row's backed-up value."""
        out = np.empty(len(self.csr.rewards))
        cuts = even_cuts(len(out), self.work)
        spread(kernels.list_q_values, cuts, self.csr, frozen(values), out)
        return out

    def with_rewards(
        self, rewards: Floats, discount: float | None = None, ends: Floats | None = None
    ) -> "SparseOperator":
        """The same transitions with these rewards. Terminal states are worth `ends`, or else 0."""
        variant = SparseOperator(
            self.csr._replace(
                rewards=frozen(rewards),
                terminal_values=frozen(np.zeros(self.size) if ends is None else ends),
                discount=self.discount if discount is None else discount,
            )
        )
        if "graph" in self.__dict__:
            variant.graph = self.graph
        return variant

    def ending_at(self, ends: Mask, values: Floats) -> "SparseOperator":
        """A copy in which the states `ends` are terminal too. Terminals are worth `values`."""
        kept = ~ends[owners_of(self.csr.state_starts)]
        valued = self.with_rewards(self.csr.rewards, ends=values * (ends | self.terminal))
        return valued.keeping(kept)

    def first_choices(self, rows: Mask) -> Choices:
        """Each state's first row among these, or -1."""
        starts, listed = self.csr.state_starts, np.append(np.flatnonzero(rows), len(rows))
        first = listed[listed.searchsorted(starts[:-1])]
        return np.where(first < starts[1:], first - starts[:-1], -1).astype(np.int32)

    def chosen_rows(self, choices: Choices) -> Ints:
        """The row that each state which acts has chosen."""
        return (self.csr.state_starts[:-1] + choices)[~self.terminal]

    def chain(self, choices: Choices) -> "SparseOperator":
        """A copy in which each state has only its chosen row."""
        return self.select(self.chosen_rows(choices), starts_of(~self.terminal))

    def keeping(self, rows: Mask) -> "SparseOperator":
        """A copy with only these rows. A state left with none is terminal."""
        return self.select(np.flatnonzero(rows), starts_of(rows)[self.csr.state_starts])

    def select(self, rows: Ints, state_starts: Ints) -> "SparseOperator":
        """A copy that holds the given rows in the given order, grouped by `state_starts`."""
        csr = self.csr
        starts = starts_of(csr.row_starts[1:][rows] - csr.row_starts[rows])
        row_starts = frozen(starts.astype(index_type(starts[-1])))
        targets = np.empty(starts[-1], index_type(len(csr.terminal_values)))
        probabilities = np.empty(starts[-1])
        cuts = even_cuts(len(rows), len(targets))
        spread(kernels.copy_rows, cuts, csr, frozen(rows), row_starts, targets, probabilities)
        arrays = map(frozen, (state_starts, row_starts, targets, probabilities, csr.rewards[rows]))
        return SparseOperator(Csr(*arrays, csr.terminal_values, csr.discount), self.reward_error)  # type: ignore[call-arg,arg-type]
