"""Plots of a solution or a simulation, on a map if the model has a layout."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes

from ...analysis import Simulation
from ...model import ModelError
from ...model.by_variable import as_one_variable, stated_names, variables_of
from ...model.errors import suggestion
from ...solvers import Valuation
from . import charts, maps, marks
from .canvas import Limits
from .slices import slice_of
from .subjects import Valued, subject_of


def values(
    result: Valued,
    ax: Axes | None = None,
    *,
    limits: Limits | None = None,
    colorbar: bool = True,
    xy: bool = False,
    x: str | None = None,
    y: str | None = None,
    by: str | None = None,
    where: Mapping[str, Any] | None = None,
) -> Axes:
    """A grid's values as a heat map, with numbers and an arrow for each tied action.

    Other models get values by state, or by the variables of their states.

    Args:
        result: What any solver or `evaluate` returns, or a step of `iterate`.
        limits: The ends of the scale, to share one between plots.
        xy: Number a grid's cells as textbooks do, from (1, 1) at the bottom left.
        x: The variable to go across.
        y, by: A variable to go up a heat map, or one with a line for each of its values.
        where: The states to show. For each variable named: a value, a list or a test of values.
    """
    subject = subject_of(result)
    if (layout := subject.model.layout) and not (x or y or by or where):
        return maps.value_map(layout, subject, ax, limits, colorbar=colorbar, xy=xy)
    shown = slice_of(subject.model, x, y, by, where)
    return charts.value_chart(subject, shown, ax, limits, colorbar=colorbar)


def policy(
    result: Valued,
    ax: Axes | None = None,
    *,
    xy: bool = False,
    x: str | None = None,
    y: str | None = None,
    by: str | None = None,
    where: Mapping[str, Any] | None = None,
    action: str | None = None,
) -> Axes:
    """The best actions, ties included: as arrows, or laid out as `values` are.

    `action` names the one variable of the actions to show, if they have several.
    """
    subject = subject_of(result)
    model = subject.model
    if subject.policy is None:
        raise ModelError("This result holds values but no policy. Use plot.values.")
    if (layout := model.layout) and not (x or y or by or where or action):
        return maps.policy_map(layout, subject, ax, xy=xy)
    variables = {each.name: each for each in variables_of(model.actions)}
    if action is None and y in variables and y not in stated_names(model.states):
        action, y = y, None  # the action is what goes up a chart
    if action is not None and action not in variables:
        raise ModelError(
            f"The actions have no variable {action!r}. {suggestion(action, variables)}"
        )
    whole = as_one_variable(model.actions)
    shown = slice_of(model, x, y, by, where)
    return charts.policy_chart(subject, shown, variables[action] if action else whole, ax)


def q_values(result: Valuation, ax: Axes | None = None, *, xy: bool = False) -> Axes:
    """A triangle for each move of each cell, or a heat map of states by actions."""
    subject = subject_of(result)
    if not isinstance(result, Valuation):
        raise ModelError(f"{type(result).__name__} has no Q-values. Plot the result of solve.")
    if (layout := subject.model.layout) and marks.has_wedges(layout):
        return maps.q_map(layout, subject, result.q_values, ax, xy=xy)
    return charts.q_chart(subject, result.q_values, ax)


def paths(simulation: Simulation, ax: Axes | None = None, *, xy: bool = False) -> Axes:
    """The sample paths: on the map, or on top of one that `ax` already shows, or step by step."""
    if not isinstance(simulation, Simulation):
        raise ModelError(f"Expected the result of simulate, not {type(simulation).__name__}.")
    if layout := simulation.model.layout:
        return maps.path_map(layout, simulation.model, simulation.paths, ax, xy=xy)
    return charts.path_chart(simulation.model, simulation.paths, ax)
