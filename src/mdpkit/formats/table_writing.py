"""Write a model or a result as a table: CSV, TSV or Parquet."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.arrays import Floats, owners_of
from ..model import Model, ModelError
from ..model.labels import Labels
from ..model.tabular.cells import (
    SPREADSHEET_ERROR,
    TOTALS,
    WILDCARD,
    cell_label,
    cell_text,
    exact_text,
    folded,
)
from ..model.tabular.header import EXACT_MARK
from ..model.tabular.lines import first_seen
from .columns import database
from .files import PathLike, atomic_write
from .results import Result

_OPTIONS = {
    ".csv": "FORMAT csv",
    ".tsv": "FORMAT csv, DELIMITER '\t'",
    ".parquet": "FORMAT parquet",
}
SUFFIXES = tuple(_OPTIONS)
_MAX_STEPS = 16_000  # about the columns that a spreadsheet has


def save_model(model: Model, path: PathLike) -> None:
    """A row for each outcome, and one with only a state and its value for each terminal state."""
    table = _outcomes(model)
    if (table["action"] < 0).all():
        raise ModelError("Every state is terminal, so a table would be empty. Save as .umb.")
    as_text = _plain_text(path)
    met = first_seen(len(model.actions), table["action"])
    as_met = bool(np.isfinite(met).all() and (met[1:] > met[:-1]).all())
    if not (
        np.isfinite(met).all()
        and _reads_back(model.states, as_text, as_met=True)
        and _reads_back(model.actions, as_text, as_met=as_met)
    ):
        as_text = exact_text
        table = table if as_met else _below_actions(table, len(model.actions))
    table["discount"] = np.full(len(table["state"]), model.discount)
    if model.start_distribution is not None:
        starting, probabilities = model.start_distribution
        table["start_probability"] = np.full(len(table["state"]), np.nan)
        table["start_probability"][table["state"].searchsorted(starting)] = probabilities
    if as_text is exact_text:
        table[EXACT_MARK] = np.full(len(table["state"]), True)
    labels = {"state": model.states, "action": model.actions, "next_state": model.states}
    _write(path, table, labels, as_text)


def _outcomes(model: Model) -> dict[str, NDArray[Any]]:
    rows = model.rows
    row_of = owners_of(rows.row_starts)
    # An unavailable action has no rows, and an outcome that cannot happen needs none.
    kept = np.flatnonzero(np.isfinite(rows.rewards)[row_of] & (rows.probabilities > 0))
    row_of, terminals = row_of[kept], np.flatnonzero(model.terminal)
    states = rows.owners()[row_of]
    places = states.searchsorted(terminals)
    paid = rows.rewards[row_of] if rows.outcome_rewards is None else rows.outcome_rewards[kept]
    table = {
        "state": np.insert(states, places, terminals),
        "action": np.insert(rows.row_actions()[row_of], places, -1),
        "next_state": np.insert(rows.targets[kept].astype(np.int64), places, -1),
        "probability": np.insert(rows.probabilities[kept], places, np.nan),
        "cost" if model.minimize else "reward": np.insert(
            paid, places, rows.terminal_values[terminals]
        ),
    }
    if rows.done is not None:
        table["done"] = np.insert(rows.done[kept], places, False)
    return table


def _reads_back(labels: Labels, as_text: Callable[[Any], str], *, as_met: bool) -> bool:
    """Whether a reader of typed tables would find these labels, with their types and order."""
    if labels.plain:
        return True
    kinds = set(map(type, labels))
    if not kinds <= {str, int, float}:
        return False
    words = [label for label in labels if isinstance(label, str)]
    read = [cell_label(as_text(label)) for label in labels]
    return (
        (as_met if words else read == sorted(labels))
        and labels == read
        and all(type(one) is type(other) for one, other in zip(labels, read, strict=True))
        and len({*map(folded, words)} - {"", WILDCARD, *TOTALS}) == len(words)
        and all(map(str.isprintable, words))
        and not any(SPREADSHEET_ERROR.fullmatch(it) for it in words)
    )


def _below_actions(table: dict[str, NDArray[Any]], count: int) -> dict[str, NDArray[Any]]:
    """The table below a row for each action, since its own rows do not show their order."""
    blanks = {"i": -1, "f": np.nan, "b": False}
    listed = {name: np.full(count, blanks[column.dtype.kind]) for name, column in table.items()}
    listed["action"] = np.arange(count)
    return {name: np.append(listed[name], column) for name, column in table.items()}


def _plain_text(path: PathLike) -> Callable[[Any], str]:
    return str if Path(path).suffix.lower() == ".parquet" else cell_text


def save_result(result: Result, path: PathLike) -> None:
    """A row for each state, or with a random policy, for each action that a state may take."""
    table: dict[str, NDArray[Any]] = {"state": np.arange(len(result.states))}
    table |= result.columns
    policies = {} if result.policy is None else {"action": result.policy}
    if result.policy_by_step is not None:
        if len(result.policy_by_step) > _MAX_STEPS:
            raise ModelError(f"A table holds up to {_MAX_STEPS:,} steps. Save as .npz or .json.")
        later = enumerate(result.policy_by_step[1:], 1)
        policies |= {f"action_at_step_{step}": policy for step, policy in later}
    table |= policies | {"error_bound": np.full(len(result.states), result.error_bound)}
    if result.probabilities is not None:
        table = _by_action(table, result.probabilities)
    labels = {"state": result.states} | dict.fromkeys(policies, result.actions)
    _write(path, table, labels, _plain_text(path))


def _by_action(table: Mapping[str, NDArray[Any]], probabilities: Floats) -> dict[str, NDArray[Any]]:
    if probabilities.ndim > 2:
        raise ModelError("A table cannot hold a random policy by step. Save as .npz or .json.")
    # A terminal state keeps one row, with a blank action.
    padded = np.column_stack([np.where(probabilities.any(axis=1), 0, np.nan), probabilities])
    states, places = padded.nonzero()
    repeated = {name: column[states] for name, column in table.items()}
    return repeated | {"action": places - 1, "probability": padded[states, places]}


def _write(
    path: PathLike,
    table: Mapping[str, NDArray[Any]],
    labels: Mapping[str, Labels],
    as_text: Callable[[Any], str],
) -> None:
    """Columns in `labels` hold the numbers of labels. A number of -1, or a NaN, is left blank."""
    import duckdb

    suffix = Path(path).suffix.lower()
    named = {each.kind: each for each in labels.values() if not each.plain}
    texts = {kind: np.array([*map(as_text, each), ""], object) for kind, each in named.items()}
    columns, selected = {}, []
    for name, column in table.items():
        words = texts.get(labels[name].kind) if name in labels else None
        columns[name] = np.ascontiguousarray(column) if words is None else words[column]
        blank = "''" if words is not None else "-1" if name in labels else "NULL"
        selected.append(f"nullif({name}, {blank}) AS {name}")
    with atomic_write(path) as temporary, database() as (connection, _):
        connection.register("cells", columns)
        options = f"{_OPTIONS[suffix]}, USE_TMP_FILE false"
        try:
            query = f"COPY (SELECT {', '.join(selected)} FROM cells) TO ? ({options})"
            connection.execute(query, [str(temporary)])
        except duckdb.IOException as error:
            raise OSError(str(error)) from None
