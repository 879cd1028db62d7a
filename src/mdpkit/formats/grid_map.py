"""A grid map typed in an editor or drawn in a spreadsheet, and the files mistaken for one."""

import re
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from ..model import GridWorld, ModelError
from ..model.grid.legend import is_mark, read_entries, read_symbols
from ..model.grid.sheetmap import cell_delimiter, drawn_cells
from ..model.grid.textmap import is_title
from ..model.tabular import notes
from ..model.tabular.numerals import read_number
from .settings import DEFAULT_DISCOUNT, FOR_GRIDS, FOR_MAPS, Settings, accept
from .sheets import Table

_HEAD_CHARACTERS = 1 << 20  # enough of a file to tell what it is
_ROUNDING = 0.02  # of a row's sum, as when thirds are typed 0.33
_MOST_COLUMNS, _MOST_MARKS = 12, 8
_NEITHER = (
    "This is neither a transition table, which has a header such as state, action, next_state, "
    "probability, reward, nor a map with . for floor."
)
_MATRIX = (
    "This seems to be a transition matrix, and not a map: it is square, and each row sums to 1. "
    "A model needs a matrix for each action, and rewards. Write them as a table with the columns "
    "state, action, next_state, probability and reward, or give them to MDP.from_arrays."
)
_RESULT = (
    "This is a saved result, and not a model. To follow its policy, use mdpkit evaluate MODEL FILE "
    "(in Python, mdpkit.formats.policies.load_policy). A result loads from .json or .npz."
)


def loads(text: str, settings: Settings, other_sheets: Iterable[str] = ()) -> GridWorld:
    accept(settings, FOR_MAPS, "a grid map")
    remarks = [_titles(text, settings), *(sheet[:_HEAD_CHARACTERS] for sheet in other_sheets)]
    noted = _noted(remarks, settings)
    is_surely_a_map = settings.keys() - {*FOR_GRIDS}  # it has a legend, or the like
    try:
        world = GridWorld.from_text(text, **noted, **settings)
    except ModelError as error:
        if is_surely_a_map:
            raise
        raise ModelError(_diagnosis(_head_rows(text), str(error))) from None
    height, width = world.shape
    if not is_surely_a_map and 2 < height == width <= _MOST_MARKS:
        top, *rows = _head_rows(text) or [[]]
        if top[1:] == [cells[0] for cells in rows] and _is_matrix([it[1:] for it in rows]):
            raise ModelError(_MATRIX)  # whose states have names such as G and F
    for found in notes.stated(notes.START, remarks) if world.start is None else ():
        if re.match(r"[(\[]?\d{1,4}[,; \t]+\d{1,4}(?![\d/.-])", found["text"]):
            raise ModelError(
                f"{found[0].strip()[:80]!r} may give a row and a column, or x and y. Draw an S "
                "there, and remove the line."
            )
    return world


def _titles(text: str, settings: Settings) -> str:
    if "skip_lines" in settings:
        return ""
    symbols = read_symbols(read_entries(settings.get("legend")))
    lines = text[:_HEAD_CHARACTERS].split("\n")
    return "\n".join(takewhile(lambda it: not it.strip(' \t,;"') or is_title(it, symbols), lines))


def _noted(remarks: list[str], settings: Settings) -> dict[str, Any]:
    """The discount, slip and step reward that the text round a map states, if they are not set."""
    noted = {}
    if "discount" not in settings:
        noted["discount"] = notes.one_discount(notes.discounts_in(remarks), DEFAULT_DISCOUNT, "map")
    for name, pattern in (("slip", notes.SLIP), ("step_reward", notes.STEP_REWARD)):
        for found in () if name in settings else notes.stated(pattern, remarks):
            value = notes.number_in(found)
            if found["name"].lower().endswith(("cost", "penalty")):
                value = abs(value) if settings.get("minimize") else -abs(value)
            if noted.setdefault(name, value) != value:
                raise ModelError(
                    f"The map states the {found['name']} twice, and differently. "
                    f"Choose with --{name.replace('_', '-')} (in Python, {name}=)."
                )
    return noted


def is_row(table: Table) -> bool:
    """Whether what passed for a header is a row of a map, such as S,.,A."""
    cells = list(filter(None, table.header.names))
    are_tokens = all(len(cell) == 1 or _number(cell) is not None for cell in cells)
    return are_tokens and "next_state" not in table.header.positions


