"""Which states a `where` picks, on a chart and on a map alike."""

import reprlib
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from ..kernels.arrays import Mask
from .by_variable import LabelVariable, as_numbers
from .errors import ModelError, suggestion

_CLOSE = 1e-6  # a typed number stands for a value that is this near, as a share of their range


def select(variables: list[LabelVariable], where: Any) -> Mask:
    """`where` has, for each variable that it names, a value, a list, or a test of values."""
    if not isinstance(where, Mapping):
        raise ModelError(f'where must be a dict such as {{"price": 2}}, not {reprlib.repr(where)}.')
    by_name = {each.name: each for each in variables}
    check_names(by_name, where)
    kept = np.ones(len(variables[0].positions), bool)
    for name, wanted in where.items():
        kept &= _matching(by_name[name], wanted)[by_name[name].positions]
    return kept


def check_names(known: Collection[str], names: Iterable[Any]) -> None:
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise ModelError(f"The states have no variable {name!r}. {suggestion(name, known)}")


def _matching(variable: LabelVariable, wanted: Any) -> Mask:
    """Which of its values are wanted: one, several, or those for which a function is true."""
    values = variable.values
    if callable(wanted):
        return np.array([bool(wanted(value)) for value in values])
    if isinstance(wanted, range):
        return np.array([value in wanted for value in values])
    several = isinstance(wanted, list | set | tuple | np.ndarray) and wanted not in values
    mask = np.zeros(len(values), bool)
    mask[[_position(variable, each) for each in (wanted if several else [wanted])]] = True
    return mask


def _position(variable: LabelVariable, wanted: Any) -> int:
    name, values, _ = variable
    if (found := values.find(wanted)) is not None:
        return found
    numbers, hint = as_numbers(values), suggestion(wanted, values)
    if numbers is not None and as_numbers([wanted]) is not None:
        nearest = int(np.abs(numbers - wanted).argmin())
        if abs(numbers[nearest] - wanted) <= _CLOSE * np.ptp(numbers):
            return nearest
        hint = f"The nearest is {numbers[nearest]:.7g}."
    raise ModelError(f"{name} has no value {wanted!r}. {hint}")
