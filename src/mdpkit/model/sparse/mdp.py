"""A model given by its transitions, and the ways to state them."""

import copy
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, Self, TypedDict, Unpack

import numpy as np

from ...kernels.arrays import Floats, Mask, frozen
from ..base import SHARED_SETTINGS, Model, Outcome, refuse_unknown
from ..errors import ModelError
from ..inputs import number
from ..labels import Labels
from ..memory import ensure_rows_fit
from ..rows import Rows
from ..tabular.frames import FrameColumns
from ..tabular.header import FOR_SAMPLES, FOR_TRANSITIONS, ColumnSetting, Naming
from ..tabular.samples import counts_by_pair, read_samples
from ..tabular.transitions import read_transitions
from . import matrices, tables
from .checks import checked
from .loan import Loan, borrowed_in

Names = Iterable[Hashable] | None


class ModelSettings(TypedDict, total=False):
    """What every constructor takes besides `discount`."""

    start: Any  # a state, a dict of states and probabilities, or a probability for each state
    minimize: bool  # the numbers are costs
    normalize: bool  # rescale probabilities that do not sum to 1


SETTINGS = ("discount", *ModelSettings.__annotations__)


class MDP(Model):
    """A Markov decision process held as sparse rows. Build one with a `from_` method."""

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

    @classmethod
    def from_table(
        cls,
        P: Mapping[Any, Any] | Sequence[Any],
        *,
        discount: float,
        terminals: Mapping[Any, float] | Iterable[Hashable] = (),
        **settings: Unpack[ModelSettings],
    ) -> Self:
        """Build from `P[state][action] = [(probability, next_state, reward[, done]), ...]`.

        Both levels are lists, or dicts whose keys are labels. They are numbered in the order
        given, except that the integers 0 to n - 1 are their own numbers.
        `terminals={state: value}` fixes states' values, whatever rows they have.
        """
        refuse_unknown(settings, (*SETTINGS, "terminals"))
        return cls(*tables.read_table(P, terminals), discount=discount, **settings)

    @classmethod
    def from_function(
        cls,
        start: Any,
        actions: Callable[[Any], Iterable[Hashable]],
        outcomes: Callable[[Any, Any], Iterable[Sequence[Any]]],
        *,
        discount: float,
        terminals: Mapping[Any, float] | Iterable[Hashable] = (),
        minimize: bool = False,
        normalize: bool = False,
        max_states: int = tables.MAX_STATES,
    ) -> Self:
        """Build by exploring from `start`, which is a state or a dict of states and probabilities.

        `actions(state)` gives a state's actions, and none makes it terminal. `outcomes(state,
        action)` gives `(probability, next_state, reward[, done])` tuples. Exploring stops with
        an error past `max_states`.
        """
        number("discount", discount, 0, 1)  # now, and not after minutes of exploring
        found = tables.explore(start, actions, outcomes, terminals, max_states)
        start = start if isinstance(start, Mapping) else {start: 1}
        return cls(*found, discount=discount, start=start, minimize=minimize, normalize=normalize)

    @classmethod
    def from_arrays(
        cls,
        P: Any,
        R: Any,
        *,
        layout: Literal["asn", "san", "sna"],
        discount: float,
        state_labels: Names = None,
        action_labels: Names = None,
        **settings: Unpack[ModelSettings],
    ) -> Self:
        """Build from `P`, whose axes are in the order of `layout`: action, state and next state.

        `P` is a dense array, or a list or MATLAB cell array of matrices. `R` has shape `(S,)`,
        `(S, A)` in every layout, or that of `P`.
        """
        refuse_unknown(settings, (*SETTINGS, "state_labels", "action_labels"))
        if settings.get("normalize"):  # with which any layout would pass
            matrices.refuse_wrong_layout(P, layout)
        try:
            rows, action_count = matrices.read_arrays(P, R, layout)
            states = Labels.given("state", state_labels, rows.state_count)
            actions = Labels.given("action", action_labels, action_count)
            return cls(rows, states, actions, discount=discount, **settings)
        except ModelError as error:
            fault = error
        matrices.refuse_wrong_layout(P, layout)
        raise fault

    @classmethod
    def from_pairs(
        cls,
        matrix: Any,
        rewards: Any,
        states: Any,
        actions: Any = None,
        *,
        discount: float,
        state_labels: Names = None,
        action_labels: Names = None,
        **settings: Unpack[ModelSettings],
    ) -> Self:
        """Build from one row of `matrix`, one reward and one owning state per state-action pair.

        `actions` numbers each pair's action; by default a state's pairs count from 0. A large
        float64 CSR matrix whose pairs are in state order is borrowed, not copied. Once it has
        been edited, using the model raises a `ModelError`.
        """
        refuse_unknown(settings, (*SETTINGS, "state_labels", "action_labels"))
        rows, action_count = matrices.read_pairs(matrix, rewards, states, actions)
        return cls(
            rows,
            Labels.given("state", state_labels, rows.state_count),
            Labels.given("action", action_labels, action_count),
            discount=discount,
            **settings,
        )

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        *,
        discount: float | None = None,
        columns: ColumnSetting = None,
        rewards: Any = None,
        terminals: tables.Terminals = None,
        labels: Literal["exact", "ignore-case"] | None = None,
        **settings: Unpack[ModelSettings],
    ) -> Self:
        """Build from a pandas, Polars or Arrow table with a row for each outcome, as `load` does.

        The columns are `state`, `action`, `next_state`, `probability`, and `reward` or `cost`.
        `columns={"state": "Stock"}` names others, and `rewards` is a second table that holds the
        rewards. `discount` may be left out if a column states it.
        """
        refuse_unknown(settings, (*SETTINGS, "columns", "rewards", "terminals", "labels"))
        naming = Naming(FOR_TRANSITIONS, columns)
        if rewards is not None:
            rewards = FrameColumns(rewards, naming.for_other_table(), partly=True)
        parts, chosen = read_transitions(
            FrameColumns(frame, naming),
            {"discount": discount, "terminals": terminals, "labels": labels, **settings},
            rewards,
        )
        return cls(*parts, **chosen)

    @classmethod
    def from_samples(
        cls,
        frame: Any,
        *,
        discount: float | None = None,
        columns: ColumnSetting = None,
        terminals: tables.Terminals = None,
        unseen: Literal["terminal", "drop"] | None = None,
        labels: Literal["exact", "ignore-case"] | None = None,
        start: Any = None,
        minimize: bool | None = None,
    ) -> Self:
        """Estimate from a table with a row for each observed step, or with a `count` of them.

        A state in which no action was seen must be among `terminals`, or be reached only by steps
        that are `done`. Otherwise say what to do: `unseen="terminal"` ends there, and `"drop"`
        leaves out the steps that lead there. Pairs that were seen only a few times get a warning.
        """
        settings = {"discount": discount, "start": start, "minimize": minimize}
        parts, chosen = read_samples(
            FrameColumns(frame, Naming(FOR_SAMPLES, columns)),
            settings | {"terminals": terminals, "unseen": unseen, "labels": labels},
        )
        return cls(*parts, **chosen)

    @property
    def sample_counts(self) -> dict[tuple[Any, Any], float] | None:
        """How often `from_samples` saw each `(state, action)`, the rarest first. Otherwise None."""
        if self._counts is None:
            return None
        return counts_by_pair((self.rows, self.states, self.actions), self._counts)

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
            f"<MDP: {len(self.states):,} states, {len(self.actions):,} actions, "
            f"{len(self._rows.targets):,} transitions, discount {self.discount}>"
        )
