"""The ways in which a solve can end without an answer."""

from typing import Any

from ..kernels.arrays import Choices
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
