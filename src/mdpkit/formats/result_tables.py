"""A result as a table, with a column for each state and action variable."""

from collections.abc import Collection, Mapping
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..analysis import Chain
from ..kernels.arrays import Choices, Floats, Ints
from ..model import Model, ModelError
from ..model.by_variable import LabelVariable, variables_of
from ..model.errors import missing_extra
from ..model.labels import Cells, Labels
from ..solvers import Valuation
from .results import Result, result_of

_MAX_COLUMNS = 16_000  # about what a spreadsheet has
# A variable with one of these names gets "state_" or "action_" before it.
_RESERVED = ("state", "action", "value", "gain", "bias", "probability", "error_bound")


class ResultTable(NamedTuple):
    """The columns that are in `labels` hold the numbers of labels, and -1 for a blank."""

    columns: dict[str, NDArray[Any]]
    labels: dict[str, Labels]

    def add(self, variables: list[LabelVariable], numbers: Ints, suffix: str = "") -> None:
        for name, values, positions in variables:
            self.columns[name + suffix] = np.append(positions, -1)[numbers]
            self.labels[name + suffix] = values


def column_variables(
    states: Labels, actions: Labels
) -> tuple[list[LabelVariable], list[LabelVariable]]:
    """The variables of the states and of the actions, under the names of their columns."""
    taken: set[str] = set()

    def named(kind: str, variables: list[LabelVariable]) -> list[LabelVariable]:
        reserved = {*_RESERVED} - {kind} if len(variables) == 1 else _RESERVED
        renamed = []
        for variable in variables:
            name = variable.name
            while name.lower() in taken or name.lower() in reserved:
                name = f"{kind}_{name}"
            taken.add(name.lower())
            renamed.append(variable._replace(name=name))
        return renamed

    return named("state", variables_of(states)), named("action", variables_of(actions))


def table_of(result: Result) -> ResultTable:
    """A row for each state or, with a random policy, for each action that a state may take."""
    by_state, by_action = column_variables(_states_of(result), result.actions)
    states, actions, shares = np.arange(len(result.states)), result.policy, {}
    if (probabilities := result.probabilities) is not None:
        if probabilities.ndim > 2:
            raise ModelError("A table cannot hold a random policy by step. Save as .npz or .json.")
        # A terminal state keeps one row, with a blank action.
        padded = np.column_stack([np.where(probabilities.any(axis=1), 0, np.nan), probabilities])
        states, places = padded.nonzero()
        actions, shares = places - 1, {"probability": padded[states, places]}
    table = ResultTable({}, {})
    table.add(by_state, states)
    _refuse_clashes(result.columns, [*by_state, *by_action])
    table.columns.update({name: column[states] for name, column in result.columns.items()})
    if actions is not None:
        table.add(by_action, actions)
    if result.policy_by_step is not None:
        if len(result.policy_by_step) > (most := _MAX_COLUMNS // len(by_action)):
            raise ModelError(f"A table holds up to {most:,} steps. Save as .npz or .json.")
        for step, policy in enumerate(result.policy_by_step[1:], 1):
            table.add(by_action, policy, f"_at_step_{step}")
    table.columns.update(shares)
    return table


def typed_values(labels: Labels) -> NDArray[Any] | None:
    """The labels as an array, if they are all floats, all truths, or all whole numbers that fit."""
    if labels.plain:
        return np.arange(len(labels))
    kinds = set(map(type, labels))
    if kinds <= {int, float} and all(type(it) is float or abs(it) < 2**53 for it in labels):
        return np.array(list(labels))
    return np.array(list(labels)) if kinds == {bool} else None


def to_frame(answer: Valuation | Result) -> Any:
    result = result_of(answer)
    frame = _labelled_frame(table_of(result))
    frame.attrs["error_bound"] = result.error_bound
    return frame


def frame_by_state(model: Model, columns: dict[str, Floats]) -> Any:
    return _labelled_frame(_by_state(model, columns))


def _by_state(
    model: Model, columns: dict[str, Floats], actions: Choices | None = None
) -> ResultTable:
    """These numbers and actions for each state, after its variables."""
    return table_of(Result(model.states, model.actions, columns, np.inf, None, {}, actions))


def chain_table(chain: Chain) -> ResultTable:
    model, rule = chain.model, chain.rule
    columns = {"long_run": chain.long_run(), "visits": chain.visits(), "exit": chain.endings()[0]}
    fixed = None if rule.is_random or rule.varies else rule.actions
    return _by_state(model, columns, fixed)


def chain_frame(chain: Chain) -> Any:
    return _labelled_frame(chain_table(chain))


def plain_frame(columns: Mapping[str, Any]) -> Any:
    return _pandas().DataFrame(columns)


def _pandas() -> Any:
    try:
        return import_module("pandas")
    except ImportError:
        raise missing_extra("to_frame", "pandas", "pandas") from None


def _labelled_frame(table: ResultTable) -> Any:
    pandas, columns = _pandas(), {}
    arrays: dict[int, NDArray[Any]] = {}
    for name, column in table.columns.items():
        if (labels := table.labels.get(name)) is None:
            columns[name] = column
            continue
        if id(labels) not in arrays:
            typed = typed_values(labels)
            arrays[id(labels)] = np.fromiter(labels, object) if typed is None else typed
        values = arrays[id(labels)]
        if column.min(initial=0) >= 0:
            columns[name] = values[column]
        elif values.dtype.kind == "O":
            columns[name] = np.append(values, np.array([None]))[column]
        else:  # pandas' own types keep whole numbers whole beside a blank
            columns[name] = pandas.array(values).take(column, allow_fill=True)
    return plain_frame(columns)


def _states_of(result: Result) -> Labels:
    """JSON lists a grid's cells as plain pairs."""
    match result.details.get("shape"):
        case [int(height), int(width)] if height * width == len(result.states):
            return cells if (cells := Cells(height, width)) == result.states else result.states
    return result.states


def _refuse_clashes(columns: Collection[str], variables: list[LabelVariable]) -> None:
    for variable in variables:
        if variable.name in columns:
            raise ModelError(
                f"The result has its own column {variable.name!r}. Rename the variable."
            )
