"""Policies side by side across a sweep."""

import math
from dataclasses import replace
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from ... import palette
from ...analysis import Sweep
from ...model import ModelError
from ...model.layout import Layout
from ..wording import counted
from .canvas import (
    CHART_SIZE,
    Size,
    axes_for,
    chart_axes,
    framed,
    name_ticks,
    plot_label,
    shaded,
    written,
)
from .charts import ActionKey
from .maps import policy_map
from .subjects import subject_of

_MOST_PANELS = 16
_MOST_BANDS = 1000
_PANEL_INCHES, _CAPTION_INCHES = 2.5, 0.4


def sweep(result: Sweep, ax: Axes | None = None) -> Axes:
    """A map for each range of the setting, with the cells that changed in yellow.

    A model with no layout gets each state's action, in colour, along the setting.
    """
    if not isinstance(result, Sweep):
        raise ModelError(f"Expected the result of mdpkit.sweep, not {type(result).__name__}.")
    ax = axes_for(ax, sweep_size(result))
    if layout := result.layout:
        _draw_panels(result, layout, ax)
    else:
        _draw_bands(result, ax)
    return ax


def measures(result: Sweep, ax: Axes | None = None) -> Axes:
    """A line for each measure that a sweep followed, along its setting."""
    if not isinstance(result, Sweep) or not result.means:
        raise ModelError('Expected a sweep that followed some, as with measures=["lost"].')
    title, curves = result.followed
    ax = chart_axes(ax, _setting(result).capitalize(), title)
    colours = cycle(palette.SERIES)
    lines = [ax.plot(result.points, each, color=next(colours))[0] for each in curves.values()]
    ax.legend(lines, [*map(plot_label, curves)], frameon=False, fontsize="small")
    ax.margins(x=0)
    return ax


def _setting(result: Sweep) -> str:
    return plot_label(result.over.replace("_", " "), 40)


def sweep_size(result: Sweep) -> Size:
    layout = result.layout
    if layout is None:
        return CHART_SIZE
    count, tallness = min(len(result.ranges), _MOST_PANELS), _tallness(layout)
    columns = count if count <= 4 else math.ceil(math.sqrt(count))
    width = _PANEL_INCHES * (1 if max(layout.shape) <= 12 else 1.3)
    height = math.ceil(count / columns) * (width * tallness + _CAPTION_INCHES)
    return max(columns * width, 4.5), height + 0.5


def _draw_panels(result: Sweep, layout: Layout, ax: Axes) -> None:
    total, setting = len(result.ranges), _setting(result)
    picked = np.linspace(0, total - 1, min(total, _MOST_PANELS)).round().astype(int)
    shown = [result.ranges[at] for at in picked]
    width, height = ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi

    def panel_width(columns: int) -> float:
        room = height / math.ceil(len(shown) / columns) - _CAPTION_INCHES
        return float(min(width / columns, room / _tallness(layout)))

    columns = max(range(1, len(shown) + 1), key=panel_width)
    rows = math.ceil(len(shown) / columns)
    caption, digits = min(_CAPTION_INCHES / height, 0.4 / rows), _digits(result)
    for at, each in enumerate(shown):
        row, column = divmod(at, columns)
        box = (column + 0.04) / columns, 1 - (row + 1) / rows, 0.92 / columns, 1 / rows - caption
        policy = each.solution.policy
        changed = np.flatnonzero(policy != shown[max(at - 1, 0)].solution.policy)
        subject = subject_of(each.solution)
        if each.sweeps is not None:  # values that stopped early have no meaningful ties
            subject = replace(subject, find_ties=None)
        panel = policy_map(layout, subject, ax.inset_axes(box), xy=False, changed=changed)
        ends = f"{written(each.low, digits)} to {written(each.high, digits)}"
        panel.set(xticks=[], yticks=[], anchor="N")
        panel.set_title(ends, fontsize=min(10, 6.5 * panel_width(columns)), pad=4)
    ranges = counted(total, "range") if total == len(shown) else f"{len(shown)} of {total} ranges"
    changes = ", changes in yellow" if total > 1 else ""
    ax.set_title(f"Policy by {setting}: {ranges}{changes}")
    ax.set_axis_off()


def _draw_bands(result: Sweep, ax: Axes) -> None:
    ranges = result.ranges
    model = max(
        (it.solution.model for it in ranges), key=lambda it: len(it.states) * len(it.actions)
    )
    states = range(0, len(model.states), math.ceil(len(model.states) / _MOST_BANDS))
    policies = np.array(
        [
            (each.policy_on(model) if result.whole else each.solution.policy)[:: states.step]
            for each in ranges
        ]
    )
    key, ends = ActionKey(model.actions, policies), [ranges[0].low, *(each.high for each in ranges)]
    if result.whole:
        ends = [ends[0] - 0.5, *(end + 0.5 for end in ends[1:])]
    rims = np.arange(len(states) + 1) - 0.5
    ax.pcolormesh(ends, rims, shaded(key.scale, key.ranks(policies).T), rasterized=True)
    name_ticks(ax.yaxis, [model.states[state] for state in states])
    setting = _setting(result)
    ax.set(xlabel=setting.capitalize(), ylabel="State")
    ax.set_xscale("log" if ranges[0].sweeps else "linear")
    if result.whole:
        ax.locator_params("x", integer=True)
    ax.set_title(f"Policy by {setting}: {counted(len(ranges), 'range')}")
    key.explain(ax)


def _tallness(layout: Layout) -> float:
    rows, columns = framed(layout)
    return min(max(len(rows) / len(columns), 0.125), 2.0)


def _digits(result: Sweep) -> str:
    """The shortest format, of three digits or more, that tells the ends of every range apart."""
    formats = (f"z.{count}g" for count in range(3, 17))
    apart = (
        f for f in formats if all(format(r.low, f) != format(r.high, f) for r in result.ranges)
    )
    return next(apart, "z.17g")
