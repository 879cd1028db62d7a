"""Read a policy: a map of arrows, a table of states and actions, or a saved result."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import count, filterfalse
from typing import Any

import numpy as np

from ..kernels.arrays import Floats, Ints
from ..model import Model, ModelError
from ..model.arrows import moves_in, pointing
from ..model.grid.sheetmap import cell_delimiter, drawn_cells
from ..model.grid.textmap import is_title
from ..model.policy import read_policy
from ..model.tabular.cells import cell_label, tidy
from ..model.tabular.header import Header
from ..model.tabular.numerals import read_number
from .dispatch import RESULT_SUFFIXES, load_result, read_any_text
from .files import PathLike, as_path, check_readable, naming
from .policy_columns import PolicyNaming, finder
from .results import Result
from .sheets import Table, find_table

# A state's label, and the probability of each action's label.
Entries = dict[Any, dict[Any, float]]
Records = Iterable[tuple[int, list[str]]]

_ARROW_MAP = "Draw an arrow (^ v < >) in each cell, or give a table with columns state and action."


def load_policy(model: Model, path: PathLike) -> Ints | Floats:
    """An action's number for each state or, if the policy is random, each action's probability.

    A horizon's result gives such a table for each step.
    """
    file = as_path(path)
    with naming(path):
        check_readable(file)
        if file.suffix.lower() in RESULT_SUFFIXES:
            result = load_result(file)
            given = [_from_result(model, each) for each in _steps_of(result)]
            by_step = result.policy_by_step is not None
        else:
            text = read_any_text(file)
            table = find_table(text, names := PolicyNaming(model))
            if table is None:
                found = [_from_arrows(model, text)]
            else:
                found = [_from_table(model, *each, names) for each in _tables_by_step(table, names)]
            given, by_step = [*map(_simplest, found)], len(found) > 1
        policies = [read_policy(model.at(step), each) for step, each in enumerate(given)]
    if not by_step:
        return policies[0].table
    is_random = any(each.is_random for each in policies)
    return np.array([each.probabilities if is_random else each.table for each in policies])


def _simplest(entries: Entries) -> Any:
    if any([*probabilities.values()] != [1] for probabilities in entries.values()):
        return entries
    return {state: next(iter(probabilities)) for state, probabilities in entries.items()}


def _steps_of(result: Result) -> Iterator[Result]:
    if result.policy_by_step is None:
        yield result
        return
    for step, policy in enumerate(result.policy_by_step):
        probabilities = None if result.probabilities is None else result.probabilities[step]
        yield replace(result, policy=policy, probabilities=probabilities)


def _tables_by_step(table: Table, names: PolicyNaming) -> Iterator[tuple[Header, Records]]:
    """Each step's rows if a column gives the step. Or else all, with each step's own columns."""
    header, places = table.header, {name: at for at, name in enumerate(table.header.names)}
    for at in (at for name, at in places.items() if name.lower() in ("step", "t")):
        if at not in header.used and len(steps := _rows_by_step(table, at)) > 1:
            yield from ((header, rows) for rows in steps)
            return
    yield header, table.records()
    for step in count(1):
        later = {
            role: f"{header.name(role)}_at_step_{step}" for role in names.roles("action", header)
        }
        if not places.keys() >= {*later.values()}:
            return
        positions = header.positions | {role: places[name] for role, name in later.items()}
        yield header._replace(positions=positions), table.records()


def _rows_by_step(table: Table, column: int) -> list[Records]:
    """Empty unless the column counts steps from 0 or 1, and is not just the rows' numbers."""
    rows: dict[Any, list[tuple[int, list[str]]]] = {}
    for line, cells in table.records():
        if any(cells):
            rows.setdefault(cell_label("".join(cells[column : column + 1])), []).append(
                (line, cells)
            )
    for first in (0, 1):
        steps = range(first, first + len(rows))
        if rows.keys() == {*steps} and any(len(each) > 1 for each in rows.values()):
            return [rows[step] for step in steps]
    return []


def _from_result(model: Model, result: Result) -> Any:
    if result.policy is None:
        raise ModelError("This result holds values but no policy. Save one from `solve`.")
    if result.states == model.states and result.actions == model.actions:
        return result.policy if result.probabilities is None else result.probabilities
    state, action = finder(model.states), finder(model.actions)
    if result.probabilities is not None:
        return {
            state(str(label)): {action(str(result.actions[at])): row[at] for at in row.nonzero()[0]}
            for label, row in zip(result.states, result.probabilities, strict=True)
            if row.any()
        }
    return {
        state(str(label)): action(str(result.actions[number]))
        for label, number in zip(result.states, result.policy.tolist(), strict=True)
        if number >= 0
    }


