"""The ways in which a solve can end without an answer."""

from typing import Any

from ..kernels.arrays import Choices
from ..model import ModelError
from .tolerance import bound_text


class ConvergenceError(ArithmeticError):
    """The tolerance was not proven. `solution` is the best so far, with the bound that it has."""

    def __init__(self, message: str, solution: Any = None) -> None:
        super().__init__(message)
        self.solution = solution


class UnboundedError(ArithmeticError):
    """At discount 1, some policy's total has no limit. `loop` lists the states at fault."""

    def __init__(self, message: str, loop: list[Any] | None = None) -> None:
        super().__init__(message)
        self.loop = loop or []


class InfeasibleError(ModelError):
    """No policy can be returned that keeps the limits.

    Attributes:
        best: For each limit in conflict, by name, the best level that the others allow.
        mixture: If the limits are kept by drawing a policy once at the start, but not by merging
            those policies into one: each one's probability, and the policy.
    """

    def __init__(
        self,
        message: str,
        best: dict[str, float] | None = None,
        mixture: list[tuple[float, Any]] | None = None,
    ) -> None:
        super().__init__(message)
        self.best, self.mixture = best or {}, mixture or []


class EndlessLoopError(Exception):
    """At discount 1, improving a policy made it loop for ever, so the loop pays on average."""

    def __init__(self, choices: Choices) -> None:
        self.choices = choices


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a solve. `solution` is the latest step, with the bound that it has."""

    def __init__(self, solution: Any) -> None:
        super().__init__(solution)
        self.solution = solution

    def __str__(self) -> str:
        return f"Interrupted with an error bound of {bound_text(self.solution.error_bound)}."
