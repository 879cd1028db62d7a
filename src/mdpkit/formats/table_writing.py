"""Write a model or a result as a table: CSV, TSV or Parquet."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.arrays import owners_of
from ..model import Model, ModelError
from ..model.labels import Labels
from .columns import database
from .files import PathLike, atomic_write
from .names import cell_label, cell_text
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
    for labels in (model.states, model.actions):
        read = labels if labels.plain else {cell_label(cell_text(it)) for it in labels} - {""}
        if len(read) < len(labels):
            raise ModelError(f"Some {labels.kind} labels are blank or alike as text. Save as .umb.")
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
    _write(
        path, table, {"state": model.states, "action": model.actions, "next_state": model.states}
    )


def save_result(result: Result, path: PathLike) -> None:
    """A row for each state."""
    table: dict[str, NDArray[Any]] = {"state": np.arange(len(result.states))}
    if result.bias is None:
        table["value"] = result.values
    else:
        table |= {"gain": result.values, "bias": result.bias}
    policies = {} if result.policy is None else {"action": result.policy}
    if result.policy_by_step is not None:
        if len(result.policy_by_step) > _MAX_STEPS:
            raise ModelError(f"A table holds up to {_MAX_STEPS:,} steps. Save as .npz or .json.")
        later = enumerate(result.policy_by_step[1:], 1)
        policies |= {f"action_at_step_{step}": policy for step, policy in later}
    table |= policies | {"error_bound": np.full(len(result.states), result.error_bound)}
    _write(path, table, {"state": result.states} | dict.fromkeys(policies, result.actions))


def _write(path: PathLike, table: Mapping[str, NDArray[Any]], labels: Mapping[str, Labels]) -> None:
    """Columns in `labels` hold the numbers of labels. A number of -1, or a NaN, is left blank."""
    import duckdb

    suffix = Path(path).suffix.lower()
    as_text = str if suffix == ".parquet" else cell_text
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
