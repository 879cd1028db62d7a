"""A fixed number of steps, solved by backward induction."""

import time
from bisect import bisect_right
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.arrays import Choices, Floats, index_type
from ...model import Model, ModelError
from ...model.base import ensure_model
from ...model.inputs import whole
from ..errors import ConvergenceError
from ..policies import read_values
from ..problem import Problem, SparseProblem, pose
from ..proof.bound import after_backup, after_standstill, backup_with_errors
from ..solution import Valuation
from ..tolerance import default_tolerance


class Schedule:
    """The choices for each number of steps left, as changes with a full copy now and then."""

    def __init__(self) -> None:
        self._lefts: list[int] = []
        self._entries: list[tuple[NDArray[Any] | None, NDArray[Any]]] = []
        self._latest: Choices | None = None
        self._changes_since_copy = 0

    def add(self, left: int, choices: Choices) -> None:
        previous, self._latest = self._latest, choices
        changed = np.flatnonzero(choices != previous)
        if previous is not None and len(changed) == 0:
            return
        small = np.min_scalar_type(-1 - int(choices.max(initial=0)))
        self._lefts.append(left)
        self._changes_since_copy += len(changed)
        if previous is None or 4 * self._changes_since_copy > len(choices):
            self._entries.append((None, choices.astype(small)))
            self._changes_since_copy = 0
        else:
            self._entries.append(
                (changed.astype(index_type(len(choices))), choices[changed].astype(small))
            )

    def at(self, left: int) -> Choices:
        last = first = bisect_right(self._lefts, left) - 1
        while self._entries[first][0] is not None:
            first -= 1
        choices = self._entries[first][1].astype(np.int32)
        for states, changes in self._entries[first + 1 : last + 1]:
            choices[states] = changes
        return choices


@dataclass(frozen=True, eq=False, repr=False)
class HorizonSolution(Valuation):
    """`values` are those with all `steps` still to go. Steps count from 0."""

    steps: int
    final_values: Floats | None
    seconds: float
    _problem: Problem
    _schedule: Schedule

    def policy_at(self, step: int) -> Choices:
        """The action for each state after `step` steps have been taken."""
        if not whole("step", step) < self.steps:
            raise ModelError(
                f"There is no step {step}. The horizon's steps are 0 to {self.steps - 1}."
            )
        return self._problem.user_policy(self._schedule.at(self.steps - step))

    @cached_property
    def policy(self) -> Choices:
        """Every step's policy, shaped (steps, states). `policy_at` takes far less memory."""
        policies = [self.policy_at(step) for step in range(self.steps)]
        return np.array(policies, np.int32).reshape(self.steps, len(self.values))

    def action(self, state: Any, step: int = 0) -> Any:
        return self.model.action_label(self.policy_at(step)[self.model.states.number(state)])


def solve_horizon(model: Model, steps: int, *, final_values: Any = None) -> HorizonSolution:
    """Maximise the discounted reward of exactly `steps` steps, or until the episode ends.

    `final_values` is what each state is worth when time runs out, by default 0. A terminal state
    keeps its own value.
    """
    final = read_final_values(ensure_model(model), final_values)
    solution = induct(pose(model, endless=False), whole("steps", steps), final)
    if final is not None and solution.error_bound > default_tolerance(model):
        careful = _induct_state_by_state(SparseProblem(model, endless=False), steps, final)
        solution = min(solution, careful, key=lambda each: each.error_bound)
    return replace(solution, final_values=final)


def read_final_values(model: Model, given: Any) -> Floats | None:
    final = None if given is None else read_values(model, given, "final_values")
    if final is not None and np.isinf(final).any():
        state = model.states[int(np.isinf(final).argmax())]
        raise ModelError(f"final_values is infinite at state {state!r}. Use a finite penalty.")
    return final


def induct(problem: Problem, steps: int, final_values: Floats | None) -> HorizonSolution:
    began, operator, schedule, bound = time.perf_counter(), problem.operator, Schedule(), 0.0
    values = operator.pinned(0.0) if final_values is None else problem.inner_values(final_values)
    for left in range(1, steps + 1):
        backup = operator.backup(values)
        schedule.add(left, backup.choices)
        if backup.excess == 0 and left < steps:  # only rounding still moves the values
            bound = after_standstill(bound, operator.discount, backup, steps - left + 1)
            break
        values, bound = backup.values, after_backup(bound, operator.discount, backup)
        if not bound < inf:
            raise ConvergenceError("The values overflow float64. Scale the rewards down.")
    values, seconds = problem.user_values(values), time.perf_counter() - began
    return HorizonSolution(problem.model, values, bound, steps, None, seconds, problem, schedule)


def _induct_state_by_state(problem: SparseProblem, steps: int, final: Floats) -> HorizonSolution:
    began, schedule, values = time.perf_counter(), Schedule(), problem.inner_values(final)
    errors = np.zeros(len(values))
    for left in range(1, steps + 1):
        values, choices, errors = backup_with_errors(problem.operator, values, errors)
        schedule.add(left, choices)
    values, seconds = problem.user_values(values), time.perf_counter() - began
    return HorizonSolution(
        problem.model, values, float(errors.max()), steps, None, seconds, problem, schedule
    )
