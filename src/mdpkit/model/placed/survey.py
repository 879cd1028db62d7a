"""What a model's transitions say about its map: arrows, exits, rewards and cliffs."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...kernels.arrays import Floats, Ints, Mask, owners_of
from ...kernels.grid.moves import Move
from ..rows import Rows
from .headings import headings


class Survey:
    """Its arrays have an entry for each outcome that can happen to a state on the map."""

    def __init__(self, rows: Rows, cells: Ints, shape: tuple[int, int], actions: int) -> None:
        self._cells, self._shape, self._action_count = cells, shape, actions
        self._terminal_values = rows.terminal_values
        pairs = owners_of(rows.row_starts.astype(np.int64))
        states = rows.owners()[pairs]
        kept = (rows.probabilities > 0) & np.isfinite(rows.rewards)[pairs] & (cells[states] >= 0)
        pairs, self._states = pairs[kept], states[kept]
        self._actions, self._probabilities = rows.row_actions()[pairs], rows.probabilities[kept]
        self._targets = rows.targets[kept].astype(np.int64)
        paid = rows.outcome_rewards
        self._rewards = rows.rewards[pairs] if paid is None else paid[kept]
        self._done = np.zeros(len(pairs), bool) if rows.done is None else rows.done[kept]

    def ends(self, starts: Ints) -> Mask:
        """The states in which no episode goes on, although they have actions."""
        stays = self._states == self._targets
        leaves = self._any(self._states[~(stays & (self._done | (self._rewards == 0)))])
        goes_on = self._any(np.append(self._targets[~self._done & ~stays], starts))
        reached = self._any(self._targets[~stays])
        marked = self._any(self._targets[self._done])
        one_reward = np.zeros(len(self._cells))
        one_reward[self._states] = self._rewards
        matters = self._any(self._states[self._rewards != one_reward[self._states]])
        return (~leaves & ~matters & (reached | marked)) | (marked & ~goes_on)

    def moves(self) -> list[Move | None]:
        """For each action, the way that it points."""
        targets, width = self._cells[self._targets], self._shape[1]
        own = self._cells[self._states]
        steps = (targets // width - own // width) * 1j + (targets % width - own % width)
        return headings(
            self._states,
            self._actions,
            np.where(targets >= 0, steps, 0),
            self._probabilities,
            shape=(len(self._cells), self._action_count),
        )

    def arrival_rewards(self, ends: Mask) -> Floats:
        """What arriving in each state from another cell pays, or NaN unless that is one amount."""
        arrives = (self._cells[self._targets] != self._cells[self._states]) & ~ends[self._states]
        least, most = np.full(len(ends), np.inf), np.full(len(ends), -np.inf)
        np.minimum.at(least, self._targets[arrives], self._rewards[arrives])
        np.maximum.at(most, self._targets[arrives], self._rewards[arrives])
        paid = np.where(least == most, least, np.nan)
        return np.where(self._terminal_values != 0, self._terminal_values, paid)

    @cached_property
    def step_reward(self) -> float:
        """The commonest reward for going to another cell."""
        moved = self._cells[self._targets] != self._cells[self._states]
        rewards, counts = np.unique(self._rewards[moved], return_counts=True)
        return float(rewards[counts.argmax()]) if len(counts) else 0.0

    def entered(self, starts: Ints) -> Mask:
        """The cells that an episode can start in, or step into from another."""
        targets = self._cells[self._targets]
        cells = np.append(targets[targets != self._cells[self._states]], self._cells[starts])
        return np.bincount(cells[cells >= 0], minlength=self._shape[0] * self._shape[1]) > 0

    def falls(self, moves: Sequence[Move | None], entered: Mask, sign: float) -> Floats:
        """For each cell that is never entered, like a cliff: what a move at it pays, if that is
        worse than a step. Otherwise NaN."""
        height, width = self._shape
        steps = np.array([(move.down, move.right) if move else (0, 0) for move in moves])
        own = self._cells[self._states]
        rows, columns = np.divmod(own, width) + steps[self._actions].T
        aimed = rows * width + columns
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width) & entered[own]
        worst = np.full(height * width, np.inf)
        np.minimum.at(worst, aimed[inside], sign * self._rewards[inside])
        return np.where(~entered & (worst < sign * self.step_reward), sign * worst, np.nan)

    def _any(self, states: Ints) -> Mask:
        return np.bincount(states, minlength=len(self._cells)) > 0
