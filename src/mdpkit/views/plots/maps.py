"""Plots on a map. A cell's centre is at x = column and y = row."""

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
from ...model import Model, ModelError
from ...model.layout import Layout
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
    layout = model.layout if isinstance(model, Model) else None
    if layout is None:
        raise ModelError(
            f"Only a GridWorld has a map, not {type(model).__name__}. "
            "For other models, use plot.values and plot.policy on a solution."
        )
    agents = np.array([] if agent is None else [model.states.number(agent)], np.int64)
    return _world_map(layout, model, ax, layout.shown(agents), xy)


def _world_map(layout: Layout, model: Model, ax: Axes | None, agents: Ints, xy: bool) -> Axes:
    special, pixels = layout.special_floor, _floor(layout, model)

    def paint(view: View) -> Iterator[Artist]:
        yield from marks.rules(view, palette.RULE)
        if layout.rewards is not None:
            yield from marks.numbers(view, layout.rewards, special, "+z.3g", pixels)
        yield from marks.teleports(view, layout)

    ax = _draw(layout, model, ax, pixels, paint, xy)
    Overlay(ax, layout.shape, lambda view: marks.agent(view, agents), _OVER_PATHS)
    return ax


def value_map(
    layout: Layout,
    subject: Subject,
    ax: Axes | None,
    limits: Limits | None,
    *,
    colorbar: bool,
    xy: bool,
) -> Axes:
    floor, values = layout.floor, layout.by_cell(subject.values)
    limits = limits or finite_range(values, floor)
    scale = value_scale(subject.model, limits)
    pixels = shaded(scale, values)

    def paint(view: View) -> Iterator[Artist]:
        yield from marks.rules(view, (1, 1, 1, 0.55))
        numbers = marks.numbers(view, values, floor, digits_for(limits), pixels)
        yield from numbers
        yield from marks.arrows(view, layout, subject, pixels, at_edges=bool(numbers))

    ax = _draw(layout, subject.model, ax, pixels, paint, xy)
    if colorbar:
        endless = "; grey is infinite" if np.isinf(values).any() else ""
        _add_scale(layout, ax, scale, subject.noun + endless)
    return ax


def amount_map(
    layout: Layout,
    model: Model,
    title: str,
    amounts: Floats,
    scale: ScalarMappable,
    ax: Axes | None,
    xy: bool,
) -> Axes:
    """An amount for each state, such as its visits. A cell with none has no number."""
    amounts = layout.by_cell(amounts)
    pixels, digits = shaded(scale, amounts), digits_for(scale.get_clim())

    def paint(view: View) -> Iterator[Artist]:
        yield from marks.rules(view, palette.RULE)
        yield from marks.numbers(view, amounts, layout.floor & (amounts > 0), digits, pixels)

    ax = _draw(layout, model, ax, pixels, paint, xy)
    _add_scale(layout, ax, scale, title + "; grey is infinite" * bool(np.isinf(amounts).any()))
    return ax


def policy_map(
    layout: Layout, subject: Subject, ax: Axes | None, *, xy: bool, changed: Ints | None = None
) -> Axes:
    pixels = _floor(layout, subject.model)
    if changed is not None:
        pixels.reshape(-1, 4)[layout.shown(changed)] = rgba(palette.CHANGED)

    def paint(view: View) -> Iterator[Artist]:
        yield from marks.rules(view, palette.RULE)
        yield from marks.teleports(view, layout)
        yield from marks.arrows(view, layout, subject, pixels, at_edges=False)

    return _draw(layout, subject.model, ax, pixels, paint, xy)


def q_map(layout: Layout, subject: Subject, table: Floats, ax: Axes | None, *, xy: bool) -> Axes:
    scale = value_scale(subject.model, finite_range(table))

    def paint(view: View) -> Iterator[Artist]:
        yield from marks.wedges(view, layout, subject, table, scale)
        yield from marks.rules(view, palette.PAPER)

    # Cells too small for wedges show their best Q-value.
    best = reduce(np.minimum if subject.model.minimize else np.maximum, table.T)
    ax = _draw(layout, subject.model, ax, shaded(scale, layout.by_cell(best)), paint, xy)
    _add_scale(layout, ax, scale, f"Q-{subject.noun.lower()}")
    return ax


def path_map(layout: Layout, model: Model, paths: list[Ints], ax: Axes | None, *, xy: bool) -> Axes:
    """Each path runs a little off the centres, so that shared stretches stay apart."""
    if ax is None or not ax.images:
        ax = _world_map(layout, model, ax, np.empty(0, np.int64), xy)
    shifts = np.linspace(-0.22, 0.22, len(paths) + 2)[1:-1]
    width = 2.0 if len(paths) <= len(palette.PATHS) else 1.0
    halo = withStroke(linewidth=width + 1.2, foreground=palette.PAPER)
    for number, (path, shift) in enumerate(zip(paths, shifts, strict=True)):
        rows, columns = np.divmod(layout.shown(path), layout.shape[1])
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


def _floor(layout: Layout, model: Model) -> Bytes:
    """The floor, tinted where a cell pays more or less than the step reward."""
    special, pixels = (
        layout.special_floor,
        np.tile(rgba(palette.FLOOR), (*layout.shape, 1)),
    )
    if layout.rewards is None:
        return pixels
    extra = model.sign * (layout.rewards[special] - layout.step_reward)
    reach = np.abs(extra).max(initial=0) or 1.0
    pixels[special] = shaded(ScalarMappable(Normalize(-reach, reach), _TINTS), extra)
    return pixels


def _draw(
    layout: Layout, model: Model, ax: Axes | None, pixels: Bytes, paint: Painter, xy: bool
) -> Axes:
    """Show `pixels`, one a cell, with the walls, exits and start on top."""
    ax = axes_for(ax, natural_size(layout))
    pixels[layout.walls] = rgba(palette.WALL)
    exits = np.flatnonzero(layout.exits)
    pixels.reshape(-1, 4)[exits] = marks.exit_colours(layout, model, exits)
    rows, columns = framed(layout)
    short, long = sorted((len(rows), len(columns)))
    stretch = max(1, long / _THINNEST / short) if long > _MOST_SQUARE_CELLS else 1
    ax.imshow(pixels, origin="upper", interpolation=None if stretch == 1 else "nearest")
    ax.set_aspect(stretch if len(rows) < len(columns) else 1 / stretch)
    ax.set(xlim=(columns[0] - 0.5, columns[-1] + 0.5), ylim=(rows[-1] + 0.5, rows[0] - 0.5))
    ax.grid(False)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    down, across = layout.ticks(xy=xy)
    name_ticks(ax.xaxis, across, _MOST_TICKS)
    name_ticks(ax.yaxis, down, _MOST_TICKS)
    Overlay(ax, layout.shape, paint, _UNDER_PATHS)
    Overlay(ax, layout.shape, lambda view: marks.start(view, layout, model), _UNDER_PATHS)
    Overlay(ax, layout.shape, lambda view: marks.exits(view, layout, model), _OVER_PATHS)
    return ax


def _add_scale(layout: Layout, ax: Axes, scale: ScalarMappable, label: str) -> None:
    rows, columns = framed(layout)
    add_colorbar(ax, scale, label, below=len(columns) > 3 * len(rows))
