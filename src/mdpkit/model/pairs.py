"""Which actions each state has, and the way between action numbers and choices.

A policy names an action by its number in `model.actions`. Operators deal in choices, which count
a state's own pairs from 0.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.arrays import Choices, Ints, Mask, owners_of, starts_of


class Pairs:
    """The state-action pairs, in order of state and then of action.

    By default each state that is not terminal has a pair for every action.

    Args:
        starts: Where each state's pairs start, and where the last one's end.
        actions: Each pair's action. By default a state's pairs count from 0.
        rewards: One a pair, and infinite where it is unavailable. By default none is.
    """

    def __init__(
        self,
        action_count: int,
        terminal: Mask,
        starts: Ints | None = None,
        actions: Ints | None = None,
        rewards: NDArray[Any] | None = None,
    ) -> None:
        self._action_count, self._terminal = action_count, terminal
        self._starts, self._actions, self._rewards = starts, actions, rewards

    @cached_property
    def starts(self) -> Ints:
        if self._starts is None:
            return starts_of(~self._terminal) * self._action_count
        return self._starts

    def with_rewards(self, rewards: NDArray[Any]) -> "Pairs":
        """The same pairs, of which others may be unavailable."""
        return Pairs(self._action_count, self._terminal, self._starts, self._actions, rewards)

    def available(self) -> Mask:
        """A mask of shape (states, actions)."""
        return self.to_table(True if self._rewards is None else np.isfinite(self._rewards), False)

    def are_available(self) -> Mask:
        """For each pair."""
        if self._rewards is None:
            return np.ones(self.starts[-1], bool)
        return np.asarray(np.isfinite(self._rewards))

    def listed(self) -> tuple[Ints, Ints, Mask]:
        """Each pair's state and action, and whether it is available."""
        available, states, actions = self.are_available(), owners_of(self.starts), self._actions
        if actions is None:
            actions = np.arange(len(states)) - self.starts[states]
        return states, actions, available

    def positions(self, states: Ints, actions: Ints) -> Ints:
        """Where these pairs, which must exist, are among all of them."""
        if self._actions is None:
            return self.starts[states] + actions
        return self._keys.searchsorted(states * self._action_count + actions)

    def to_table(self, numbers: Any, missing: Any) -> NDArray[Any]:
        """A number for each pair, as a table of shape (states, actions)."""
        table = np.empty((len(self._terminal), self._action_count), np.result_type(missing))
        if self.starts[-1] == table.size:
            table.ravel()[:] = numbers
        else:
            table.fill(missing)
            table[self._mask()] = numbers
        return table

    def from_table(self, table: NDArray[Any]) -> NDArray[Any]:
        return table[self._mask()]

    def to_actions(self, choices: Choices) -> Choices:
        if self._actions is None or len(self._actions) == 0:
            return choices
        actions = self._actions.take(self.starts[:-1] + choices, mode="clip")
        return np.where(choices < 0, -1, actions).astype(np.int32)

    def to_choices(self, actions: NDArray[Any]) -> Choices:
        """-1 where a state does not have its action."""
        valid = (actions >= 0) & (actions < self._action_count) & ~self._terminal
        choices = actions
        if self._actions is not None and valid.any():
            keys = self._keys
            wanted = np.arange(len(actions)) * self._action_count + actions
            found = keys.searchsorted(wanted)
            valid &= keys.take(found, mode="clip") == wanted
            choices = found - self.starts[:-1]
        if self._starts is not None:
            valid &= choices < np.diff(self.starts)
        if self._rewards is not None and valid.any():
            valid &= np.isfinite(self._rewards.take(self.starts[:-1] + choices, mode="clip"))
        return np.where(valid, choices, -1).astype(np.int32)

    def random_choices(self, rng: np.random.Generator) -> Choices:
        if self._rewards is None and self._starts is None:
            return self.to_choices(rng.integers(self._action_count, size=len(self._terminal)))
        lots = rng.random(self.starts[-1])
        if self._rewards is not None:
            lots[np.isinf(self._rewards)] = 1.0
        winners = np.append(np.lexsort((lots, owners_of(self.starts))), 0)[self.starts[:-1]]
        return np.where(self._terminal, -1, winners - self.starts[:-1]).astype(np.int32)

    @cached_property
    def _keys(self) -> Ints:
        """A rising number for each pair."""
        states, actions, _ = self.listed()
        return states * self._action_count + actions

    def _mask(self) -> Mask:
        """The entries of a table that are pairs."""
        if self._actions is None:
            return np.arange(self._action_count) < np.diff(self.starts)[:, None]
        mask = np.zeros((len(self._terminal), self._action_count), bool)
        mask[owners_of(self.starts), self._actions] = True
        return mask
