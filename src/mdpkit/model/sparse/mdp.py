"""The ways to state a model by its transitions."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal, Self, TypedDict, Unpack

from ...upward import upward
from .. import rates
from ..base import refuse_unknown
from ..errors import ModelError
from ..inputs import number
from ..labels import Labels
from ..parts import Terminals
from ..tabular.frames import FrameColumns
from ..tabular.header import FOR_SAMPLES, FOR_TRANSITIONS, MAP_COLUMN, ColumnSetting, Naming
from ..tabular.samples import counts_by_pair, read_samples
from ..tabular.transitions import read_transitions
from . import matrices, tables
from .stored import StoredModel

Names = Iterable[Hashable] | None


class ModelSettings(TypedDict, total=False):
    """What every constructor takes besides `discount`."""

    start: Any
    minimize: bool
    normalize: bool


SETTINGS = ("discount", *ModelSettings.__annotations__)


class MDP(StoredModel):
    """A Markov decision process held as sparse rows. Build one with a `from_` method.

    Their `settings` are `start` (a state, a dict of states and probabilities, or a probability for
    each state), `minimize` (the numbers are costs) and `normalize` (rescale probabilities).
    """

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
        `terminals={state: value}` fixes states' values, whatever rows they have. An outcome may
        end in a dict of measures.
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
        action)` gives `(probability, next_state, reward[, done])` tuples, each of which may end in
        a dict of measures. Exploring stops with an error past `max_states`.
        """
        number("discount", discount, 0, 1)  # now, and not after minutes of exploring
        found = tables.explore(start, actions, outcomes, terminals, max_states)
        start = start if isinstance(start, Mapping) else {start: 1}
        return cls(*found, discount=discount, start=start, minimize=minimize, normalize=normalize)

    @classmethod
    def from_rates(
        cls,
        start: Any,
        actions: Callable[[Any], Iterable[Hashable]],
        events: rates.Events,
        *,
        reward_rate: Callable[[Any, Any], float] | float = 0.0,
        discount_rate: float = 0.0,
        terminals: Mapping[Any, float] | Iterable[Hashable] = (),
        minimize: bool = False,
        max_states: int = tables.MAX_STATES,
    ) -> Self:
        """Build a process in continuous time, by exploring as `from_function` does.

        `events(state, action)` gives `(rate, next_state, reward)` tuples, and `reward_rate(state,
        action)` is what accrues in a unit of time. What comes at time t counts for
        exp(-discount_rate * t). Gains and long-run means are for a unit of time.
        """
        discount_rate = rates.read_discount_rate(discount_rate)
        listed = rates.events_then_rest(events, reward_rate)
        rows, states, names = tables.explore(start, actions, listed, terminals, max_states, "rate")
        rows, discount, rate = rates.uniformised(rows, states, names, discount_rate)
        start = start if isinstance(start, Mapping) else {start: 1}
        return cls(
            rows, states, names, discount=discount, start=start, minimize=minimize, rate=rate
        )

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
        """Build from transition probabilities `P` and rewards `R`, for S states and A actions.

        Args:
            P: A dense array, or a list or MATLAB cell array of matrices, which may be sparse.
            R: Shape (S,), (S, A) in every layout, or that of `P`. -inf marks an action as
                unavailable, which a row of zeros in `P` needs.
            layout: The order of the axes of `P`: "asn" is (action, state, next state).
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
        """Build from a row for each pair of a state and an action.

        Args:
            matrix: Shape (pairs, states). A large float64 CSR matrix whose pairs are in state order
                is borrowed, not copied. Once it has been edited, using the model is an error.
            rewards, states: Shape (pairs,): each pair's reward, and its state's number.
            actions: Each pair's action number. By default a state's pairs count from 0.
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
        terminals: Terminals = None,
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
        cells = FrameColumns(frame, naming)
        parts, chosen = read_transitions(
            cells,
            {"discount": discount, "terminals": terminals, "labels": labels, **settings},
            rewards,
        )
        model = cls(*parts, **chosen)
        return upward("on_saved_map")(model, cells) if MAP_COLUMN in cells.header.names else model

    @classmethod
    def from_samples(
        cls,
        frame: Any,
        *,
        discount: float | None = None,
        columns: ColumnSetting = None,
        terminals: Terminals = None,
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
