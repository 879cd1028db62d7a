"""Methods, criteria and the bound."""

from .average import AverageSolution, solve_average
from .errors import ConvergenceError, Interrupted, UnboundedError
from .evaluation import evaluate
from .horizon import HorizonSolution, solve_horizon
from .judging import Verdict, judge
from .method import Method
from .modified_policy_iteration import ModifiedPolicyIteration
from .policy_iteration import PolicyIteration
from .sensitivity import Sweep, sweep
from .solution import Solution, Valuation, greedy_policy, q_values
from .solving import iterate, solve
from .step import Step
from .value_iteration import ValueIteration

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
    "Sweep",
    "UnboundedError",
    "Valuation",
    "ValueIteration",
    "Verdict",
    "evaluate",
    "greedy_policy",
    "iterate",
    "judge",
    "q_values",
    "solve",
    "solve_average",
    "solve_horizon",
    "sweep",
]
