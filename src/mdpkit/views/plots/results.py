"""Plots of a solution or a simulation, on a map if the model has a layout."""

from matplotlib.axes import Axes

from ...analysis import Simulation
from ...model import ModelError
from ...solvers import Valuation
from . import charts, maps, marks
from .canvas import Limits
from .subjects import Valued, subject_of


def values(
    result: Valued,
    ax: Axes | None = None,
    *,
    limits: Limits | None = None,
    colorbar: bool = True,
    xy: bool = False,
) -> Axes:
    """A grid's values as a heat map, with numbers and an arrow for each tied action.

    Other models get values by state, or a heat map if their states are pairs of numbers.

    Args:
        result: What any solver or `evaluate` returns, or a step of `iterate`.
        limits: The ends of the scale, to share one between plots.
        xy: Number a grid's cells as textbooks do, from (1, 1) at the bottom left.
    """
    subject = subject_of(result)
    if layout := subject.model.layout:
        return maps.value_map(layout, subject, ax, limits, colorbar=colorbar, xy=xy)
    return charts.value_chart(subject, ax, limits, colorbar=colorbar)


def policy(result: Valued, ax: Axes | None = None, *, xy: bool = False) -> Axes:
    """The best actions, ties included: as arrows, by state, or as a heat map of pairs."""
    subject = subject_of(result)
    if subject.policy is None:
        raise ModelError("This result holds values but no policy. Use plot.values.")
    if layout := subject.model.layout:
        return maps.policy_map(layout, subject, ax, xy=xy)
    return charts.policy_chart(subject, ax)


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
