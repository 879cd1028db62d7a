"""Soft values over a fixed number of steps."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ...kernels.arrays import Choices, Floats, frozen
from ...model import Model
from ...model.memory import ensure_pairs_fit
from ...model.policy import Policy
from ..criterion import Record, Snapshot
from ..method import Trial
from ..proof.problem import Problem
from ..proof.soft import lengthened_softly, soft_step
from ..results import Valuation
from .backward import KeptSteps
from .horizon import Horizon, HorizonProof, HorizonSolution
from .soft import SoftSolution


class _Tables(NamedTuple):
    """Each step's probabilities, worked out on demand from the next step's values."""

    model: Model
    steps: int
    history: KeptSteps
    temperature: float

    def at(self, left: int, *, logs: bool = False) -> Floats:
        model = self.model.at(self.steps - left)
        with model.watched():
            _, backup = soft_step(self.temperature, *self.history.inputs(left))
        if logs:
            return frozen(model.pairs.to_table(backup.log_probabilities, -np.inf))
        return frozen(model.pairs.to_table(backup.probabilities, 0.0))

    def stacked(self, *, logs: bool) -> Floats:
        shape = self.steps, len(self.model.states), len(self.model.actions)
        ensure_pairs_fit(shape[0] * shape[1] * shape[2])
        tables = np.empty(shape)
        for left in range(1, self.steps + 1):
            tables[-left] = self.at(left, logs=logs)
        return frozen(tables)


@dataclass(frozen=True, eq=False, repr=False)
class SoftHorizonSolution(HorizonSolution):
    """As a `SoftSolution`, with all `steps` still to go. `at(step)` gives any one step's."""

    value_name = "soft_value"
    temperature: float = field(kw_only=True)
    _tables: _Tables = field(kw_only=True)

    @cached_property
    def probabilities(self) -> Floats:
        """Shaped (steps, states, actions). `policy_at` takes far less memory."""
        return self._tables.stacked(logs=False)

    @cached_property
    def log_probabilities(self) -> Floats:
        return self._tables.stacked(logs=True)

    @property
    def policy(self) -> Floats:  # type: ignore[override]
        return self.probabilities

    def policy_at(self, step: int) -> Floats:  # type: ignore[override]
        """The probabilities after `step` steps have been taken."""
        return self.rule.at(step).table

    def action(self, state: Any, step: int = 0) -> Any:
        """The likeliest action's label."""
        return self.model.action_label(self.rule.at(step).actions[self.model.states.number(state)])

    def at(self, step: int) -> SoftSolution:  # type: ignore[override]
        table, model, left = self.policy_at(step), self.model.at(step), self.steps - step
        values, bound = self._history.at(left)
        return SoftStepSolution(
            model,
            values,
            bound,
            Policy(model, table),
            *self._record_at(step),
            temperature=self.temperature,
            _logs=partial(self._tables.at, left, logs=True),
            _later=Valuation(model, *self._history.at(left - 1)),
        )

    @property
    def details(self) -> dict[str, Any]:
        return super().details | {"criterion": "soft", "temperature": self.temperature}

    @property
    def facts(self) -> dict[str, str]:
        return {"Temperature": f"{self.temperature:g}"} | super().facts


@dataclass(frozen=True, eq=False, repr=False)
class SoftStepSolution(SoftSolution):
    """Its Q-values rest on the next step's values, and not on its own."""

    _later: Valuation = field(kw_only=True)

    @cached_property
    def q_values(self) -> Floats:
        return self._later.q_values


class SoftHorizon(Horizon):
    """Its schedule holds the likeliest actions."""

    name = "soft backward induction"

    def __init__(
        self,
        problem: Problem,
        temperature: float,
        steps: int,
        final: Floats | None,
        saved: Snapshot | None = None,
    ) -> None:
        self._temperature = temperature
        super().__init__(problem, steps, final, saved, partial(lengthened_softly, temperature))

    def result(
        self, values: Floats, policy: Choices, trial: Trial, proof: HorizonProof, record: Record
    ) -> SoftHorizonSolution:
        steps = trial.iteration
        model = self.problem.model.last(steps)
        tables = _Tables(model, steps, self.history, self._temperature)
        return SoftHorizonSolution(
            model,
            values,
            proof.bound,
            Policy(model, tables, steps),
            *record,
            steps=steps,
            final_values=self._final,
            temperature=self._temperature,
            _history=self.history,
            _tables=tables,
        )
