"""Which states a chart shows, and which of their variables go where."""

import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...kernels.arrays import Ints, Mask
from ...model import Model, ModelError
from ...model.by_variable import (
    LabelVariable,
    as_numbers,
    as_one_variable,
    make_a_table,
    variables_of,
)
from ...model.errors import suggestion
from ...model.labels import Labels
from ..wording import short

# A variable with this few values gets a line for each, if the other has many times more.
_MOST_LINES, _TIMES_MORE = 4, 4
_CLOSE = 1e-6  # a typed number stands for a value that is this near, as a share of their range


@dataclass(frozen=True)
class Slice:
    """Each variable's `positions` are those of `states`."""

    states: Ints
    x: LabelVariable
    y: LabelVariable | None = None  # for a heat map
    by: LabelVariable | None = None  # for a line for each value
    title: str = ""  # the variables that are held fixed


def slice_of(
    model: Model, x: str | None, y: str | None, by: str | None, where: Mapping[str, Any] | None
) -> Slice:
    """A variable that is not named takes a place that is left."""
    variables = {each.name: each for each in variables_of(model.states)}
    named, where = [name for name in (x, y, by) if name is not None], {} if where is None else where
    _check(variables, named, where)
    if len(set(named)) < len(named) or None not in (y, by):
        raise ModelError("Give different variables for x, and for either y (a heat map) or by.")
    states = _states(model, variables, where)
    shown = {name: _within(variable, states) for name, variable in variables.items()}
    free = [name for name, each in shown.items() if len(each.values) > 1 and name not in named]
    fixed = (each for name, each in shown.items() if name in where and name not in free + named)
    title = ", ".join(f"{each.name} = {short(each.values[0])}" for each in fixed)
    if not named and len(free) == 2 and (where or make_a_table(*map(shown.__getitem__, free))):
        few, many = sorted((shown[name] for name in free), key=lambda each: len(each.values))
        if len(few.values) <= min(_MOST_LINES, len(many.values) / _TIMES_MORE):
            return Slice(states, many, by=few, title=title)
        return Slice(states, shown[free[1]], y=shown[free[0]], title=title)
    if not named and not where and len(free) > 1:
        return Slice(states, as_one_variable(model.states))
    if x is None and not free and named:  # a lone variable goes across, whatever it was named for
        return Slice(states, shown[named[0]], title=title)
    x = x or (free.pop(0) if free else next(iter(shown)))
    if y is None and by is None and free:
        by = free.pop()
    if free:
        example = {name: shown[name].values[0] for name in free}
        raise ModelError(
            f"A picture shows up to two variables. Hold the rest fixed, as in where={example!r}."
        )
    return Slice(states, shown[x], shown.get(y or ""), shown.get(by or ""), title)


def _check(variables: Mapping[str, LabelVariable], named: list[str], where: Any) -> None:
    if not isinstance(where, Mapping):
        raise ModelError(f'where must be a dict such as {{"price": 2}}, not {reprlib.repr(where)}.')
    for name in (*named, *where):
        if not isinstance(name, str) or name not in variables:
            raise ModelError(f"The states have no variable {name!r}. {suggestion(name, variables)}")


def _states(model: Model, variables: Mapping[str, LabelVariable], where: Mapping[str, Any]) -> Ints:
    kept = np.ones(len(model.states), bool)
    if layout := model.layout:
        kept[layout.wall_states] = False
    for name, wanted in where.items():
        kept &= _matching(variables[name], wanted)[variables[name].positions]
    if not kept.any():
        raise ModelError(f"No state has {reprlib.repr(where)}.")
    return np.flatnonzero(kept)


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


def _within(variable: LabelVariable, states: Ints) -> LabelVariable:
    """With just the values that these states have."""
    name, values, positions = variable
    if len(states) == len(positions):
        return variable
    present, positions = np.unique(positions[states], return_inverse=True)
    return LabelVariable(name, Labels(name, [values[at] for at in present.tolist()]), positions)
