"""Which states a chart shows, and which of their variables go where."""

import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...kernels.arrays import Ints
from ...model import Model, ModelError
from ...model.by_variable import (
    LabelVariable,
    as_one_variable,
    make_a_table,
    variables_of,
)
from ...model.labels import Labels
from ...model.selection import check_names, select
from ..wording import short

# A variable with this few values gets a line for each, if the other has many times more.
_MOST_LINES, _TIMES_MORE = 4, 4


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
    check_names(variables, named)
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
    if x and free and _tell_apart([shown[name] for name in named]):
        free = []  # they follow from those that are named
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


def _tell_apart(variables: list[LabelVariable]) -> bool:
    sizes = [len(each.values) for each in variables]
    places = np.ravel_multi_index([each.positions for each in variables], sizes)
    return len(np.unique(places)) == len(places)


def _states(model: Model, variables: Mapping[str, LabelVariable], where: Mapping[str, Any]) -> Ints:
    kept = select([*variables.values()], where)
    if layout := model.layout:
        kept[layout.wall_states] = False
    if not kept.any():
        raise ModelError(f"No state has {reprlib.repr(where)}.")
    return np.flatnonzero(kept)


def _within(variable: LabelVariable, states: Ints) -> LabelVariable:
    """With just the values that these states have."""
    name, values, positions = variable
    if len(states) == len(positions):
        return variable
    present, positions = np.unique(positions[states], return_inverse=True)
    return LabelVariable(name, Labels(name, [values[at] for at in present.tolist()]), positions)
