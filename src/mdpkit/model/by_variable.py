"""Labels taken apart into their variables, for tables and pictures."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..kernels.arrays import Floats, Ints
from .errors import ModelError
from .labels import Cells, Labels, label_type

# A table of one variable against another is worth drawing if its states fill this share of it.
_LEAST_FILLED = 0.1


class LabelVariable(NamedTuple):
    name: str
    values: Labels  # each once: as stated, or else rising if they are numbers, or else as met
    positions: Ints  # each label's value, among those


def stated_names(labels: Labels) -> tuple[str, ...]:
    """The names of the variables, if the user gave them any."""
    if labels.names or labels.plain or isinstance(labels, Cells):
        return labels.names
    fields = {getattr(kind, "_fields", ()) for kind in set(map(type, labels))}
    return fields.pop() if len(fields) == 1 else ()


def named(labels: Labels, names: Any) -> Labels:
    """Labels whose file lists their variables' `names`. Tuples become named ones."""
    if not names:
        return labels
    try:
        make = label_type(labels.kind, tuple(names))._make
        if len(names) > 1 or all(isinstance(label, tuple) for label in labels):
            labels = Labels(labels.kind, map(make, labels))
    except (TypeError, ValueError):
        raise ModelError(f"The file is damaged: its {labels.kind} variables do not fit.") from None
    labels.names = tuple(names)
    return labels


def variables_of(labels: Labels) -> list[LabelVariable]:
    """One for each part of labels that are all tuples of one length. Otherwise just one."""
    if len(labels.factors) > 1:
        return _crossed(labels.factors)
    names = stated_names(labels)
    if isinstance(labels[0] if len(labels) else None, tuple):
        widths = {len(label) if isinstance(label, tuple) else 0 for label in labels}
        if len(widths) == 1 and (width := widths.pop()) > (0 if names else 1):
            names = names or tuple(f"{labels.kind}_{at}" for at in range(width))
            return [*map(_variable, names, zip(*labels, strict=True))]
    return [as_one_variable(labels)]


def as_one_variable(labels: Labels) -> LabelVariable:
    name = ", ".join(stated_names(labels)) or labels.kind
    return LabelVariable(name, labels, np.arange(len(labels)))


def make_a_table(first: LabelVariable, second: LabelVariable) -> bool:
    sizes = len(first.values), len(second.values)
    return min(sizes) > 1 and len(first.positions) >= _LEAST_FILLED * sizes[0] * sizes[1]


def as_numbers(labels: Sequence[Any]) -> Floats | None:
    """The labels as an array, if each is a number that a float can hold."""
    if isinstance(labels, Labels) and labels.plain:
        return np.arange(len(labels), dtype=float)
    kinds = set(map(type, labels))
    real = bool not in kinds and all(issubclass(kind, Real) for kind in kinds)
    if real and all(abs(each) < 1e300 for each in labels):
        return np.array(list(labels), float)
    return None


def _crossed(values: dict[str, Sequence[Any]]) -> list[LabelVariable]:
    positions = np.indices([len(each) for each in values.values()]).reshape(len(values), -1)
    return [
        LabelVariable(name, Labels(name, each), at)
        for (name, each), at in zip(values.items(), positions, strict=True)
    ]


def _variable(name: str, parts: Sequence[Any]) -> LabelVariable:
    distinct = [
        each.item() if isinstance(each, np.generic) else each for each in dict.fromkeys(parts)
    ]
    ordered = as_numbers(distinct) is not None or set(map(type, distinct)) == {bool}
    values = Labels(name, sorted(distinct) if ordered else distinct)
    position_of = {value: at for at, value in enumerate(values)}
    return LabelVariable(name, values, np.fromiter(map(position_of.__getitem__, parts), np.int64))
