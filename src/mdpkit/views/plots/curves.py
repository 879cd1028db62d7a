"""How fast methods converge: delta and the proven bound, iteration by iteration."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ... import palette
from ...kernels.arrays import Floats
from ...model import ModelError
from ...solvers import Step
from .canvas import chart_axes, plot_label, whole_ticks

_MOST_MARKED = 40
_LONGEST_NAME = 48
_MARKERS = "osD^P*X"
_BOUND: dict[str, Any] = {"linestyle": "-", "linewidth": 1.8}
_DELTA: dict[str, Any] = {"linestyle": (0, (3, 1.5)), "linewidth": 1.2}
_ZERO: dict[str, Any] = {"linestyle": "", "marker": "v", "clip_on": False}


class Curve(NamedTuple):
    iterations: Floats
    deltas: Floats
    bounds: Floats

    @classmethod
    def of(cls, steps: Iterable[Step]) -> "Curve":
        """The last step of each iteration. It keeps no arrays, however long the solve."""
        points = {
            step.iteration: (step.iteration, step.delta, step.error_bound)
            for step in checked_steps(steps, "the steps of mdpkit.iterate(model)")
        }
        return cls(*np.array(list(points.values())).T)


def checked_steps(given: Any, expected: str) -> Iterator[Step]:
    """One or more steps, or else an error that says what was `expected`."""
    step = None
    for step in given if isinstance(given, Iterable) else [given]:
        if not isinstance(step, Step):
            raise ModelError(f"Expected {expected}, not {type(step).__name__}.")
        yield step
    if step is None:
        raise ModelError("There are no steps left. Call mdpkit.iterate again, or keep a list.")


def convergence(
    runs: Iterable[Step] | Mapping[Any, Iterable[Step]], ax: Axes | None = None
) -> Axes:
    """Each iteration's largest change (delta) and proven error bound, on a log scale.

    `runs` is what `iterate` returns, or a dict of several such under the names to show.
    """
    named = runs if isinstance(runs, Mapping) else {None: runs}
    return draw_curves({name: Curve.of(steps) for name, steps in named.items()}, ax)


def draw_curves(curves: Mapping[Any, Curve], ax: Axes | None) -> Axes:
    ax = chart_axes(ax, "Iteration", "Error bound and delta")
    ax.set_yscale("log")
    ax.xaxis.set_major_locator(whole_ticks())
    key = []
    for number, (name, curve) in enumerate(curves.items()):
        colour, marker = (each[number % len(each)] for each in (palette.SERIES, _MARKERS))
        style: dict[str, Any] = {"color": colour, "markersize": 4, "marker": marker}
        for heights, look in (curve.bounds, _BOUND), (curve.deltas, _DELTA | {"mfc": "none"}):
            shown = np.where((heights > 0) & (heights < np.inf), heights, np.nan)
            every = None if np.isfinite(shown).sum() <= _MOST_MARKED else [-1]
            ax.plot(curve.iterations, shown, markevery=every, **style, **look)
        # A log scale has no 0, so that goes on the axis itself.
        exact = curve.iterations[curve.deltas == 0]
        if len(exact):
            ax.plot(exact, 0 * exact, transform=ax.get_xaxis_transform(), **style | _ZERO)
        if name is not None:
            key.append((Line2D([], [], **style, **_BOUND), plot_label(name, _LONGEST_NAME)))
    ink = palette.MUTED if key else palette.SERIES[0]
    proven = any(np.isfinite(curve.bounds).any() for curve in curves.values())
    bound_name = "Error bound" if proven else "Error bound (none proven)"
    key.append((Line2D([], [], color=ink, **_BOUND), bound_name))
    key.append((Line2D([], [], color=ink, **_DELTA), "Delta"))
    if any((curve.deltas == 0).any() for curve in curves.values()):
        key.append((Line2D([], [], color=ink, **_ZERO), "Delta is 0"))
    ax.legend(*zip(*key, strict=True), loc="best", fontsize="small", edgecolor="none")
    return ax
