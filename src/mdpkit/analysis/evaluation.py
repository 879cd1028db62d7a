"""What a given policy earns, under any criterion."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..kernels.arrays import Floats
from ..model import Model, ModelError
from ..model.base import watching
from ..model.policy import Policy, read_policy_by_step
from ..solvers import AverageSolution, Valuation, solve, solve_average, solve_horizon
from ..solvers.operators import Operator, OperatorModel, operator_for
from ..solvers.proof.induction import Induction, lengthened
from ..solvers.results import q_values
from ..solvers.solving import Question


@dataclass(frozen=True, eq=False, repr=False)
class PolicyValuation(Valuation):
    """What `rule` earns. If that has `steps`, the values are those with all of them to go."""

    rule: Policy

    @property
    def details(self) -> dict[str, Any]:
        steps = self.rule.steps
        return super().details | ({} if steps is None else {"criterion": "horizon", "steps": steps})


@dataclass(frozen=True, eq=False, repr=False)
class AverageValuation(PolicyValuation):
    """What `rule` earns in the long run. `values` are the gains."""

    value_name = "gain"
    _solved: AverageSolution = field(kw_only=True)

    @property
    def gain(self) -> Floats:
        return self.values

    @property
    def start_gain(self) -> float | None:
        return self.start_value

    @property
    def bias(self) -> Floats:
        """What the policy earns in all beyond its gain. It carries no bound."""
        return self._solved.bias

    @cached_property
    def q_values(self) -> Floats:
        """Each action's reward, less the gain, plus the bias that follows."""
        return q_values(self.model.replace(discount=1), self.bias) - self._solved.gain[:, None]

    @property
    def details(self) -> dict[str, Any]:
        return super().details | {"criterion": "average", "discount": None}


@watching
def evaluate(
    model: Model,
    policy: Any,
    *,
    tol: float | None = None,
    rtol: float | None = None,
    steps: int | None = None,
    final_values: Any = None,
    average: bool = False,
) -> Any:
    """The values of a policy, each within a proven `error_bound`.

    Args:
        policy: Any result, an action's number for each state, probabilities of shape (states,
            actions), a dict or a function by labels, or "uniform". A horizon's result, or an array
            with a table for each step, is followed for its own number of steps.
        tol, rtol: As in `solve`.
        steps, final_values: Count only so many steps, as `solve_horizon` does.
        average: Give the long-run reward a step, as `gain`.
    """
    rule, question = read_question(model, policy, tol, steps, final_values, average)
    replace(question, rtol=rtol)  # which refuses it where it does not apply
    if average:
        per_step = None if tol is None else tol / model.rate
        solved = solve_average(following(rule), tol=per_step)
        gains, bound = solved.gain * model.rate, solved.error_bound * model.rate
        return AverageValuation(model, gains, bound, rule, _solved=solved)
    if rule.steps is None:
        found: Valuation = solve(following(rule), tol=tol, rtol=rtol)
    elif not rule.varies:
        found = solve_horizon(following(rule), rule.steps, final_values=question.final_values)
    else:
        operator = operator_for(model)
        final = np.zeros(operator.size)
        if question.final_values is not None:
            final[: len(model.states)] = model.sign * question.final_values
        chains = (chain for _, chain in chains_by_step(rule, reversed(range(rule.steps))))
        values, bound = over_steps(chains, operator.pinned(final))
        found = Valuation(model, model.sign * values[: len(model.states)] + 0.0, bound)
    return PolicyValuation(model, found.values, found.error_bound, rule)


def read_question(
    model: Model, policy: Any, tol: float | None, steps: int | None, final: Any, average: bool
) -> tuple[Policy, Question]:
    """A policy and what is asked of it. A horizon's result brings its steps and final values."""
    rule = read_policy_by_step(model, policy, steps)
    if average and steps is None and rule.steps is not None:
        raise ModelError(
            f"This policy ends after {rule.steps:,} steps, so it has no long-run average. Pass one "
            "step's, such as policy_at(0)."
        )
    if final is None and rule.steps == getattr(policy, "steps", None):
        final = getattr(policy, "final_values", None)
    return rule, Question(model, tol=tol, steps=rule.steps, final_values=final, average=average)


def following(policy: Policy) -> Model:
    """The model whose one action in each state is to follow `policy`."""
    return OperatorModel(chain_of(operator_for(policy.model), policy), like=policy.model)


def chain_of(operator: Operator, policy: Policy) -> Operator:
    """`operator` has the pairs of the policy's model, and may have more terminal states."""
    if policy.is_random:
        return operator.mixed(policy.model.pairs.from_table(policy.probabilities))
    added = np.full(operator.size - len(policy.choices), -1, np.int32)
    return operator.chain(np.append(policy.choices, added))


def chains_by_step(
    rule: Policy, steps: Iterable[int], operator_of: Callable[[Model], Operator] = operator_for
) -> Iterator[tuple[Policy, Operator]]:
    """The policy at each of these steps, and its chain, which is built only when it changes."""
    held: Policy | None = None
    for step in steps:
        policy = rule.at(step)
        if held is None or policy.model is not held.model:
            operator, held = operator_of(policy.model), None
        if held is None or not np.array_equal(policy.table, held.table):
            held, chain = policy, chain_of(operator, policy)
        yield held, chain


def over_steps(last_first: Iterable[Operator], final: Floats) -> tuple[Floats, float]:
    """The total over a chain for each step, and its bound."""
    induction = Induction(0, final, np.array(0.0))
    for chain in last_first:
        induction = lengthened(chain, induction, induction.left + 1)[0]
    return induction.values, float(induction.errors)
