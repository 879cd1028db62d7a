"""Average reward in continuous time. Rewards are scaled so that the proof is of the gain for a
unit of time, and relative values are scaled back."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial

from ...kernels.arrays import Choices, Floats
from ...model import Model
from ..criterion import Record, Snapshot
from ..method import Trial
from ..operators import operator_for
from ..proof.gains import Gains
from ..proof.problem import Problem
from ..tolerance import Tolerance
from .average import Average, AverageSolution


@dataclass(frozen=True, eq=False, repr=False)
class AverageSolutionInTime(AverageSolution):
    """Its gains are for a unit of time."""

    @property
    def facts(self) -> dict[str, str]:
        return {title: _in_time(text) for title, text in super().facts.items()}

    @property
    def plotted(self) -> tuple[str, Floats]:
        title, numbers = super().plotted
        return _in_time(title), numbers


class AverageInTime(Average):
    def __init__(self, model: Model, tolerance: Tolerance, relative: Floats | None) -> None:
        undiscounted = model.replace(discount=1)
        self._rate, by_step = undiscounted.rate, operator_for(undiscounted)
        operator = by_step.with_rewards(
            self._rate * by_step.rewards, ends=self._rate * by_step.terminal_values
        )
        scaled = None if relative is None else self._rate * relative
        super().__init__(Problem(model, operator), tolerance, scaled)

    def result(
        self, values: Floats, policy: Choices, trial: Trial, proof: Gains, record: Record
    ) -> AverageSolution:
        scaled = super().result(values, policy, trial, proof, record)
        parts = {each.name: getattr(scaled, each.name) for each in fields(scaled)}
        parts["_find_bias"] = partial(_divided, parts["_find_bias"], self._rate)
        return AverageSolutionInTime(**parts)

    def snapshot(self, trial: Trial, proof: Gains | None) -> Snapshot:
        return {"values": super().snapshot(trial, proof)["values"] / self._rate}


def _divided(find: Callable[[], Floats], rate: float) -> Floats:
    return find() / rate


def _in_time(text: str) -> str:
    return text.replace("a step", "a unit of time")