def _from_table(model: Model, header: Header, rows: Records, names: PolicyNaming) -> Entries:
    entries = Entries()
    state_roles, action_roles = names.roles("state", header), names.roles("action", header)
    find_state = names.reader("state", len(state_roles))
    find_action = names.reader("action", len(action_roles))
    read_probability = cache(read_number)

    @cache
    def read_actions(*texts: str) -> list[Any]:
        return (len(texts) == 1 and _drawn_actions(model, texts[0])) or [find_action(texts)]

    for line, cells in rows:
        if any(cells[len(header.names) :]):
            raise ModelError(f'Line {line} has more cells than the header. Quote a cell: "(0, 1)".')
        given = {role: tidy("".join(cells[at : at + 1])) for role, at in header.positions.items()}
        if not any(given[role] for role in action_roles):
            continue
        try:
            state = find_state([given[role] for role in state_roles])
            if model.terminal[model.states.number(state)]:
                continue
            probabilities = entries.setdefault(state, {})
            if probabilities and "probability" not in given:
                raise ModelError(f"State {state!r} is listed twice. Add a probability column.")
            actions = read_actions(*(given[role] for role in action_roles))
            probability = read_probability(given.get("probability", "1"), None)
        except ValueError as error:
            fault = error if isinstance(error, ModelError) else f"the probability {error}."
            raise ModelError(f"Line {line}: {fault}") from None
        for action in actions:
            probabilities[action] = probabilities.get(action, 0) + probability / len(actions)
    return entries


def _drawn_actions(model: Model, token: str) -> list[Any]:
    """The labels of the actions in a map's cell. Empty unless the model has them all."""
    layout, actions = model.layout, model.actions
    if layout is None:
        return []
    if (label := cell_label(token)) in actions:
        return [label]
    if isinstance(label, int):
        return [actions[label]] if 0 <= label < len(actions) else []
    return pointing(layout, actions, token)


def _from_arrows(model: Model, text: str) -> Entries:
    """Several arrows in a cell are equally likely. Walls and exits may hold anything."""
    if (layout := model.layout) is None:
        raise ModelError("The file needs a header with the columns state and action.")
    height, width = layout.shape
    rows = _arrow_rows(text, height, width)
    if len(rows) != height:
        raise ModelError(f"The policy has {len(rows)} rows, and the grid {height}. {_ARROW_MAP}")
    entries, floor = Entries(), layout.floor
    states = layout.by_cell(np.arange(len(model.states)))
    read_actions = cache(lambda cell: dict.fromkeys(_drawn_actions(model, cell)))
    for row, (line, cells) in enumerate(rows):
        if len(cells) != width:
            raise ModelError(
                f"Line {line} has {len(cells)} cells, and the grid's rows {width}. "
                "Give walls and exits a mark too, such as # or a dot."
            )
        for column, cell in enumerate(cells):
            if floor[row, column]:
                if not (actions := read_actions(cell)):
                    raise ModelError(
                        f"Line {line}, column {column + 1}: {cell[:40]!r} is not one of this "
                        f"grid's {len(model.actions)} moves. {_ARROW_MAP}"
                    )
                state = model.states[states.item(row, column)]
                entries[state] = dict.fromkeys(actions, 1 / len(actions))
    return entries


def _arrow_rows(text: str, height: int, width: int) -> list[tuple[int, list[str]]]:
    """Each row's line and cells, without titles or margins."""
    delimiter = cell_delimiter(text)
    if delimiter is None:
        lines = {at: line.split() for at, line in enumerate(text.split("\n"), 1)}
    else:
        lines = drawn_cells(text, delimiter)
    rows = [(at, cells) for at, cells in lines.items() if any(cells)]
    while len(rows) > height and is_title(" ".join(filterfalse(moves_in, rows[0][1])), {}):
        del rows[0]
    if delimiter is None:
        return [(at, [*cells[0]] if len(cells) == 1 < width else cells) for at, cells in rows]
    for edge, inside in ((-1, slice(-1)), (0, slice(1, None))):
        while rows and all(len(cells) > width and not cells[edge] for _, cells in rows):
            rows = [(at, cells[inside]) for at, cells in rows]
    return rows
