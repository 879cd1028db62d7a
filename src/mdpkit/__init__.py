"""Optimal policies for finite Markov decision processes, fast and with a proven error bound."""

from . import startup  # noqa: F401

# isort: split
from importlib import import_module
from typing import TYPE_CHECKING

from .analysis import (
    Chain,
    Simulation,
    Sweep,
    TradeOff,
    Verdict,
    chain,
    evaluate,
    judge,
    simulate,
    sweep,
    trade_off,
)
from .checkpoints import solve_resumable
from .cluster import open_model, solve_horizon_mpi, solve_mpi
from .envs import from_gymnasium, make_env
from .examples import example
from .explorer import explore
from .formats import load, save
from .learning import DynaQ, ExpectedSarsa, MonteCarlo, QLearning, Run, Runs, Sarsa, learn
from .model import MDP, GridWorld, Model, ModelError
from .model.factored.model import FactoredModel
from .model.factored.variables import Continuous, Exogenous, Shock
from .model.policy import Policy
from .model.sparse.blocks import BlockModel
from .solvers import (
    AverageSolution,
    ConstrainedSolution,
    ConvergenceError,
    HorizonSolution,
    InfeasibleError,
    Interrupted,
    Method,
    ModifiedPolicyIteration,
    Optimum,
    PolicyIteration,
    SoftSolution,
    Solution,
    Step,
    UnboundedError,
    Valuation,
    ValueIteration,
    greedy_policy,
    iterate,
    q_values,
    solve,
    solve_average,
    solve_constrained,
    solve_horizon,
    solve_reach,
    solve_soft,
)

if TYPE_CHECKING:
    from .views import plots as plot

__all__ = [
    "MDP",
    "AverageSolution",
    "BlockModel",
    "Chain",
    "ConstrainedSolution",
    "Continuous",
    "ConvergenceError",
    "DynaQ",
    "Exogenous",
    "ExpectedSarsa",
    "FactoredModel",
    "GridWorld",
    "HorizonSolution",
    "InfeasibleError",
    "Interrupted",
    "Method",
    "Model",
    "ModelError",
    "ModifiedPolicyIteration",
    "MonteCarlo",
    "Optimum",
    "Policy",
    "PolicyIteration",
    "QLearning",
    "Run",
    "Runs",
    "Sarsa",
    "Shock",
    "Simulation",
    "SoftSolution",
    "Solution",
    "Step",
    "Sweep",
    "TradeOff",
    "UnboundedError",
    "Valuation",
    "ValueIteration",
    "Verdict",
    "chain",
    "evaluate",
    "example",
    "explore",
    "from_gymnasium",
    "greedy_policy",
    "iterate",
    "judge",
    "learn",
    "load",
    "make_env",
    "open_model",
    "plot",
    "q_values",
    "save",
    "simulate",
    "solve",
    "solve_average",
    "solve_constrained",
    "solve_horizon",
    "solve_horizon_mpi",
    "solve_mpi",
    "solve_reach",
    "solve_resumable",
    "solve_soft",
    "sweep",
    "trade_off",
]


if not TYPE_CHECKING:

    def __getattr__(name):
        """`mdpkit.plot` loads on first use, since Matplotlib is slow to import."""
        if name == "plot":
            return import_module(".views.plots", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
