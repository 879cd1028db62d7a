"""Methods, criteria and the bound."""

from .errors import ConvergenceError, Interrupted, UnboundedError
from .evaluation import evaluate
from .method import Method
from .modified_policy_iteration import ModifiedPolicyIteration
from .policy_iteration import PolicyIteration
from .referee import Step
from .solution import Solution, Valuation, greedy_policy, q_values
from .solving import iterate, solve
from .value_iteration import ValueIteration

__all__ = [
    "ConvergenceError",
    "Interrupted",
    "Method",
    "ModifiedPolicyIteration",
    "PolicyIteration",
    "Solution",
    "Step",
    "UnboundedError",
    "Valuation",
    "ValueIteration",
    "evaluate",
    "greedy_policy",
    "iterate",
    "q_values",
    "solve",
]
