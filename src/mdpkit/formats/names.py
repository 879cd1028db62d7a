"""Labels as JSON."""

from typing import Any

import numpy as np

from ..model import ModelError
from ..model.by_variable import named, stated_names
from ..model.labels import Cells, Labels
from ..model.tabular.cells import exact_label, literal


def jsonable(label: Any) -> Any:
    """Tuples become lists, and what JSON cannot hold becomes text."""
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, tuple):
        return [jsonable(part) for part in label]
    finite = isinstance(label, float) and np.isfinite(label)
    return label if finite or label is None or isinstance(label, str | int) else str(label)


def hashable(stored: Any) -> Any:
    """The inverse of `jsonable`, and of `_exactly`."""
    if isinstance(stored, dict) and isinstance(stored.get("literal"), str):
        return exact_label(stored["literal"])
    return tuple(map(hashable, stored)) if isinstance(stored, list) else stored


def pack(labels: Labels, *, exactly: bool = False) -> Any:
    """Labels as JSON, in which numbers and cells take no room.

    With `exactly`, a label that would not come back as itself is refused.
    """
    if isinstance(labels, Cells):
        return {"height": labels.height, "width": labels.width}
    packed = len(labels) if labels.plain else [*map(_exactly if exactly else jsonable, labels)]
    return {"names": names, "labels": packed} if (names := stated_names(labels)) else packed


def _exactly(label: Any) -> Any:
    if isinstance(label, tuple):
        return [*map(_exactly, label)]
    stored = jsonable(label)
    return stored if stored == label else {"literal": literal(label)}


def unpack(kind: str, stored: Any, count: int) -> Labels:
    """The inverse of `pack`, for a file that holds `count` states or actions."""
    match stored:
        case {"height": int(height), "width": int(width)} if width > 0 and height * width == count:
            return Cells(height, width)
        case {"names": list(names), "labels": int() | list() as packed}:
            return named(unpack(kind, packed, count), names)
        case int() if stored == count:
            return Labels(kind, range(count))
        case list():
            try:
                return Labels.given(kind, hashable(stored), count)
            except (TypeError, RecursionError):
                pass
    raise ModelError(f"The file is damaged: its {kind} labels do not fit its {count} {kind}s.")
