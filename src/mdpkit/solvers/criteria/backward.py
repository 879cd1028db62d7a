"""Take a horizon's steps from the last to the first, and find any step's values again."""

import zlib
from collections.abc import Callable
from functools import cached_property

import numpy as np

from ...kernels.arrays import Choices, Floats, frozen
from ...kernels.rounding import rounding_error
from ...model import Model, ModelError
from ..operators import Operator, operator_for
from ..operators.sparse import sparse_form
from ..proof.induction import Induction, lengthened
from ..proof.problem import Problem
from ..tolerance import default_tolerance

# A result keeps about this many values of earlier steps, which is 32 MB.
KEPT_VALUES = 2**22

# The proof's `lengthened`, or that of another kind of backup.
Lengthen = Callable[[Operator, Induction, int], tuple[Induction, Choices, float]]


class Backward:
    """`problem` is that of the model's first step. Values are in its operator's terms."""

    def __init__(
        self, problem: Problem, steps: int, final: Floats | None, lengthen: Lengthen
    ) -> None:
        self._first = self._current = problem
        self._lengthen = lengthen
        self._model, self._steps, self._final = problem.model, steps, final
        self._choices: Choices | None = None

    def start(self) -> Induction:
        """With no steps to go."""
        problem = self._problem_at(max(self._steps - 1, 0))
        operator = problem.operator
        if self._final is None:
            return self._resized(Induction(0, operator.pinned(0.0), np.array(0.0)), self._first)
        values = problem.inner_values(self._final)
        largest, model = operator.magnitude(values), problem.model
        # Huge final values would swamp a bound that all states share.
        swamps = (
            operator.has_every_state
            and largest > self._steps * model.largest_reward
            and self._steps * rounding_error(operator.terms, largest) > default_tolerance(model)
        )
        errors = np.zeros(operator.size if swamps else ())
        return self._resized(Induction(0, values, errors), self._first)

    def lengthened(self, shorter: Induction, until: int) -> tuple[Induction, Choices | None, float]:
        """As the proof's own, but with actions for choices, or None if they are unchanged."""
        problem = self._problem_at(self._steps - shorter.left - 1)
        if self._model.steps is None:
            longer, choices, delta = self._lengthen(problem.operator, shorter, until)
            same = self._choices is not None and np.array_equal(choices, self._choices)
            self._choices = choices
            return longer, None if same else problem.own_policy(choices), delta
        with problem.model.watched():
            operator, shorter = self.inputs(shorter)
            longer, choices, delta = self._lengthen(operator, shorter, shorter.left + 1)
            actions = problem.own_policy(choices)
        longer = longer._replace(values=operator.pinned(longer.values))
        return self._resized(longer, self._first), actions, delta

    def inputs(self, shorter: Induction) -> tuple[Operator, Induction]:
        """The operator of the step before these values, and the values in its terms."""
        problem = self._problem_at(self._steps - shorter.left - 1)
        shorter, operator = self._resized(shorter, problem), problem.operator
        # A grid's kernels take each exit to hold its own value, but these are the next step's.
        if operator.board and np.any(operator.pinned(shorter.values) != shorter.values):
            operator = sparse_form(operator)
        return operator, shorter

    def _problem_at(self, step: int) -> Problem:
        if self._model.steps is None:
            return self._first
        if (model := self._model.at(step)) is not self._current.model:
            self._current = self._first  # so that the last one is freed before this is built
            self._current = Problem(model, operator_for(model))
        return self._current

    @staticmethod
    def _resized(induction: Induction, problem: Problem) -> Induction:
        """Only some steps' operators may have the extra state to which `done` leads."""
        (left, values, errors), size = induction, problem.operator.size
        if len(values) == size:
            return induction
        errors = np.append(errors, 0.0)[:size] if errors.ndim else errors
        return Induction(left, np.append(values, 0.0)[:size], errors)


class KeptSteps:
    """The values of evenly spaced steps, in bounded memory. The rest are worked out from those."""

    def __init__(
        self, model: Model, steps: int, final: Floats | None, lengthen: Lengthen = lengthened
    ) -> None:
        self._model, self._steps, self._final, self._lengthen = model, steps, final, lengthen
        self._room, self._spacing = max(2, KEPT_VALUES // len(model.states)), 1
        self._kept: dict[int, Induction] = {}
        self._recent: dict[int, Induction] = {}
        self._checksums: dict[int, int] = {}

    def add(self, induction: Induction) -> None:
        if self._model.steps is not None:
            self._checksums[induction.left] = _checksum(induction)
        if induction.left % self._spacing == 0:
            self._kept[induction.left] = induction
        if len(self._kept) > self._room:
            self._spacing *= 2
            self._kept = {at: it for at, it in self._kept.items() if at % self._spacing == 0}

    def at(self, left: int) -> tuple[Floats, float]:
        """The user's values with so many steps to go, and their error bound."""
        found = self._induction(left)
        values = self._model.sign * found.values[: len(self._model.states)] + 0.0
        return frozen(values), float(found.errors.max())

    def inputs(self, left: int) -> tuple[Operator, Induction]:
        """What the step with so many to go was worked out from."""
        return self._backward.inputs(self._induction(left - 1))

    def _induction(self, left: int) -> Induction:
        return self._kept.get(left) or self._recent.get(left) or self._worked_out(left)

    @cached_property
    def _backward(self) -> Backward:
        problem = Problem(self._model, operator_for(self._model.at(0)))
        return Backward(problem, self._steps, self._final, self._lengthen)

    def _worked_out(self, left: int) -> Induction:
        """It keeps those that are 1, 2, 4, ... short of `left`, since they are asked for next."""
        model = self._model
        known = {at: it for at, it in (self._kept | self._recent).items() if at < left}
        with model.watched():
            backward = self._backward
            found = known[max(known)] if known else backward.start()
            # One for each doubling of the distance, the nearest in it.
            recent = {(left - at).bit_length(): known[at] for at in sorted(known)}
            while found.left < left:
                found = backward.lengthened(found, left)[0]
                if self._checksums.get(found.left) not in (None, _checksum(found)):
                    raise ModelError(
                        f"The function's model for step {self._steps - found.left} is not the one "
                        "that was solved, so something that it reads has changed. Solve again."
                    )
                recent[(left - found.left).bit_length()] = found
        self._recent = {each.left: each for each in recent.values()}
        return found


def _checksum(induction: Induction) -> int:
    return zlib.crc32(np.ascontiguousarray(induction.values).data)
