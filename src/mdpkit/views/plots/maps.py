"""Plots of grid worlds. A cell's centre is at x = column and y = row."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.patheffects import withStroke

from ... import palette
from ...kernels.arrays import Bytes, Floats, Ints
from ...model import GridWorld, Model, ModelError
from ..conventions import special_floor
from . import marks
from .canvas import (
    Limits,
    add_colorbar,
    axes_for,
    digits_for,
    finite_range,
    framed,
    name_ticks,
    natural_size,
    rgba,
    shaded,
    value_scale,
)
from .overlay import Overlay, Painter, View
from .subjects import Subject

_TINTS = LinearSegmentedColormap.from_list("tints", ["#eb9a5c", palette.FLOOR, "#6fb3dc"])
# Cells are stretched if the grid is longer than this many times its breadth, and they are tiny.
_THINNEST, _MOST_SQUARE_CELLS = 8, 40
_MOST_TICKS = 12
_UNDER_PATHS, _OVER_PATHS = 1, 3


def world(model: Model, ax: Axes | None = None, *, agent: Any = None, xy: bool = False) -> Axes:
    """Walls, exits, teleports, the start, and the cells that pay other than the step reward.

    Args:
        agent: The cell, or the state's number, to draw the agent in.
        xy: Number the cells as textbooks do, from (1, 1) at the bottom left.
    """
    if not isinstance(model, GridWorld):
        raise ModelError(
            f"Only a GridWorld has a map, not {type(model).__name__}. "
            "For other models, use plot.values and plot.policy on a solution."
        )
    agents = np.array([] if agent is None else [model.states.number(agent)], np.int64)
    special, pixels = special_floor(model), _floor(model)

    def paint(view: View) -> Iterator[Artist]:
        yield from marks.rules(view, palette.RULE)
        yield from marks.numbers(view, model.rewards, special, "+z.3g", pixels)
        yield from marks.teleports(view, model)

    ax = _draw(model, ax, pixels, paint, xy)
    Overlay(ax, model.shape, lambda view: marks.agent(view, agents), _OVER_PATHS)
    return ax


def value_map(
    model: GridWorld,
    subject: Subject,
    ax: Axes | None,
    limits: Limits | None,
    *,
    colorbar: bool,
    xy: bool,
) -> Axes:
    floor, values = ~model.terminal.reshape(model.shape), subject.values.reshape(model.shape)
    limits = limits or finite_range(values, floor)
    scale = value_scale(model, limits)
    pixels = shaded(scale, values)

    def paint(view: View) -> Iterator[Artist]:
        yield from marks.rules(view, (1, 1, 1, 0.55))
        numbers = marks.numbers(view, values, floor, digits_for(limits), pixels)
        yield from numbers
        yield from marks.arrows(view, model, subject, pixels, at_edges=bool(numbers))

    ax = _draw(model, ax, pixels, paint, xy)
    if colorbar:
        endless = "; grey is infinite" if np.isinf(values).any() else ""
        _add_scale(model, ax, scale, subject.noun + endless)
    return ax


def policy_map(
    model: GridWorld, subject: Subject, ax: Axes | None, *, xy: bool, changed: Ints | None = None
) -> Axes:
    pixels = _floor(model)
    if changed is not None:
        pixels.reshape(-1, 4)[changed] = rgba(palette.CHANGED)

    def paint(view: View) -> Iterator[Artist]:
        yield from marks.rules(view, palette.RULE)
        yield from marks.teleports(view, model)
        yield from marks.arrows(view, model, subject, pixels, at_edges=False)

    return _draw(model, ax, pixels, paint, xy)


def q_map(model: GridWorld, subject: Subject, table: Floats, ax: Axes | None, *, xy: bool) -> Axes:
    scale = value_scale(model, finite_range(table))

    def paint(view: View) -> Iterator[Artist]:
        yield from marks.wedges(view, subject, table, scale)
        yield from marks.rules(view, palette.PAPER)

    # Cells too small for wedges show their best Q-value.
    best = reduce(np.minimum if model.minimize else np.maximum, table.T)
    ax = _draw(model, ax, shaded(scale, best.reshape(model.shape)), paint, xy)
    _add_scale(model, ax, scale, f"Q-{subject.noun.lower()}")
    return ax


def path_map(model: GridWorld, paths: list[Ints], ax: Axes | None, *, xy: bool) -> Axes:
    """Each path runs a little off the centres, so that shared stretches stay apart."""
    if ax is None or not ax.images:
        ax = world(model, ax, xy=xy)
    shifts = np.linspace(-0.22, 0.22, len(paths) + 2)[1:-1]
    width = 2.0 if len(paths) <= len(palette.PATHS) else 1.0
    halo = withStroke(linewidth=width + 1.2, foreground=palette.PAPER)
    for number, (path, shift) in enumerate(zip(paths, shifts, strict=True)):
        rows, columns = np.divmod(path, model.shape[1])
        ax.plot(
            *(columns + shift, rows + shift, "-o"),
            color=palette.PATHS[number % len(palette.PATHS)],
            linewidth=width,
            markersize=2.5 * width,
            markevery=[0, -1],
            path_effects=[halo],
            scalex=False,
            scaley=False,
        )
    return ax


def _floor(model: GridWorld) -> Bytes:
    """The floor, tinted where a cell pays more or less than the step reward."""
    special, pixels = special_floor(model), np.tile(rgba(palette.FLOOR), (*model.shape, 1))
    extra = model.sign * (model.rewards[special] - model.step_reward)
    reach = np.abs(extra).max(initial=0) or 1.0
    pixels[special] = shaded(ScalarMappable(Normalize(-reach, reach), _TINTS), extra)
    return pixels


def _draw(model: GridWorld, ax: Axes | None, pixels: Bytes, paint: Painter, xy: bool) -> Axes:
    """Show `pixels`, one a cell, with the walls, exits and start on top."""
    ax = axes_for(ax, natural_size(model))
    pixels[model.walls] = rgba(palette.WALL)
    exits = np.flatnonzero(model.terminals)
    pixels.reshape(-1, 4)[exits] = marks.exit_colours(model, exits)
    rows, columns = framed(model)
    short, long = sorted((len(rows), len(columns)))
    stretch = max(1, long / _THINNEST / short) if long > _MOST_SQUARE_CELLS else 1
    ax.imshow(pixels, origin="upper", interpolation=None if stretch == 1 else "nearest")
    ax.set_aspect(stretch if len(rows) < len(columns) else 1 / stretch)
    ax.set(xlim=(columns[0] - 0.5, columns[-1] + 0.5), ylim=(rows[-1] + 0.5, rows[0] - 0.5))
    ax.grid(False)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    height, width = model.shape
    name_ticks(ax.xaxis, range(1, width + 1) if xy else range(width), _MOST_TICKS)
    name_ticks(ax.yaxis, range(height, 0, -1) if xy else range(height), _MOST_TICKS)
    Overlay(ax, model.shape, paint, _UNDER_PATHS)
    Overlay(ax, model.shape, lambda view: marks.start(view, model), _UNDER_PATHS)
    Overlay(ax, model.shape, lambda view: marks.exits(view, model), _OVER_PATHS)
    return ax


def _add_scale(model: GridWorld, ax: Axes, scale: ScalarMappable, label: str) -> None:
    rows, columns = framed(model)
    add_colorbar(ax, scale, label, below=len(columns) > 3 * len(rows))
