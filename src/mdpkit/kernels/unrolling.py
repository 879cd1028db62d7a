"""Unroll a loop over actions before compiling, so that the loop around it vectorises."""

from collections.abc import Callable
from typing import TypeVar

from .jit import inlined

Total = TypeVar("Total")
Inputs = TypeVar("Inputs")


def unrolled(
    numbers: range, step: Callable[[int, Total, Inputs], Total], flags: frozenset[str]
) -> Callable[[Total, Inputs], Total]:
    """A function that passes a total through `step` for each of 2, 4 or 8 numbers in turn."""
    if len(numbers) == 2:
        one, other = numbers
        return inlined(flags)(lambda total, inputs: step(other, step(one, total, inputs), inputs))
    half = len(numbers) // 2
    first, second = unrolled(numbers[:half], step, flags), unrolled(numbers[half:], step, flags)
    return inlined(flags)(lambda total, inputs: second(first(total, inputs), inputs))
