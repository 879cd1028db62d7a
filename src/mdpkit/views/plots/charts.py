"""Plots of models with no layout: along one variable, or as a heat map of two."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, ListedColormap, Normalize

from ... import palette
from ...kernels.arrays import Bytes, Floats, Ints
from ...model import Model
from ...model.by_variable import LabelVariable, as_numbers
from ...model.labels import Labels
from .canvas import (
    CHART_SIZE,
    SHADES,
    Limits,
    add_colorbar,
    axes_for,
    chart_axes,
    finite_range,
    ink_on,
    left_title,
    legend_above,
    name_ticks,
    plot_label,
    shaded,
    whole_ticks,
    written,
)
from .pens import PathPen
from .slices import Slice
from .subjects import Subject

_MOST_BARS, _MOST_MARKED, _MOST_SHAPES = 24, 60, 5000
_MOST_PAIRS_WITH_TIES = 2_000_000
_LEAST_DOT, _KEY_SHARES = 0.005, (1.0, 0.5, 0.1)  # probabilities
_CHARACTERS_ACROSS, _TICKS_AMONG_MANY = 45, 8
_MOST_WRITTEN_ACROSS, _LONGEST_WRITTEN = 12, 2  # cells, and characters in each


def value_chart(
    subject: Subject, shown: Slice, ax: Axes | None, limits: Limits | None, *, colorbar: bool
) -> Axes:
    model, values = subject.model, subject.values[shown.states]
    if shown.y is not None:
        scale = subject.scale(limits or finite_range(values))
        ax = heat_map(shown, ax, values, scale)
        if colorbar:
            add_colorbar(ax, scale, subject.noun)
        return ax
    ax, places = _axes(shown, ax, subject.noun)
    finite = np.isfinite(values)
    if shown.by is not None:
        _series(ax, shown.by, places, np.where(finite, values, np.nan))
    elif len(values) <= _MOST_BARS and as_numbers(shown.x.values) is None:
        ax.bar(places[finite], values[finite], 0.6, color=palette.GOOD)
        ax.xaxis.grid(False)
        limits = limits and (min(limits[0], 0), max(limits[1], 0))
    else:
        ax.plot(places[finite], values[finite], color=palette.GOOD, **_dots(len(values)))
    if not finite.all():
        edge = np.full(np.count_nonzero(~finite), float(model.minimize))
        style = _dots(len(values))
        style |= {"marker": "^" if model.minimize else "v", "clip_on": False}
        style |= {"color": palette.BAD, "label": written(-model.sign * np.inf, "g")}
        ax.plot(places[~finite], edge, transform=ax.get_xaxis_transform(), **style)
    if shown.by is None and not finite.all():
        legend_above(ax)
    if limits:
        margin = (limits[1] - limits[0]) / 20
        ax.set_ylim(limits[0] - margin, limits[1] + margin)
    return ax


def policy_chart(subject: Subject, shown: Slice, action: LabelVariable, ax: Axes | None) -> Axes:
    """`action` is the variable of the actions to show."""
    model = subject.model
    assert subject.policy is not None
    policy = np.append(action.positions, -1)[subject.policy[shown.states]]
    if shown.y is not None:
        key = ActionKey(action.values, policy, subject.cmap)
        ax = heat_map(shown, ax, key.ranks(policy), key.scale)
        _write_actions(ax, shown, action, policy, shaded(key.scale, key.ranks(policy)))
        return key.explain(ax, title_of(action))
    ax, across = _axes(shown, ax, title_of(action))
    up = lay_out(ax.yaxis, action.values)
    if shown.by is not None:
        _series(ax, shown.by, across, np.append(up, np.nan)[policy])
        return ax
    acting, dots = np.flatnonzero(policy >= 0), _dots(len(policy))
    if subject.probabilities is None:
        spots = across[acting], up[policy[acting]]
        ax.plot(*spots, color=palette.GOOD, label="Policy", zorder=3, **dots)
    else:
        _probability_dots(ax, across, up, subject.probabilities[shown.states], action)
    if subject.mistakes is not None and (wrong := np.isin(shown.states, subject.mistakes)).any():
        style: dict[str, Any] = dots | {"color": palette.BAD, "label": "Mistake", "zorder": 4}
        ax.plot(across[wrong], up[policy[wrong]], **style)
        legend_above(ax)
    few = len(model.states) * len(model.actions) <= _MOST_PAIRS_WITH_TIES
    if few and subject.probabilities is None:
        places, tied = subject.chosen(shown.states[acting], ties=True).nonzero()
        others = action.positions[tied] != policy[acting[places]]
        if others.any():
            dots |= {"marker": "D", "markerfacecolor": "none", "label": "Just as good"}
            spots = across[acting[places[others]]], up[action.positions[tied[others]]]
            ax.plot(*spots, color=palette.AGENT, **dots)
            legend_above(ax)
    return ax


def _write_actions(
    ax: Axes, shown: Slice, action: LabelVariable, policy: Ints, colours: Bytes
) -> None:
    """Each cell's action, if the cells are few and the names short."""
    assert shown.y is not None
    if max(len(shown.x.values), len(shown.y.values)) > _MOST_WRITTEN_ACROSS:
        return
    names = {at: plot_label(action.values[at]) for at in np.unique(policy[policy >= 0]).tolist()}
    if any(len(name) > _LONGEST_WRITTEN for name in names.values()):
        return
    cells = zip(shown.x.positions, shown.y.positions, policy, ink_on(colours), strict=True)
    for x, y, taken, ink in cells:
        if taken >= 0:
            ax.text(x, y, names[taken], color=ink, ha="center", va="center", fontsize="small")


