"""Plots of where a policy's chain spends its time."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize, PowerNorm

from ... import palette
from ...analysis import Chain, chain
from ...analysis.statistics import largest_first
from ...kernels.arrays import Floats
from ...model import Model, ModelError
from ...model.by_variable import LabelVariable, as_numbers, make_a_table, variables_of
from ...model.selection import check_names
from ...solvers.results import Optimum
from ..text.page import Page
from . import charts, maps
from .canvas import add_colorbar, chart_axes, finite_range, left_title
from .slices import Slice

AMOUNTS = LinearSegmentedColormap.from_list(
    "amounts", ["#ffffff", "#8fd8bf", "#007a58"]
).with_extremes(bad=palette.INFINITE)
_MOST_BARS, _MOST_ENDS = 120, 3
_UNSEEN = 1e-4  # a tail with this share of the whole is left out of a chart


def long_run(
    result: Chain | Optimum,
    ax: Axes | None = None,
    *,
    x: str | None = None,
    y: str | None = None,
    xy: bool = False,
) -> Axes:
    """The share of time in each state: on the map, as bars, or as a heat map of two variables.

    Args:
        result: A chain, or a solution.
        x, y: The variables to go across and up. The shares are summed over any others.
    """
    own = _chain_of(result)
    return draw(own.model, "Long-run share", own.long_run(), ax, x, y, xy)


def visits(
    result: Chain | Optimum,
    ax: Axes | None = None,
    *,
    x: str | None = None,
    y: str | None = None,
    xy: bool = False,
    discounted: bool = False,
) -> Axes:
    """The expected visits to each state from the start, laid out as in `long_run`."""
    own, title = _chain_of(result), "Discounted visits" if discounted else "Expected visits"
    return draw(own.model, title, own.visits(discounted=discounted), ax, x, y, xy)


def draw(
    model: Model,
    title: str,
    amounts: Floats,
    ax: Axes | None,
    x: str | None = None,
    y: str | None = None,
    xy: bool = False,
) -> Axes:
    if (layout := model.layout) and not (x or y):
        layout, places = layout.merged(), layout.places(np.arange(len(amounts)))
        by_cell = np.zeros(layout.shape)
        np.add.at(by_cell.reshape(-1), places[places >= 0], amounts[places >= 0])
        most = finite_range(np.append(by_cell[layout.floor], 0))[1]
        # On a large map a few cells have most, and would leave the rest blank.
        norm = PowerNorm(0.5, 0, most) if amounts.size > _MOST_BARS else Normalize(0, most)
        ax = maps.amount_map(layout, model, title, by_cell, ScalarMappable(norm, AMOUNTS), ax, xy)
        ends = largest_first(amounts * model.terminal).tolist()
        named = [f"{Page(xy=xy).state(model, end)} {amounts[end]:.3g}" for end in ends[:_MOST_ENDS]]
        if ends:  # an exit's cell shows its reward
            more = ", \N{HORIZONTAL ELLIPSIS}" if len(ends) > _MOST_ENDS else ""
            left_title(ax, f"Ends in {', '.join(named)}{more}")
        return ax
    if np.isinf(amounts).any():
        raise ModelError(
            "Some states are visited without end. Use plot.long_run, or pass discounted=True."
        )
    across, up = _placed(model, amounts, x, y)
    if up is None:
        return _bars(across, title, np.asarray(np.bincount(across.positions, amounts), float), ax)
    width, height = len(across.values), len(up.values)
    sums = np.zeros(width * height)
    np.add.at(sums, up.positions * width + across.positions, amounts)
    rows, columns = np.divmod(np.arange(len(sums)), width)
    cells = Slice(rows, across._replace(positions=columns), up._replace(positions=rows))
    scale = ScalarMappable(Normalize(0, sums.max()), AMOUNTS)
    ax = charts.heat_map(cells, ax, sums, scale)
    table = sums.reshape(height, width)
    ax.set(xlim=_span(table.sum(axis=0), 0.5), ylim=_span(table.sum(axis=1), 0.5))
    add_colorbar(ax, scale, title)
    return ax


def _chain_of(result: Chain | Optimum) -> Chain:
    if not isinstance(result, Chain | Optimum):
        raise ModelError(f"Expected a chain or a solution, not {type(result).__name__}.")
    return result if isinstance(result, Chain) else chain(result.model, result)


def _placed(
    model: Model, amounts: Floats, x: str | None, y: str | None
) -> tuple[LabelVariable, LabelVariable | None]:
    """Unless they are named, the variables with the most values, and of those the most varied."""
    variables = {each.name: each for each in variables_of(model.states)}
    check_names(variables, (name for name in (x, y) if name is not None))
    if x is not None and x == y:
        raise ModelError("Give different variables for x and y.")
    others = [each for name, each in variables.items() if name != y][::-1] or [variables[y or ""]]
    across, *rest = sorted(others, key=lambda each: (-len(each.values), _peak(each, amounts)))
    if x or y:
        return variables[x] if x else across, variables[y] if y and y != across.name else None
    if rest and len(rest[0].values) == len(across.values):  # then as `policy` lays them out
        across, rest[0] = [each for each in others if each is across or each is rest[0]]
    is_even = rest and 4 * len(rest[0].values) > len(across.values)
    return across, rest[0] if is_even and make_a_table(across, rest[0]) else None


def _peak(variable: LabelVariable, amounts: Floats) -> float:
    return float(np.bincount(variable.positions, amounts).max())


def _bars(variable: LabelVariable, title: str, amounts: Floats, ax: Axes | None) -> Axes:
    ax = chart_axes(ax, charts.title_of(variable), title)
    places = charts.lay_out(ax.xaxis, variable.values)
    order = np.argsort(places)
    first, last = _span(amounts[order], 0)
    shown = order if as_numbers(variable.values) is None else order[int(first) : int(last) + 1]
    places, amounts = places[shown], amounts[shown]
    if len(shown) <= _MOST_BARS:
        ax.bar(
            places,
            amounts,
            0.8 * np.diff(places).min(initial=np.ptp(places) or 1),
            color=palette.GOOD,
        )
    else:
        ax.vlines(places, 0, amounts, palette.GOOD, linewidth=1.2, rasterized=len(shown) > 5000)
    ax.xaxis.grid(False)
    ax.set_ylim(bottom=0)
    return ax


def _span(amounts: Floats, margin: float) -> tuple[float, float]:
    """The first and last places to show: all of a few, or else all but the empty tails."""
    shares, last = np.cumsum(amounts) / (amounts.sum() or 1), len(amounts) - 1
    first, end = shares.searchsorted([_UNSEEN, 1 - _UNSEEN]).tolist()
    return (
        (-margin, last + margin)
        if last < 16
        else (max(first - 1, 0) - margin, min(end + 1, last) + margin)
    )
