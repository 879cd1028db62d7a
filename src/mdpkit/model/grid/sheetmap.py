"""Find a drawing in the cells of delimited text."""

import csv
import re
from collections.abc import Container, Sequence

from ..errors import ModelError
from .legend import BLANK, FLOOR, Symbols, explain_marks

_RULE = re.compile(r":?-{3,}:?")  # under the first row of a Markdown table


def cell_delimiter(text: str, tokens: Container[str] = ()) -> str | None:
    """What parts the cells of a drawing, or None if it is typed with spaces or with nothing.

    The last line decides, since the first may be a title. One of `tokens` is no delimiter.
    """
    last = text[text.rstrip().rfind("\n") + 1 :].partition("\n")[0]
    if "\t" in last and len(last.split()) <= last.count("\t") + 1:
        return "\t"
    if "," in last and re.search(r"[^,;\s] +[^,;\s]", last):  # as in ". . -0,5"
        return None
    return next((each for each in ";,|" if each in last and each not in tokens), None)


def drawn_cells(text: str, delimiter: str, first_line: int = 1) -> dict[int, list[str]]:
    """The trimmed cells of each line, which may be blank. An empty line has no entry."""
    rows = {}
    for at, line in enumerate(text.split("\n"), first_line):
        try:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        except csv.Error as error:
            raise ModelError(f"Line {at} cannot be read ({error}). Check its quotes.") from None
        if line.strip(" "):
            rows[at] = [cell.strip() for cell in cells]
    return rows


def sheet_rows(rows: dict[int, list[str]], symbols: Symbols) -> dict[int, list[str]]:
    """The smallest rectangle that holds the cells, without any numbers of its rows and columns.

    Wholly blank rows and columns inside it are kept only if the map has no mark for floor.
    """
    rows = {at: cells for at, cells in rows.items() if not _RULE.fullmatch(max(cells, key=len))}
    used = [at for at, cells in rows.items() if any(cells)]
    if not used:
        raise ModelError("The map is empty. Draw it with . for floor, # for walls, S and G.")
    filled = sorted({column for at in used for column, cell in enumerate(rows[at]) if cell})
    left, right = filled[0], filled[-1] + 1
    side = ["".join(rows[at][left : left + 1]) for at in used]
    if not side[0] and is_count(rows[used[0]][left + 1 : right]) and is_count(side[1:]):
        used, left, filled = used[1:], left + 1, filled[1:]
    tokens = {cell for at in used for cell in rows[at][left:right]}
    if BLANK not in tokens or FLOOR in explain_marks(tokens - {BLANK}, symbols).values():
        return {at: [rows[at][it] for it in filled if it < len(rows[at])] for at in used}
    return {
        at: (cells + [BLANK] * right)[left:right]
        for at, cells in rows.items()
        if used[0] <= at <= used[-1]
    }


def is_count(cells: Sequence[str]) -> bool:
    """Whether the cells count up from 0 or 1."""
    numbers = [str(at) for at in range(len(cells) + 1)]
    return len(cells) > 1 and list(cells) in (numbers[:-1], numbers[1:])
