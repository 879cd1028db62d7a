"""Labels as JSON, and as the text of a table's cell."""

import re
import unicodedata
from typing import Any

import numpy as np

from ..model import ModelError
from ..model.labels import Cells, Labels

_FORMULA = re.compile(r"'*\s*[-+=@]|'*[\t\r]")
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?(e[+-][0-9][0-9])?")


def jsonable(label: Any) -> Any:
    """Tuples become lists, and what JSON cannot hold becomes text."""
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, tuple):
        return [jsonable(part) for part in label]
    finite = isinstance(label, float) and np.isfinite(label)
    return label if finite or label is None or isinstance(label, str | int) else str(label)


def hashable(stored: Any) -> Any:
    """The inverse of `jsonable`."""
    return tuple(map(hashable, stored)) if isinstance(stored, list) else stored


def pack(labels: Labels) -> Any:
    """Labels as JSON, in which numbers and cells take no room."""
    if isinstance(labels, Cells):
        return {"height": labels.height, "width": labels.width}
    return len(labels) if labels.plain else [jsonable(label) for label in labels]


def unpack(kind: str, stored: Any, count: int) -> Labels:
    """The inverse of `pack`, for a file that holds `count` states or actions."""
    match stored:
        case {"height": int(height), "width": int(width)} if width > 0 and height * width == count:
            return Cells(height, width)
        case int() if stored == count:
            return Labels(kind, range(count))
        case list():
            try:
                return Labels.given(kind, hashable(stored), count)
            except (TypeError, RecursionError):
                pass
    raise ModelError(f"The file is damaged: its {kind} labels do not fit its {count} {kind}s.")


def cell_text(label: Any) -> str:
    """A label for a table's cell. An apostrophe keeps a spreadsheet from taking it as a formula."""
    text = str(label.item() if isinstance(label, np.generic) else label)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def cell_label(text: str) -> Any:
    """The label in a table's cell: a number if it is plainly one, or else its trimmed text."""
    text = text.strip()
    if not _NUMBER.fullmatch(text):
        if text.startswith('"') and text.endswith('"'):  # spaces before a quote make it literal
            return cell_label(text[1:-1])
        guarded = text.startswith("'") and _FORMULA.match(text)
        return unicodedata.normalize("NFC", text[1:] if guarded else text)
    if text.lstrip("-").isdigit():
        return int(text)
    number = float(text)
    if number.is_integer():  # pandas writes 3.0, and R writes 1e+05
        return int(number)
    return number if repr(number) == text else text  # 1.1 and 1.10 may be different codes
