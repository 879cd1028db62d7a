"""Methods propose values, one proof checks them, and one driver runs every criterion."""

from .criteria.average import AverageSolution
from .criteria.constrained.solution import ConstrainedSolution
from .criteria.horizon import HorizonSolution
from .criteria.reach import ReachSolution
from .criteria.soft import SoftSolution
from .errors import ConvergenceError, InfeasibleError, Interrupted, UnboundedError
from .method import Method
from .methods.modified_policy_iteration import ModifiedPolicyIteration
from .methods.policy_iteration import PolicyIteration
from .methods.value_iteration import ValueIteration
from .results import Optimum, Solution, Valuation, greedy_policy, q_values
from .solving import (
    iterate,
    solve,
    solve_average,
    solve_constrained,
    solve_horizon,
    solve_reach,
    solve_soft,
)
from .step import Step

__all__ = [
    "AverageSolution",
    "ConstrainedSolution",
    "ConvergenceError",
    "HorizonSolution",
    "InfeasibleError",
    "Interrupted",
    "Method",
    "ModifiedPolicyIteration",
    "Optimum",
    "PolicyIteration",
    "ReachSolution",
    "SoftSolution",
    "Solution",
    "Step",
    "UnboundedError",
    "Valuation",
    "ValueIteration",
    "greedy_policy",
    "iterate",
    "q_values",
    "solve",
    "solve_average",
    "solve_constrained",
    "solve_horizon",
    "solve_reach",
    "solve_soft",
]
