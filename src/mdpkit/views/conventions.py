"""What text and plots must show alike."""

from ..kernels.arrays import Mask
from ..solvers import Solution, Step
from ..solvers.tolerance import default_tolerance


def close_ties(solution: Solution) -> Mask:
    """The actions that tie for best. A loose bound would make that all of them, so it is capped."""
    return solution.ties(2 * min(solution.error_bound, default_tolerance(solution.model)))


def step_title(step: Step) -> str:
    count = step.iteration
    return f"Sweep {count}" if step.phase == "sweep" else f"Round {count}, {step.phase}"
