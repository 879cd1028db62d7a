"""Optimal policies for finite Markov decision processes, fast and with a proven error bound."""

from .examples import example
from .model import MDP, GridWorld, Model, ModelError
from .solvers import (
    ConvergenceError,
    Interrupted,
    Method,
    ModifiedPolicyIteration,
    PolicyIteration,
    Solution,
    Step,
    UnboundedError,
    Valuation,
    ValueIteration,
    evaluate,
    greedy_policy,
    iterate,
    q_values,
    solve,
)

__all__ = [
    "MDP",
    "ConvergenceError",
    "GridWorld",
    "Interrupted",
    "Method",
    "Model",
    "ModelError",
    "ModifiedPolicyIteration",
    "PolicyIteration",
    "Solution",
    "Step",
    "UnboundedError",
    "Valuation",
    "ValueIteration",
    "evaluate",
    "example",
    "greedy_policy",
    "iterate",
    "q_values",
    "solve",
]
