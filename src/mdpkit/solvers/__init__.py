"""Methods, criteria and the bound."""

from .criteria.average import AverageSolution, solve_average
from .criteria.horizon import HorizonSolution, solve_horizon
from .errors import ConvergenceError, Interrupted, UnboundedError
from .method import Method
from .methods.modified_policy_iteration import ModifiedPolicyIteration
from .methods.policy_iteration import PolicyIteration
from .methods.value_iteration import ValueIteration
from .solution import Solution, Valuation, greedy_policy, q_values
from .solving import iterate, solve
from .step import Step

__all__ = [
    "AverageSolution",
    "ConvergenceError",
    "HorizonSolution",
    "Interrupted",
    "Method",
    "ModifiedPolicyIteration",
    "PolicyIteration",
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
    "solve_horizon",
]
