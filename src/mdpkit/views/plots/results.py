"""Plots of a solution or a simulation, on a map if the model has a layout."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ...analysis import Simulation
from ...analysis.likeliest import likeliest_path
from ...learning import Run, Runs
from ...model import Model, ModelError
from ...model.base import ensure_model
from ...model.by_variable import as_one_variable, stated_names, variables_of
from ...model.errors import suggestion
from ...model.layout import Layout
from ...solvers import Optimum
from . import charts, maps, wedges
from .canvas import Limits
from .pens import PathPen
from .slices import slice_of
from .subjects import read_subject


def values(
    result: Any,
    ax: Axes | None = None,
    *,
    model: Model | None = None,
    cmap: Any = None,
    limits: Limits | None = None,
    colorbar: bool = True,
    xy: bool = False,
    x: str | None = None,
    y: str | None = None,
    by: str | None = None,
    where: Any = None,
) -> Axes:
    """A grid's values as a heat map, with numbers and an arrow for each tied action.

    Other models get values by state, or by the variables of their states.

    Args:
        result: What any solver, `evaluate` or `learn` returns, a step of `iterate`, or a verdict,
            for its losses. With a `model`, it may be a value for each state.
        cmap: A Matplotlib colour map, or its name.
        limits: The ends of the scale, to share one between plots.
        xy: Number a grid's cells as textbooks do, from (1, 1) at the bottom left.
        x: The variable to go across.
        y, by: A variable to go up a heat map, or one with a line for each of its values.
        where: The states to show. For each variable named: a value, a list or a test of values.
            On a map with several states to a cell, this picks the slice.
    """
    subject = read_subject(result, model, "values", cmap)
    if not (x or y or by) and (layout := map_of(subject.model, where)):
        return maps.value_map(layout, subject, ax, limits, colorbar=colorbar, xy=xy)
    shown = slice_of(subject.model, x, y, by, where)
    return charts.value_chart(subject, shown, ax, limits, colorbar=colorbar)


def policy(
    result: Any,
    ax: Axes | None = None,
    *,
    model: Model | None = None,
    cmap: Any = None,
    xy: bool = False,
    x: str | None = None,
    y: str | None = None,
    by: str | None = None,
    where: Any = None,
    action: str | None = None,
) -> Axes:
    """The best actions, ties included: as arrows, or laid out as `values` are.

    `action` names the one variable of the actions to show, if they have several. With a `model`,
    `result` may be a policy in any form. A verdict's mistakes are marked.
    """
    subject = read_subject(result, model, "policy", cmap)
    model = subject.model
    if subject.policy is None:
        raise ModelError("This result holds values but no policy. Use plot.values.")
    if not (x or y or by or action) and (layout := map_of(model, where)):
        if any(layout.moves):
            return maps.policy_map(layout, subject, ax, xy=xy)
        key = charts.ActionKey(model.actions, subject.policy, subject.cmap)
        return key.explain(maps.action_map(layout, subject, key, ax, xy))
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


def q_values(
    result: Any,
    ax: Axes | None = None,
    *,
    model: Model | None = None,
    cmap: Any = None,
    xy: bool = False,
    where: Any = None,
) -> Axes:
    """A triangle for each move of each cell, or a heat map of states by actions.

    With a `model`, `result` may be a table of states by actions, or a dict.
    """
    subject = read_subject(result, model, "q_values", cmap)
    assert subject.find_q_values is not None
    table = subject.find_q_values()
    if (layout := subject.model.showing(where).layout) and wedges.suit(layout):
        return maps.q_map(layout, subject, table, ax, xy=xy)
    return charts.q_chart(subject, table, ax)


def paths(
    result: Any,
    ax: Axes | None = None,
    *,
    model: Model | None = None,
    color: Any = None,
    label: Any = None,
    xy: bool = False,
) -> Axes:
    """Paths on the map, or on top of one that `ax` already shows, or else step by step.

    Args:
        result: A simulation, for its sample paths; a solution or a learner's run, for its likeliest
            path; several runs, for their commonest; or with a `model`, a list of states.
        color, label: For all of this call's paths. By default each takes a colour not yet used.
    """
    result = result.commonest() if isinstance(result, Runs) else result
    if isinstance(result, Simulation):
        model, walked = model or result.model, result.paths
    elif isinstance(result, Optimum | Run):
        model, walked = model or result.model, [likeliest_path(result.model, result)]
    elif model is not None and isinstance(result, list | tuple | np.ndarray):
        walked = [np.array([*map(ensure_model(model).states.number, result)], np.int64)]
    else:
        raise ModelError(
            f"Expected the result of simulate, solve or learn, not {type(result).__name__}. "
            "A list of states needs model=."
        )
    if layout := model.layout:
        return maps.path_map(layout, model, walked, ax, PathPen(color, label), xy=xy)
    return charts.path_chart(model, walked, ax, PathPen(color, label))


def map_of(model: Model, where: Any) -> Layout | None:
    """On a map with one state to a cell, a `where` asks for a chart of some of them."""
    if where and not (model.layout and model.layout.fixed):
        return None
    return model.showing(where or None).layout
