"""A fixed number of steps, solved by backward induction."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import Any, NamedTuple

import numpy as np

from ...kernels.arrays import Choices, Floats, Mask
from ...model import Model, ModelError
from ...model.errors import counted
from ...model.horizon.schedule import ActionSchedule
from ...model.inputs import whole
from ...model.policy import Policy
from ...model.reading.values import read_values
from ..criterion import Check, Criterion, Record, Snapshot
from ..method import Method, Search, Trial
from ..proof.induction import Induction, lengthened
from ..proof.problem import Problem
from ..results import Optimum, Solution, Valuation, q_values
from .backward import Backward, KeptSteps, Lengthen


@dataclass(frozen=True, eq=False, repr=False)
class HorizonSolution(Optimum):
    """`values` are those with all the steps still to go. Steps count from 0.

    Attributes:
        steps, final_values: As they were asked for.
    """

    steps: int = field(kw_only=True)
    final_values: Floats | None = field(kw_only=True)
    _history: KeptSteps = field(kw_only=True)

    def at(self, step: int) -> Solution:
        """One step's values, policy and bound, for its Q-values, ties, table or plot."""
        rule, model = self.rule.at(step), self.model.at(step)
        values, bound = self._history.at(self.steps - step)
        later, later_bound = self._history.at(self.steps - step - 1)
        return StepSolution(
            model,
            values,
            bound,
            Policy(model, rule.table),
            *self._record_at(step),
            _later=Valuation(model, later, later_bound),
        )

    def _record_at(self, step: int) -> Record:
        return Record(self.method, self.reason, self.steps - step, self.seconds)

    def values_at(self, step: int) -> Floats:
        """What each state is worth after `step` steps have been taken, from 0 to `steps`.

        A few steps' values are kept, and others are worked out again from those.
        """
        if whole("step", step) > self.steps:
            raise ModelError(f"There is no step {step}. Values are for steps 0 to {self.steps}.")
        return self._history.at(self.steps - step)[0] if step else self.values

    @cached_property
    def q_values(self) -> Floats:
        """Those of the first step."""
        return q_values(self.model.at(0), self.values_at(min(self.steps, 1)))

    def policy_at(self, step: int) -> Choices:
        """The action for each state after `step` steps have been taken."""
        return self.rule.at(step).actions

    @cached_property
    def policy(self) -> Choices:
        """Every step's policy, shaped (steps, states). `policy_at` takes far less memory."""
        return self.rule.actions_by_step()

    def action(self, state: Any, step: int = 0) -> Any:
        """The label of the action to take after `step` steps, or None at a terminal state."""
        return self.model.action_label(self.policy_at(step)[self.model.states.number(state)])

    @property
    def details(self) -> dict[str, Any]:
        return super().details | {"criterion": "horizon", "steps": self.steps}

    @property
    def facts(self) -> dict[str, str]:
        return {"Method": f"{self.method} over {counted(self.steps, 'step')}"}

    @property
    def plotted(self) -> tuple[str, Floats]:
        title, values = super().plotted
        return f"{title} with {self.steps:,} to go", values


@dataclass(frozen=True, eq=False, repr=False)
class StepSolution(Solution):
    """Its Q-values rest on the next step's values, and not on its own."""

    _later: Valuation = field(kw_only=True)

    @cached_property
    def q_values(self) -> Floats:
        return self._later.q_values

    def _ties_at(self, state: int) -> Mask:
        return self._ties(2 * self.error_bound)[state : state + 1].ravel()


class HorizonProof(NamedTuple):
    bound: float
    induction: Induction


class Horizon(Criterion[HorizonProof], Method):
    """Each trial solves a longer horizon. Induction is its own proof, so this is its own method."""

    name = "backward induction"

    def __init__(
        self,
        problem: Problem,
        steps: int,
        final: Floats | None,
        saved: Snapshot | None = None,
        lengthen: Lengthen = lengthened,
    ) -> None:
        self.problem, self._steps, self._final = problem, steps, final
        self.method, self.search = self, Search(problem.operator, None, None, 0.0)
        self.search.choose(self.name, "the horizon is finite")
        self.schedule = ActionSchedule() if saved is None else ActionSchedule.from_arrays(saved)
        self._backward = Backward(problem, steps, final, lengthen)
        self.history = KeptSteps(problem.model, steps, final, lengthen)
        self._advance_to(self._start(saved))

    def run(self, search: Search) -> Iterator[Trial]:
        induction = self._latest.induction
        if induction.left == self._steps:
            yield Trial(induction.values, "sweep", induction.left, 0.0)
        while induction.left < self._steps:
            first_added = induction.left + 1
            induction, actions, delta = self._backward.lengthened(induction, self._steps)
            if actions is not None:
                self.schedule.add(first_added, actions)
            self._advance_to(induction)
            yield Trial(induction.values, "sweep", induction.left, delta)

    def check(self, trial: Trial) -> Check[HorizonProof]:
        if not self._latest.bound < inf:
            return Check(self._latest._replace(bound=inf), stalled=True)
        return Check(self._latest, done=trial.iteration == self._steps)

    def prove(self, trial: Trial) -> HorizonProof:
        raise AssertionError("every trial is checked")

    def policy(self, trial: Trial, proof: Callable[[], HorizonProof]) -> Choices:
        if trial.iteration == 0:
            return np.full(len(self.problem.model.states), -1, np.int32)
        return self.schedule.at(trial.iteration)

    def result(
        self, values: Floats, policy: Choices, trial: Trial, proof: HorizonProof, record: Record
    ) -> HorizonSolution:
        steps = trial.iteration
        model = self.problem.model.last(steps)
        return HorizonSolution(
            model,
            values,
            proof.bound,
            Policy(model, self.schedule, steps),
            *record,
            steps=steps,
            final_values=self._final,
            _history=self.history,
        )

    def snapshot(self, trial: Trial, proof: HorizonProof | None) -> Snapshot:
        assert proof is not None
        left, values, errors = proof.induction
        own = {"values": self.problem.user_values(values), "errors": errors, "left": np.array(left)}
        return own | self.schedule.to_arrays(left)

    def failure(self, best: Optimum) -> str:
        return "The values overflow float64. Scale the rewards down."

    def _advance_to(self, induction: Induction) -> None:
        self._latest = HorizonProof(float(induction.errors.max()), induction)
        if self.problem.operator.has_every_state:
            self.history.add(induction)

    def _start(self, saved: Snapshot | None) -> Induction:
        if saved is None:
            return self._backward.start()
        values = self.problem.operator.padded(self.problem.model.sign * saved["values"])
        return Induction(int(saved["left"]), values, saved["errors"])


def read_final_values(model: Model, given: Any) -> Floats | None:
    final = None if given is None else read_values(model, given, "final_values")
    if final is not None and np.isinf(final).any():
        state = model.states[int(np.isinf(final).argmax())]
        raise ModelError(f"final_values is infinite at state {state!r}. Use a finite penalty.")
    return final
