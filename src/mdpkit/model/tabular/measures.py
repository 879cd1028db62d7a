"""A table's other columns of numbers, which are the model's measures."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...kernels.arrays import Floats
from ..errors import ModelError, first_true
from .cells import exact_label, literal
from .columns import Columns
from .header import role_of
from .lines import Lines, refuse_blanks
from .numerals import read_number
from .rewards import with_rewards

# A saved table puts this before a name that would be read as something else.
_MARK = "measure:"
_PLAIN_NAME = re.compile(r"(?!mdpkit_)[^\W\d]\w*( \w+)*")
_TRUTHS = ("true", "false", "yes", "no")


def column_name(measure: str) -> str:
    plain = _PLAIN_NAME.fullmatch(measure) and role_of(measure) is None
    return measure if plain else _MARK + literal(measure)


def with_measures(
    lines: Lines, cells: Columns, rewards: tuple[Columns, Lines] | None = None
) -> tuple[Lines, dict[str, str]]:
    """The lines with their measures, and why each other column of numbers is none.

    Such a column may be anything, so a fault in it is an error only if it is asked for.
    """
    columns, faults = dict[str, Floats](), dict[str, str]()
    for source, given in [(cells, None), *([rewards] if rewards else [])]:
        for role, name in _candidates(source):
            try:
                if columns.pop(name, None) is not None or name in faults:
                    raise ModelError("Two columns have that name. Rename one.")
                columns[name] = _column(source, role, lines, given)
            except ModelError as error:
                faults[name] = str(error)
    amounts = np.column_stack([*columns.values()]) if columns else None
    return replace(lines, measure_names=[*columns], measures=amounts), faults


def _candidates(cells: Columns) -> Iterator[tuple[str, str]]:
    for role in cells.header.spare:
        first, name = cells.first_text(role), cells.header.name(role)
        if first.lower() in _TRUTHS or _is_number(first):
            yield role, str(exact_label(name[len(_MARK) :])) if name.startswith(_MARK) else name


def _is_number(text: str) -> bool:
    with suppress(ValueError):
        read_number(text, ".")
        return not (text.startswith("(") and ", " in text)  # a tuple, and no accountant's loss
    return False


def _column(cells: Columns, role: str, lines: Lines, given: Lines | None) -> Floats:
    """An amount for each of `lines`. With `given`, the cells are those of a table of rewards."""
    own, name = lines if given is None else given, cells.header.name(role)
    if cells.first_text(role).lower() in _TRUTHS:
        codes = cells.labels(role)[1][0]
        wanted = np.isin(np.arange(len(codes)), own.rows)
        amounts = cells.truths(role, wanted)[own.rows].astype(np.float64)
    else:
        amounts = cells.numbers(role)[own.rows]
    if given is not None:
        refuse_blanks(given, {name: np.isnan(amounts)}, "Write 0 if there is none")
        amounts = with_rewards(lines, replace(given, rewards=amounts)).rewards[: len(lines.rows)]
    refuse_blanks(lines, {name: lines.is_outcome & np.isnan(amounts)}, "Write 0 if there is none")
    if (line := first_true(lines.is_outcome & np.isinf(amounts))) is not None:
        raise ModelError(f"{lines.locate(line)}: it is {amounts[line]}. Give a finite number.")
    return np.where(lines.is_outcome, amounts, 0.0)
