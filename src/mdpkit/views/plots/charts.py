"""Plots of models with no layout: by state, or as a heat map if states are pairs of numbers."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize

from ... import palette
from ...kernels.arrays import Floats, Ints
from ...model import Model
from ...model.labels import Labels
from .canvas import (
    CHART_SIZE,
    SHADES,
    Limits,
    add_colorbar,
    axes_for,
    chart_axes,
    finite_range,
    name_ticks,
    plain,
    shaded,
    value_scale,
    whole_ticks,
    written,
)
from .subjects import Subject

# Pairs make a heat map if they fill at least this share of it.
_LEAST_FILLED = 0.1
_MOST_BARS, _MOST_SHAPES = 24, 5000
_MOST_PAIRS_WITH_TIES = 2_000_000
_CHARACTERS_ACROSS = 45


class Plane(NamedTuple):
    """Where states that are pairs of numbers lie in a table."""

    firsts: list[Any]
    seconds: list[Any]
    cells: tuple[Ints, Ints]

    @classmethod
    def of(cls, states: Labels) -> "Plane | None":
        if not all(isinstance(each, tuple) and len(each) == 2 for each in states):
            return None
        first, second = map(_numbers, zip(*states, strict=True))
        if first is None or second is None:
            return None
        firsts, rows = np.unique(first, return_inverse=True)
        seconds, columns = np.unique(second, return_inverse=True)
        sizes = len(firsts), len(seconds)
        if min(sizes) < 2 or len(states) < _LEAST_FILLED * sizes[0] * sizes[1]:
            return None
        return cls([f"{x:.6g}" for x in firsts], [f"{x:.6g}" for x in seconds], (rows, columns))

    def draw(self, ax: Axes | None, numbers: Floats, scale: ScalarMappable) -> Axes:
        ax = axes_for(ax, CHART_SIZE)
        image = np.zeros((len(self.firsts), len(self.seconds), 4), np.uint8)
        image[self.cells] = shaded(scale, numbers)
        ax.imshow(image, origin="lower", aspect="auto")
        name_ticks(ax.xaxis, self.seconds, 8)
        name_ticks(ax.yaxis, self.firsts, 12)
        ax.set(xlabel="Second number of the state", ylabel="First number of the state")
        return ax


def value_chart(
    subject: Subject, ax: Axes | None, limits: Limits | None, *, colorbar: bool
) -> Axes:
    model, values = subject.model, subject.values
    if plane := Plane.of(model.states):
        scale = value_scale(model, limits or finite_range(values))
        ax = plane.draw(ax, values, scale)
        if colorbar:
            add_colorbar(ax, scale, subject.noun)
        return ax
    ax = chart_axes(ax, "State", subject.noun)
    places, finite = lay_out(ax.xaxis, model.states), np.isfinite(values)
    if len(values) <= _MOST_BARS and _numbers(model.states) is None:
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
        _legend_above(ax)
    if limits:
        margin = (limits[1] - limits[0]) / 20
        ax.set_ylim(limits[0] - margin, limits[1] + margin)
    return ax


def policy_chart(subject: Subject, ax: Axes | None) -> Axes:
    model, policy = subject.model, subject.policy
    assert policy is not None
    if plane := Plane.of(model.states):
        key = ActionKey(model, policy)
        return key.explain(plane.draw(ax, key.ranks(policy), key.scale))
    ax = chart_axes(ax, "State", "Action")
    across, up = lay_out(ax.xaxis, model.states), lay_out(ax.yaxis, model.actions)
    acting, dots = np.flatnonzero(policy >= 0), _dots(len(policy))
    ax.plot(
        across[acting], up[policy[acting]], color=palette.GOOD, label="Policy", zorder=3, **dots
    )
    if len(policy) * len(model.actions) <= _MOST_PAIRS_WITH_TIES:
        others = subject.chosen(acting, ties=True) & ~subject.chosen(acting, ties=False)
        states, actions = others.nonzero()
        if len(states):
            dots |= {"marker": "D", "markerfacecolor": "none", "label": subject.ties_title}
            ax.plot(across[acting[states]], up[actions], color=palette.AGENT, **dots)
            _legend_above(ax)
    return ax


def q_chart(subject: Subject, table: Floats, ax: Axes | None) -> Axes:
    """A heat map of states by actions, blank where an action is unavailable."""
    model, ax = subject.model, axes_for(ax, CHART_SIZE)
    scale = value_scale(model, finite_range(table))
    shades = scale.get_cmap().with_extremes(bad=palette.PAPER)
    image = ax.imshow(table.T, shades, aspect="auto", origin="lower", interpolation="nearest")
    image.set_clim(scale.get_clim())
    _name_along(ax.xaxis, model.states)
    name_ticks(ax.yaxis, model.actions)
    ax.set(xlabel="State", ylabel="Action")
    add_colorbar(ax, scale, f"Q-{subject.noun.lower()}")
    return ax


def path_chart(model: Model, paths: list[Ints], ax: Axes | None) -> Axes:
    ax = chart_axes(ax, "Step", "State")
    places = lay_out(ax.yaxis, model.states)
    for number, path in enumerate(paths):
        colour = palette.SERIES[number % len(palette.SERIES)]
        ax.plot(places[path], "-o", color=colour, linewidth=1.2, markersize=4, markevery=[-1])
    ax.xaxis.set_major_locator(whole_ticks())
    return ax


class ActionKey:
    """A colour for each action that some policy takes: distinct if few are, or else shades."""

    def __init__(self, model: Model, policies: Any) -> None:
        taken, numbers = np.unique(policies[policies >= 0]), _numbers(model.actions)
        self._taken = taken if numbers is None else taken[np.argsort(numbers[taken])]
        self._actions = model.actions
        count = max(len(taken), 1)
        few = numbers is None and count <= len(palette.SERIES)
        colours = palette.SERIES[:count] if few else SHADES(np.linspace(0, 1, count))
        shades = ListedColormap(colours).with_extremes(bad=palette.INFINITE)
        self.scale = ScalarMappable(Normalize(-0.5, count - 0.5), shades)

    def ranks(self, policies: Any) -> Floats:
        """What `scale` colours: NaN at terminals."""
        ranks = np.full(len(self._actions) + 1, np.nan)
        ranks[self._taken] = range(len(self._taken))
        return ranks[policies]  # type: ignore[no-any-return]

    def explain(self, ax: Axes) -> Axes:
        bar = add_colorbar(ax, self.scale, "Action")
        name_ticks(bar.ax.yaxis, [self._actions[each] for each in self._taken.tolist()], 16)
        return ax


def lay_out(axis: Axis, labels: Labels) -> Floats:
    """Where each label goes along `axis`: at its own number, or else in order and by name."""
    numbers = _numbers(labels)
    if numbers is None:
        _name_along(axis, labels)
        across, ends = axis is axis.axes.xaxis, (-0.3, len(labels) - 0.7)
        axis.axes.update_datalim([(end, end) for end in ends], updatex=across, updatey=not across)
        return np.arange(len(labels), dtype=float)
    if (numbers % 1 == 0).all():
        axis.set_major_locator(whole_ticks())
    return numbers


def _legend_above(ax: Axes) -> None:
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, fontsize=9)


def _name_along(axis: Axis, labels: Labels) -> None:
    name_ticks(axis, labels)
    ticks = len(axis.get_majorticklocs())
    longest = max((len(plain(label)) for label in labels[-_MOST_BARS:]), default=0)
    if axis is axis.axes.xaxis and ticks * longest > _CHARACTERS_ACROSS:
        axis.set_tick_params(labelrotation=90)


def _numbers(labels: Sequence[Any]) -> Floats | None:
    """The labels as an array, if each is a number that a float can hold."""
    if isinstance(labels, Labels) and labels.plain:
        return np.arange(len(labels), dtype=float)
    kinds = set(map(type, labels))
    real = bool not in kinds and all(issubclass(kind, Real) for kind in kinds)
    if real and all(abs(each) < 1e300 for each in labels):
        return np.array(list(labels), float)
    return None


def _dots(count: int) -> dict[str, Any]:
    size = min(max(40 / count**0.5, 1.0), 8.0)
    return {"linestyle": "", "marker": "o", "markersize": size, "rasterized": count > _MOST_SHAPES}