def _head_rows(text: str) -> list[list[str]]:
    """The cells of the first lines, without titles or blank rows and columns."""
    if len(text) > _HEAD_CHARACTERS:
        text = text[:_HEAD_CHARACTERS].rpartition("\n")[0]
    delimiter = cell_delimiter(text)
    lines = drawn_cells(text, delimiter).values() if delimiter else map(str.split, text.split("\n"))
    rows = [cells for cells in lines if any(cells)]
    while rows and (len(rows[0]) != len(rows[-1]) or _is_lone_word(rows[0])):
        del rows[0]
    columns = [column for column in zip(*rows, strict=False) if any(column)]
    return [list(cells) for cells in zip(*columns, strict=True)]


def _is_lone_word(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return len(filled) == 1 and len(filled[0]) > 2 and _number(filled[0]) is None


def _diagnosis(rows: list[list[str]], as_a_map: str) -> str:
    """What a file that is no map seems to be, and how to load it."""
    if len(rows) > 1:
        if _is_matrix(rows):
            is_maze = all(_number(cell) in (0, 1) for cells in rows for cell in cells)
            return f"{_MATRIX} If it is a map after all: {as_a_map}" if is_maze else _MATRIX
        unlabelled = [cells[1:] for cells in rows]
        if any(map(_is_matrix, (unlabelled, rows[1:], unlabelled[1:]))):
            return _MATRIX
    if rows and "error_bound" in rows[0]:
        return _RESULT
    tokens = {cell for cells in rows for cell in cells}
    if not rows or not 4 <= len(rows[0]) <= _MOST_COLUMNS or tokens & {".", "#"}:
        return as_a_map
    has_header = len(rows) > 1 and all(cell and _number(cell) is None for cell in rows[0])
    roles = _roles(rows[has_header:])
    # With no words in it, only probabilities that sum to 1 tell a table from a grid.
    wordless = all(is_mark(token, {}) or _number(token) is not None for token in tokens)
    if "next_state" not in roles or (wordless and "probability" not in roles):
        return as_a_map
    if has_header:
        named = {role: name for role, name in zip(roles, rows[0], strict=True) if role != "-"}
        listed, argument = ",".join(map("=".join, named.items())), repr(named)
        seems = "a table with other names for its columns. Say which is which"
    else:
        listed, argument = ",".join(roles), repr(roles)
        seems = "a table with no header. Name its columns in their order"
    cure = f'It seems to be {seems}:\n    --columns "{listed}"\n    in Python, columns={argument}'
    return f"{_NEITHER} {cure}" + (f"\nIf it is a map: {as_a_map}" if wordless else "")


def _is_matrix(rows: list[list[str]]) -> bool:
    entries = ((at, _number(cell or "0")) for at, cells in enumerate(rows) for cell in cells)
    return len(rows) > 1 and len(rows) == len(rows[0]) and _sum_to_1(entries)


def _roles(rows: list[list[str]]) -> list[str]:
    """What each column would hold in a table that begins with the state and the action."""
    states, actions, *rest = zip(*rows, strict=True)
    pairs = list(zip(states, actions, strict=True))
    roles = ["state", "action"]
    for column in rest:
        numbers = [_number(cell or "0") for cell in column]
        is_numeric = None not in numbers
        has_fractions = any(number % 1 for number in numbers if number)
        like_states = {*column} & {*states} and not has_fractions
        fitting = {
            "next_state": like_states,
            "probability": is_numeric and _sum_to_1(zip(pairs, numbers, strict=True)),
            "reward": is_numeric,
        }
        roles.append(next((it for it, fits in fitting.items() if fits and it not in roles), "-"))
    return roles if {"probability", "reward"} & {*roles} else []


def _sum_to_1(entries: Iterable[tuple[object, float | None]]) -> bool:
    """Whether the numbers of each key are probabilities that sum to 1."""
    sums: dict[object, float] = {}
    for key, number in entries:
        if number is None or number < 0:
            return False
        sums[key] = sums.get(key, 0) + number
    return all(abs(total - 1) <= _ROUNDING for total in sums.values())


def _number(cell: str) -> float | None:
    try:
        return read_number(cell, "," if "," in cell else ".")
    except ValueError:
        return None
