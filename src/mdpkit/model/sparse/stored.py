"""A model whose rows are all in memory, as its own arrays or as borrowed ones."""

import copy
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ...kernels.arrays import Floats, Mask, frozen
from ..base import SHARED_SETTINGS, Model, Outcome, refuse_unknown
from ..errors import ModelError
from ..inputs import number
from ..labels import Labels
from ..memory import ensure_rows_fit
from ..rows import Rows
from .checks import checked
from .loan import Loan, borrowed_in


class StoredModel(Model):
    """It checks its rows once, and borrowed ones again on use."""

    _loan: Loan | None = None
    _rows: Rows
    _counts: Floats | None = None  # how often each row was seen, if the model is an estimate
    _largest_reward: float

    def __init__(
        self,
        rows: Rows,
        states: Labels,
        actions: Labels,
        *,
        discount: float,
        start: Any = None,
        minimize: bool = False,
        normalize: bool = False,
        locate: Callable[[int], str] | None = None,
        counts: Floats | None = None,
    ) -> None:
        if len(states) == 0:
            raise ModelError("The model has no states.")
        self._set(_counts=counts, states=states, actions=actions, minimize=bool(minimize))
        self._set(
            discount=number("discount", discount, 0, 1), start_distribution=self._read_start(start)
        )
        rows, largest, checksums = checked(
            rows, states, actions, minimize=minimize, normalize=normalize, locate=locate
        )
        largest_terminal = float(np.maximum.reduce(np.abs(rows.terminal_values)))
        if not largest_terminal < np.inf:
            state = states[int(np.argmin(np.isfinite(rows.terminal_values)))]
            raise ModelError(f"State {state!r}: a terminal's value must be a finite number.")
        if borrowed_in(rows):  # set before the rows, so that it is checked before they are pickled
            self._set(_loan=Loan(rows, checksums))
        self._set(_rows=rows, _largest_reward=max(largest, largest_terminal))

    @property
    def rows(self) -> Rows:
        if self._loan is not None:
            self._loan.check()
        return self._rows

    def watched(self) -> AbstractContextManager[None]:
        return super().watched() if self._loan is None else self._loan.watched()

    def detached(self) -> Self:
        if self._loan is None:
            return self
        ensure_rows_fit(len(self.states), len(self._rows.targets))
        with self.watched():
            copies: dict[str, Any] = {
                name: frozen(array.copy()) for name, array in borrowed_in(self._rows).items()
            }
        variant = copy.copy(self)
        variant._set(_loan=None, _rows=replace(self._rows, **copies))
        return variant

    def block(self, first: int, stop: int) -> Rows:
        return self._rows_for(first, stop).block(first, stop)

    def terminal_values(self) -> Floats:
        return self._rows.terminal_values

    @property
    def largest_reward(self) -> float:
        return self._largest_reward

    @cached_property
    def terminal(self) -> Mask:
        return frozen(np.diff(self.rows.state_starts) == 0)

    @property
    def sizes(self) -> dict[str, int]:
        return super().sizes | {"transition": len(self._rows.targets)}

    def actions_of(self, state: int) -> list[int]:
        return self._rows_for(state, state + 1).actions_of(state)

    def outcomes(self, state: int, action: int) -> list[Outcome]:
        return self._rows_for(state, state + 1).outcomes(state, action)

    def _rows_for(self, first: int, stop: int) -> Rows:
        """All the rows, of which only these states' may be read."""
        if self._loan is not None:
            self._loan.check_states(first, stop)
        return self._rows

    def replace(self, **changes: Any) -> Self:
        """A variant with another `discount`, `start` or `minimize`. It shares the arrays."""
        refuse_unknown(changes, (*SHARED_SETTINGS, "minimize"))
        minimize = changes.pop("minimize", self.minimize)
        variant = super().replace(**changes)
        if minimize == self.minimize:
            return variant
        rewards = self.rows.rewards  # the other infinity now marks an unavailable action
        rows = replace(self.rows, rewards=frozen(np.where(np.isinf(rewards), -rewards, rewards)))
        variant._set(_rows=rows, minimize=bool(minimize))
        return variant

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {len(self.states):,} states, {len(self.actions):,} actions, "
            f"{len(self._rows.targets):,} transitions, discount {self.discount}>"
        )
