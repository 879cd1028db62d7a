"""Plots. Each draws on the Matplotlib `Axes` that it is given, or on a new one, and returns it."""

from .animation import save_animation
from .curves import convergence
from .distributions import long_run, visits
from .figures import figure, save_figure
from .learning_curves import learning, losses
from .maps import world
from .results import paths, policy, q_values, values
from .sweeps import measures, sweep
from .trade_offs import trade_off

__all__ = [
    "convergence",
    "figure",
    "learning",
    "long_run",
    "losses",
    "measures",
    "paths",
    "policy",
    "q_values",
    "save_animation",
    "save_figure",
    "sweep",
    "trade_off",
    "values",
    "visits",
    "world",
]