def _probability_dots(
    ax: Axes, across: Floats, up: Floats, table: Floats, action: LabelVariable
) -> None:
    """A dot for each action that a state may take, whose area shows its probability."""
    summed = np.zeros((len(up), len(table)))
    np.add.at(summed, action.positions, table.T)
    values, places = (summed >= _LEAST_DOT).nonzero()
    area = _dots(len(table))["markersize"] ** 2
    style: dict[str, Any] = {"color": palette.GOOD, "linewidths": 0, "zorder": 3}
    sizes = area * summed[values, places]
    ax.scatter(across[places], up[values], sizes, rasterized=len(sizes) > _MOST_SHAPES, **style)
    for share in _KEY_SHARES:
        ax.scatter([], [], area * share, label=f"{share:.0%}", **style)
    legend_above(ax)


def heat_map(shown: Slice, ax: Axes | None, numbers: Floats, scale: ScalarMappable) -> Axes:
    """A cell for each of the slice's states, coloured by its entry in `numbers`."""
    assert shown.y is not None
    ax = axes_for(ax, CHART_SIZE)
    image = np.zeros((len(shown.y.values), len(shown.x.values), 4), np.uint8)
    image[shown.y.positions, shown.x.positions] = shaded(scale, numbers)
    ax.imshow(image, origin="lower", aspect="auto")
    name_ticks(ax.xaxis, _tick_names(shown.x.values), 12 if shown.x.values.plain else 8)
    name_ticks(ax.yaxis, _tick_names(shown.y.values), 12)
    ax.set(xlabel=title_of(shown.x), ylabel=title_of(shown.y))
    left_title(ax, shown.title)
    return ax


def _axes(shown: Slice, ax: Axes | None, up: str) -> tuple[Axes, Floats]:
    """Axes for a chart along one variable, and where each of the slice's states goes across."""
    ax = chart_axes(ax, title_of(shown.x), up)
    left_title(ax, shown.title)
    return ax, lay_out(ax.xaxis, shown.x.values)[shown.x.positions]


def _series(ax: Axes, by: LabelVariable, across: Floats, up: Floats) -> None:
    """A line for each value: in a legend if they are few, or else in shades."""
    count, names = len(by.values), _tick_names(by.values)
    few = count <= len(palette.SERIES)
    colours = palette.SERIES if few else SHADES(np.linspace(0, 1, count))
    order = np.lexsort((across, by.positions))
    lines = np.split(order, by.positions[order].searchsorted(np.arange(1, count)))
    for at, line in enumerate(lines):
        style: dict[str, Any] = {
            "marker": "o" if len(line) <= _MOST_MARKED else "",
            "linewidth": 1.4,
        }
        style |= {"markersize": 7 - 4 * at / count if few else 3}  # so that none hides another
        ax.plot(across[line], up[line], color=colours[at], label=plot_label(names[at]), **style)
    if few:
        handles = ax.get_lines()[-count:]
        options: dict[str, Any] = {
            "loc": "upper left",
            "bbox_to_anchor": (1, 1),
            "fontsize": "small",
        }
        ax.legend(handles, [*map(plot_label, names)], title=title_of(by), frameon=False, **options)
    else:
        scale = ScalarMappable(Normalize(-0.5, count - 0.5), ListedColormap(colours))
        name_ticks(add_colorbar(ax, scale, title_of(by)).ax.yaxis, names, 12)


