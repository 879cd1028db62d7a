"""The best reward against the level of a measure."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ... import palette
from ...analysis import TradeOff
from ...model import ModelError
from .canvas import chart_axes, plot_label


def trade_off(curve: TradeOff, ax: Axes | None = None) -> Axes:
    """The curve, with a dot at each deterministic policy and a ring round the best of all."""
    if not isinstance(curve, TradeOff):
        raise ModelError(f"Expected the result of mdpkit.trade_off, not {type(curve).__name__}.")
    measure = f"{'Mean' if curve.average else 'Total'} {plot_label(curve.measure, 40)}"
    ax = chart_axes(ax, measure, curve.objective_name)
    levels = curve.levels.clip(*curve.span)
    objectives, inside = np.interp(levels, curve.levels, curve.objectives), levels == curve.levels
    ax.plot(levels, objectives, color=palette.GOOD, label="Mixtures")
    dots = levels[inside], objectives[inside]
    ax.plot(*dots, "o", color=palette.GOOD, markersize=3.5, label="Deterministic policies")
    if (best := curve.optimum) is not None and inside[best]:
        ring: dict[str, Any] = {"markersize": 10, "markerfacecolor": "none", "markeredgewidth": 1.5}
        ax.plot(levels[best], objectives[best], "o", color=palette.BAD, label="No limit", **ring)
    ax.legend(frameon=False, fontsize=9)
    return ax
