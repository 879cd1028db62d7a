"""Delimited text: its records, its header, and a grid drawn in its cells."""

import csv
import re
import unicodedata
from collections import deque
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from ..model import ModelError

_DELIMITERS = "\t;,|"
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
# A header is looked for this far into a file, below any titles and notes.
_HEAD_LINES, _HEAD_CHARACTERS = 100, 100_000
_UNIT = re.compile(r"\(.*?\)|\[.*?\]")

# The spellings of each column's name, in lower case and without spaces or punctuation.
SPELLINGS = {
    "state": "state s from fromstate statefrom idstatefrom idstate source sourcestate src origin "
    "current currentstate startstate stateid states",
    "action": "action a idaction actionid act decision choice control policy actions",
    "next_state": "nextstate next to tostate stateto idstateto sprime stateprime sp s2 snext nexts "
    "statenext target targetstate destination destinationstate dest dst successor successorstate "
    "newstate endstate nextstateid nextstates",
    "probability": "probability prob p pr proba chance transitionprobability transitionprob "
    "probabilities probs",
    "reward": "reward r rewards payoff profit immediatereward expectedreward",
    "cost": "cost c costs immediatecost expectedcost",
    "done": "done terminated terminal isterminal isdone",
    "idoutcome": "idoutcome",
    "row": "row",
    "column": "column col",
}
_ROLES = {spelling: role for role, listed in SPELLINGS.items() for spelling in listed.split()}


class Table(NamedTuple):
    """Delimited text below a header."""

    names: list[str]
    columns: Mapping[str, int]  # the position of each column of `SPELLINGS` that is there
    delimiter: str
    header_line: int
    body: str

    def records(self) -> Iterator[tuple[int, list[str]]]:
        return records(self.body, self.delimiter, self.header_line + 1)

    def check_quotes(self) -> None:
        """A quote that is never closed would swallow the rest of the table without a word."""
        if self.body.count('"') % 2:
            [(line, cells)] = deque(self._replace(body=self.body + "\nend").records(), 1)
            if cells != ["end"]:
                raise ModelError(f"Line {line} cannot be read. Close its quotes.")


def records(text: str, delimiter: str, first_line: int = 1) -> Iterator[tuple[int, list[str]]]:
    """Each record's line and trimmed cells. A line with nothing at all on it is no record."""
    lines = (line[0] for line in _LINE.finditer(text))
    reader, at = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), first_line
    try:
        for cells in reader:
            if cells:
                yield at, [cell.strip() for cell in cells]
            at = first_line + reader.line_num
    except csv.Error as error:
        raise ModelError(f"Line {at} cannot be read ({error}). Check its quotes.") from None


def find_table(text: str) -> Table | None:
    """The table under the line that names the most known columns, if one names two or more."""
    most, best = 1, None
    lines = islice(_LINE.finditer(text, 0, _HEAD_CHARACTERS), _HEAD_LINES)
    for at, line in enumerate(lines, 1):
        for delimiter in filter(line[0].__contains__, _DELIMITERS + " "):
            _, names = next(records(line[0], delimiter, at))
            known = len({_role(name) for name in names} - {None})
            # Spaces part the words of a title too, so every one of those must be a column's name.
            if known > most and (delimiter != " " or known == len(line[0].split())):
                most, best = known, (names, delimiter, at, line.end())
    if best is None:
        return None
    names, delimiter, at, end = best
    body = text[end:]
    if delimiter == " ":
        names, delimiter = list(filter(None, names)), "\t"
        body = "\n".join("\t".join(line.split()) for line in body.split("\n"))
    return Table(names, find_columns(names), delimiter, at, body)


def find_columns(names: list[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for at, name in enumerate(names):
        role = _role(name)
        if role in columns:
            raise ModelError(
                f"The columns {names[columns[role]]!r} and {name!r} could each be the {role}. "
                "Rename or remove one."
            )
        if role is not None:
            columns[role] = at
    return columns


def _role(name: str) -> str | None:
    name = unicodedata.normalize("NFKD", _UNIT.sub("", name[:100])).casefold().strip()
    return _ROLES.get(re.sub(r"[^a-z0-9]", "", re.sub("^(s|state)['\u2019\u2032]", "sp", name)))


def cell_delimiter(text: str) -> str | None:
    """What parts the cells of a drawing, or None if it is typed with spaces or with nothing.

    The last line decides, since the first may be a title.
    """
    last = text.rstrip(" \n").rpartition("\n")[2]
    if "\t" in last and len(last.split()) <= last.count("\t") + 1:
        return "\t"
    if "," in last and re.search(r"[^,;\s] +[^,;\s]", last):  # as in ". . -0,5"
        return None
    return next((each for each in ";,|" if each in last), None)


def drawn_cells(text: str, delimiter: str) -> dict[int, list[str]]:
    """The cells of each line of a drawing, which may be blank, without spaces in them."""
    return {at: ["".join(it.split()) for it in cells] for at, cells in records(text, delimiter)}
