"""A fixed number of steps, solved by backward induction."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import Any, NamedTuple

import numpy as np

from ...kernels.arrays import Choices, Floats
from ...kernels.rounding import rounding_error
from ...model import Model, ModelError
from ...model.policy import Policy
from ...model.schedule import Schedule
from ...model.values import read_values
from ..criterion import Check, Criterion, Record, Snapshot
from ..method import Method, Search, Trial
from ..proof.induction import Induction, lengthened
from ..proof.problem import Problem
from ..results import Optimum
from ..tolerance import default_tolerance


@dataclass(frozen=True, eq=False, repr=False)
class HorizonSolution(Optimum):
    """`values` are those with all `steps` still to go. Steps count from 0."""

    steps: int = field(kw_only=True)
    final_values: Floats | None = field(kw_only=True)

    def policy_at(self, step: int) -> Choices:
        """The action for each state after `step` steps have been taken."""
        return self.rule.at(step).actions

    @cached_property
    def policy(self) -> Choices:
        """Every step's policy, shaped (steps, states). `policy_at` takes far less memory."""
        return self.rule.actions_by_step()

    def action(self, state: Any, step: int = 0) -> Any:
        return self.model.action_label(self.policy_at(step)[self.model.states.number(state)])

    @property
    def details(self) -> dict[str, Any]:
        return super().details | {"criterion": "horizon", "steps": self.steps}

    @property
    def facts(self) -> dict[str, str]:
        return {"Method": f"{self.method} over {self.steps:,} step{'s' * (self.steps != 1)}"}

    @property
    def plotted(self) -> tuple[str, Floats]:
        title, values = super().plotted
        return f"{title} with {self.steps:,} to go", values


class _Proof(NamedTuple):
    bound: float
    choices: Choices
    induction: Induction


class Horizon(Criterion[_Proof], Method):
    """Each trial solves a longer horizon. Induction is its own proof, so this is its own method."""

    name = "backward induction"

    def __init__(
        self, problem: Problem, steps: int, final: Floats | None, saved: Snapshot | None = None
    ) -> None:
        self.problem, self._steps, self._final = problem, steps, final
        self.method, self.search = self, Search(problem.operator, None, None, 0.0)
        self.search.choose(self.name, "the horizon is finite")
        self.schedule = Schedule() if saved is None else Schedule.from_arrays(saved)
        self._latest = _Proof(0.0, np.full(problem.operator.size, -1, np.int32), self._start(saved))

    def run(self, search: Search) -> Iterator[Trial]:
        induction = self._latest.induction
        if induction.left == self._steps:
            choices = self._latest.choices
            self._latest = _Proof(float(induction.errors.max()), choices, induction)
            yield Trial(induction.values, "sweep", induction.left, 0.0)
        while induction.left < self._steps:
            first_added = induction.left + 1
            induction, choices, delta = lengthened(search.operator, induction, self._steps)
            if not np.array_equal(choices, self._latest.choices) or first_added == 1:
                self.schedule.add(first_added, self.problem.own_policy(choices))
            self._latest = _Proof(float(induction.errors.max()), choices, induction)
            yield Trial(induction.values, "sweep", induction.left, delta)

    def check(self, trial: Trial) -> Check[_Proof]:
        if not self._latest.bound < inf:
            return Check(self._latest._replace(bound=inf), stalled=True)
        return Check(self._latest, done=trial.iteration == self._steps)

    def prove(self, trial: Trial) -> _Proof:
        raise AssertionError("every trial is checked")

    def values(self, trial: Trial, proof: Callable[[], _Proof]) -> Floats:
        return self.problem.user_values(trial.values)

    def policy(self, trial: Trial, proof: Callable[[], _Proof]) -> Choices:
        if trial.iteration == 0:
            return np.full(len(self.problem.model.states), -1, np.int32)
        return self.schedule.at(trial.iteration)

    def result(
        self, values: Floats, policy: Choices, trial: Trial, proof: _Proof, record: Record
    ) -> HorizonSolution:
        model, steps = self.problem.model, trial.iteration
        rule = Policy(model, self.schedule, steps)
        return HorizonSolution(
            model, values, proof.bound, rule, *record, steps=steps, final_values=self._final
        )

    def snapshot(self, trial: Trial, proof: _Proof | None) -> Snapshot:
        assert proof is not None
        left, values, errors = proof.induction
        own = {"values": self.problem.user_values(values), "errors": errors, "left": np.array(left)}
        return own | self.schedule.to_arrays(left)

    def successor(self, trial: Trial) -> None:
        return None

    def failure(self, best: Optimum) -> str:
        return "The values overflow float64. Scale the rewards down."

    def _start(self, saved: Snapshot | None) -> Induction:
        problem, operator = self.problem, self.problem.operator
        if saved is not None:
            return Induction(
                int(saved["left"]), problem.inner_values(saved["values"]), saved["errors"]
            )
        if self._final is None:
            return Induction(0, operator.pinned(0.0), np.array(0.0))
        values = problem.inner_values(self._final)
        largest, model = operator.magnitude(values), problem.model
        # Huge final values would swamp a bound that all states share.
        swamps = (
            operator.has_every_state
            and largest > self._steps * model.largest_reward
            and self._steps * rounding_error(operator.terms, largest) > default_tolerance(model)
        )
        return Induction(0, values, np.zeros(operator.size if swamps else ()))


def read_final_values(model: Model, given: Any) -> Floats | None:
    final = None if given is None else read_values(model, given, "final_values")
    if final is not None and np.isinf(final).any():
        state = model.states[int(np.isinf(final).argmax())]
        raise ModelError(f"final_values is infinite at state {state!r}. Use a finite penalty.")
    return final
