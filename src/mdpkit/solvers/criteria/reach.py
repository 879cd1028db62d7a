"""The best or worst probability of ever arriving at a goal.

It is the total reward at discount 1 of a model that pays nothing but 1 at the goal, and that ends
there and at the states to avoid.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ...kernels.arrays import Choices, Floats, Mask, frozen
from ...model import Model
from ...model.policy import Policy
from ...model.reading.subsets import read_states
from ..criterion import Check, Criterion, Record, Snapshot
from ..method import Trial
from ..operators import OperatorModel
from ..operators.sparse import SparseOperator
from ..proof.bound import Proof
from ..proof.problem import Problem
from ..results import Optimum, Solution, tied_for_best
from .total import Total


class Target(NamedTuple):
    """Where to arrive, and where not to pass. A state that is in both counts as a goal."""

    goal: Mask
    avoid: Mask
    minimize: bool

    @classmethod
    def of(cls, model: Model, goal: Any, avoid: Any, minimize: bool) -> Self:
        goals = read_states(model, goal, "goal")
        avoided = read_states(model, () if avoid is None else avoid, "avoid")
        return cls(frozen(goals), frozen(avoided & ~goals), bool(minimize))

    @property
    def sign(self) -> float:
        return -1.0 if self.minimize else 1.0

    @property
    def going(self) -> Mask:
        """The states in which the question is still open."""
        return ~(self.goal | self.avoid)

    def unpaid(self, model: Model) -> SparseOperator:
        """All the model's pairs, with no reward. A step that is `done` may still arrive."""
        rows = model.rows
        rewards = frozen(np.where(np.isfinite(rows.rewards), 0.0, -np.inf))
        done = None if rows.done is None else frozen(rows.done & ~self.goal[rows.targets])
        unpaid = replace(rows, rewards=rewards, done=done, outcome_rewards=None, reward_error=0.0)
        return SparseOperator.of(unpaid, 1.0, 1.0)

    def posed(self, model: Model) -> Model:
        """The model whose values are the probabilities."""
        operator = self.unpaid(model)
        goal, avoid = (operator.padded(each) for each in (self.goal, self.avoid))
        ends, worth = goal | avoid, self.sign * goal + 0.0
        if (ends & ~operator.terminal).any():
            stopping = operator.ending_at(ends, worth)
        else:
            stopping = operator.with_rewards(operator.rewards, ends=worth)
        return OperatorModel(stopping, like=model, minimize=self.minimize, must_end=False)


@dataclass(frozen=True, eq=False, repr=False)
class ReachSolution(Solution):
    """Its values are the probabilities of ever arriving, and its Q-values those after each action.

    The policy takes the first available action where the question is over but the model goes on.
    """

    target: Target = field(kw_only=True)

    value_name: ClassVar[str] = "probability"

    @cached_property
    def q_values(self) -> Floats:
        model, target = self.model, self.target
        operator = target.unpaid(model)
        onward = operator.q_values(operator.padded(target.sign * self.values))
        table = model.pairs.to_table(onward, -np.inf)
        over = ~target.going[:, None] & (table > -np.inf)
        return np.where(over, self.values[:, None], target.sign * table) + 0.0

    @property
    def details(self) -> dict[str, Any]:
        goal, avoid, minimize = self.target
        numbers = {"goal": np.flatnonzero(goal).tolist(), "avoid": np.flatnonzero(avoid).tolist()}
        details = super().details | {"criterion": "reach", "minimize": minimize} | numbers
        return {
            name: each for name, each in details.items() if name not in ("discount", "must_end")
        }

    @property
    def plotted(self) -> tuple[str, Floats]:
        return f"{'Least' if self.target.minimize else 'Best'} probability of arriving", self.values

    @property
    def facts(self) -> dict[str, str]:
        goal, avoid, minimize = self.target
        question = f"the {'least' if minimize else 'best'} probability of reaching {_any_of(goal)}"
        question += f" without passing {_any_of(avoid)}" if avoid.any() else ""
        return {"Question": question} | super().facts

    @property
    def shown_rule(self) -> Policy:
        return Policy(self.model, np.where(self.target.going, self.policy, np.int32(-1)))

    def close_ties(self) -> Mask:
        """None are shown, as actions that each keep the probability may never arrive together."""
        return self.shown_rule.probabilities > 0

    def _ties(self, within: Any) -> Mask:
        return tied_for_best(self.target.sign * self.q_values, within)

    def _ties_at(self, state: int) -> Mask:
        worth = self.target.sign * self.q_values[state : state + 1]
        return tied_for_best(worth, self._tie_width(state)).ravel()


def _any_of(states: Mask) -> str:
    count = int(np.count_nonzero(states))
    return "1 state" if count == 1 else f"any of {count:,} states"


class Reach(Criterion[Proof]):
    """`total` is at work on `target.posed(model)`."""

    def __init__(self, model: Model, target: Target, total: Total) -> None:
        self._model, self._target, self._total = model, target, total
        self.problem = Problem(model, total.problem.operator)
        self.method, self.search = total.method, total.search

    def check(self, trial: Trial) -> Check[Proof]:
        return self._total.check(trial)

    def prove(self, trial: Trial) -> Proof:
        return self._total.prove(trial)

    def values(self, trial: Trial, proof: Callable[[], Proof]) -> Floats:
        # The true values are in this range, so that moving into it only brings them nearer.
        return np.clip(self._total.values(trial, proof), 0.0, 1.0)

    def policy(self, trial: Trial, proof: Callable[[], Proof]) -> Choices:
        choices, model = self._total.policy(trial, proof), self._model
        if (idle := (choices < 0) & ~model.terminal).any():
            whole = self._target.unpaid(model).graph
            choices = np.where(idle, whole.first_choices(whole.available)[: len(idle)], choices)
        return model.pairs.to_actions(choices)

    def result(
        self, values: Floats, policy: Choices, trial: Trial, proof: Proof, record: Record
    ) -> ReachSolution:
        posed = self._total.result(values, policy, trial, proof, record)
        own: dict[str, Any] = {"model": self._model, "rule": Policy(self._model, policy)}
        return ReachSolution(
            **{it.name: getattr(posed, it.name) for it in fields(posed)} | own, target=self._target
        )

    def snapshot(self, trial: Trial, proof: Proof | None) -> Snapshot:
        return self._total.snapshot(trial, proof)

    def successor(self, trial: Trial) -> "Reach | None":
        total = self._total.successor(trial)
        return None if total is None else Reach(self._model, self._target, total)

    def failure(self, best: Optimum) -> str:
        return self._total.failure(best)

    def choice(self) -> tuple[str, str]:
        return self._total.choice()