def title_of(variable: LabelVariable) -> str:
    unnamed = variable.name in ("state", "action")
    return variable.name.capitalize() if unnamed else plot_label(variable.name, 40)


def _tick_names(values: Sequence[Any]) -> list[Any]:
    return [f"{each:z.4g}" if isinstance(each, float) else each for each in values]


def q_chart(subject: Subject, table: Floats, ax: Axes | None) -> Axes:
    """A heat map of states by actions, blank where an action is unavailable."""
    model, ax = subject.model, axes_for(ax, CHART_SIZE)
    scale = subject.scale(finite_range(table))
    shades = scale.get_cmap().with_extremes(bad=palette.PAPER)
    image = ax.imshow(table.T, shades, aspect="auto", origin="lower", interpolation="nearest")
    image.set_clim(scale.get_clim())
    _name_along(ax.xaxis, model.states)
    name_ticks(ax.yaxis, model.actions)
    ax.set(xlabel="State", ylabel="Action")
    add_colorbar(ax, scale, f"Q-{subject.noun.lower()}")
    return ax


def path_chart(model: Model, paths: list[Ints], ax: Axes | None, pen: PathPen) -> Axes:
    ax = chart_axes(ax, "Step", "State")
    places = lay_out(ax.yaxis, model.states)
    for path, style in zip(paths, pen.styles(ax, len(paths), palette.SERIES), strict=True):
        ax.plot(places[path], "-o", linewidth=1.2, markersize=4, markevery=[-1], **style)
    ax.xaxis.set_major_locator(whole_ticks())
    return pen.explain(ax)


class ActionKey:
    """A colour for each action that some policy takes: distinct if few are, or else shades."""

    def __init__(self, actions: Labels, policies: Any, cmap: Colormap | None = None) -> None:
        taken, numbers = np.unique(policies[policies >= 0]), as_numbers(actions)
        self._taken = taken if numbers is None else taken[np.argsort(numbers[taken])]
        self._actions = actions
        count = max(len(taken), 1)
        few = numbers is None and cmap is None and count <= len(palette.SERIES)
        colours = palette.SERIES[:count] if few else (cmap or SHADES)(np.linspace(0, 1, count))
        shades = ListedColormap(colours).with_extremes(bad=palette.INFINITE)
        self.scale = ScalarMappable(Normalize(-0.5, count - 0.5), shades)

    def ranks(self, policies: Any) -> Floats:
        """What `scale` colours: NaN at terminals."""
        ranks = np.full(len(self._actions) + 1, np.nan)
        ranks[self._taken] = range(len(self._taken))
        return ranks[policies]  # type: ignore[no-any-return]

    def explain(self, ax: Axes, title: str = "Action") -> Axes:
        bar = add_colorbar(ax, self.scale, title)
        names = _tick_names([self._actions[each] for each in self._taken.tolist()])
        name_ticks(bar.ax.yaxis, names, 16)
        return ax


def lay_out(axis: Axis, labels: Labels) -> Floats:
    """Where each label goes along `axis`: at its own number, or else in order and by name."""
    numbers = as_numbers(labels)
    if numbers is None:
        _name_along(axis, labels)
        across, ends = axis is axis.axes.xaxis, (-0.3, len(labels) - 0.7)
        axis.axes.update_datalim([(end, end) for end in ends], updatex=across, updatey=not across)
        return np.arange(len(labels), dtype=float)
    if (numbers % 1 == 0).all():
        axis.set_major_locator(whole_ticks())
    return numbers


def _name_along(axis: Axis, labels: Labels) -> None:
    name_ticks(axis, labels)
    ticks = min(len(labels), max(len(axis.get_majorticklocs()), _TICKS_AMONG_MANY))
    longest = max((len(plot_label(label)) for label in labels[-_MOST_BARS:]), default=0)
    if axis is axis.axes.xaxis and ticks * longest > _CHARACTERS_ACROSS:
        axis.set_tick_params(labelrotation=90)


def _dots(count: int) -> dict[str, Any]:
    size = min(max(40 / count**0.5, 1.0), 8.0)
    return {"linestyle": "", "marker": "o", "markersize": size, "rasterized": count > _MOST_SHAPES}
