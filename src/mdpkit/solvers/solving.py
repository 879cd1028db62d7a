"""The calls that solve a model."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..model import Model, ModelError
from ..model.base import watched_throughout, watching
from ..model.by_step import for_steps
from ..model.inputs import number, positive, whole
from ..model.limits import read_limits
from ..model.policy import read_policy
from ..model.values import read_values
from .criteria.average import Average, AverageSolution
from .criteria.average_in_time import AverageInTime
from .criteria.constrained import Constrained, ConstrainedSolution
from .criteria.horizon import Horizon, HorizonSolution, read_final_values
from .criteria.reach import Reach, ReachSolution, Target
from .criteria.relative import Relative
from .criteria.soft import Soft, SoftSolution
from .criteria.soft_horizon import SoftHorizon, SoftHorizonSolution
from .criteria.total import Total, total
from .criterion import Criterion, Snapshot
from .driver import drive, finish
from .method import Method
from .methods.automatic import Automatic
from .operators import operator_for
from .proof.problem import Problem
from .results import Solution
from .step import Step
from .tolerance import Tolerance


@watching
def solve(
    model: Model,
    method: Method | None = None,
    *,
    tol: float | None = None,
    rtol: float | None = None,
    must_end: bool | None = None,
    values: Any = None,
    policy: Any = None,
    on_step: Callable[[Step], object] | None = None,
) -> Solution:
    """Maximise the expected discounted total reward, with a proven `error_bound`.

        v(s) = max_a [r(s, a) + discount * sum_j p(j | s, a) v(j)]

    The `Solution` has `values` and `policy`, each of shape (states,).

    Args:
        method: By default one is picked, and the solution records which and why.
        tol: The bound to prove. The default is 1e-6, scaled down with rewards under 1, and
            loosened only as far as float64 forces.
        rtol: Each state's error is then at most `tol + rtol * |its value|`, and `tol` is 0 unless
            given. The solution's `error_bounds` has them all.
        must_end: At discount 1, count only the policies that end for certain. By default, as the
            model says.
        values, policy: Where to start from, such as the solution of a similar model.
        on_step: Called with every step that `iterate` would yield.

    Raises:
        ConvergenceError: The tolerance cannot be proven.
        UnboundedError: At discount 1, some policy's total has no limit.
        Interrupted: A `KeyboardInterrupt` that carries the solution so far.
    """
    asked: dict[str, Any] = {"tol": tol, "rtol": rtol, "must_end": must_end}
    steps = iterate(model, method, values=values, policy=policy, **asked)
    solution: Solution = finish(steps, on_step)
    return solution


@watching
def solve_reach(
    model: Model,
    goal: Any,
    avoid: Any = (),
    minimize: bool = False,
    *,
    method: Method | None = None,
    tol: float | None = None,
    rtol: float | None = None,
    on_step: Callable[[Step], object] | None = None,
) -> ReachSolution:
    """Maximise the probability of ever arriving at `goal` without passing through `avoid`.

        v(s) = max_a sum_j p(j | s, a) v(j),  with v = 1 on `goal` and 0 on `avoid`

    The `Solution` has the least such v as its `values`. Rewards and the discount play no part.

    Args:
        goal, avoid: A state's label, a list of labels, a mask or a function of a state.
        minimize: Find the least probability instead.
        method, tol, rtol, on_step: As in `solve`.
    """
    target = Target.of(model, goal, avoid, minimize)
    solution: ReachSolution = finish(
        iterate(model, method, tol=tol, rtol=rtol, target=target), on_step
    )
    return solution


def solve_horizon(
    model: Model | Callable[[int], Model],
    steps: int,
    *,
    final_values: Any = None,
    on_step: Callable[[Step], object] | None = None,
) -> HorizonSolution:
    """Maximise the discounted reward of exactly `steps` steps, or until the episode ends.

        v[t](s) = max_a [r(s, a) + discount * sum_j p(j | s, a) v[t + 1](j)]

    The `HorizonSolution` has v[0] as its `values`, and a `policy` of shape (steps, states).

    Args:
        model: A model, or a function from the step to one. Each step has the same states.
        final_values: v[steps], of shape (states,), by default 0. A terminal state keeps its own.
        on_step: As in `solve`. Each step, and so an interrupted solve, holds a shorter horizon's
            solution.
    """
    model = for_steps(model, whole("steps", steps))
    with watched_throughout(model, on_step):
        solution: HorizonSolution = finish(
            iterate(model, steps=steps, final_values=final_values), on_step
        )
    return solution


@watching
def solve_average(
    model: Model,
    *,
    tol: float | None = None,
    values: Any = None,
    on_step: Callable[[Step], object] | None = None,
) -> AverageSolution:
    """Maximise the long-run reward a step. The discount is ignored, and an end gains 0.

        gain(s) = max_a sum_j p(j | s, a) gain(j)
        gain(s) + bias(s) = r(s, a) + sum_j p(j | s, a) bias(j),  for the policy's a

    The `AverageSolution` has `gain`, `bias` and `policy`, each of shape (states,).

    Args:
        tol, on_step: As in `solve`. The tolerance is for the gain.
        values: A bias to start from, or an earlier solution.
    """
    solution: AverageSolution = finish(
        iterate(model, average=True, tol=tol, values=values), on_step
    )
    return solution


def solve_soft(
    model: Model | Callable[[int], Model],
    temperature: float = 1.0,
    steps: int | None = None,
    *,
    tol: float | None = None,
    values: Any = None,
    final_values: Any = None,
    on_step: Callable[[Step], object] | None = None,
) -> SoftSolution | SoftHorizonSolution:
    """Maximise the reward plus `temperature`, T, times the entropy of each choice.

        q(s, a) = r(s, a) + discount * sum_j p(j | s, a) v(j)
        v(s) = T log sum_a exp(q(s, a) / T)
        probabilities[s, a] = exp((q(s, a) - v(s)) / T)

    It returns a `SoftSolution`. With `steps` it returns a `HorizonSolution` whose `probabilities`
    and `log_probabilities` have shape (steps, states, actions), and whose `at` is a `SoftSolution`.

    Args:
        steps, final_values: Plan for so many steps, as `solve_horizon` does. Without `steps`, the
            discount must be under 1.
        tol: Stop once this bound is proven. By default it goes on until only rounding is left.
        values, on_step: As in `solve`.
    """
    model, temperature = for_steps(model, steps), _read_temperature(temperature)
    asked = {"tol": tol, "values": values, "steps": steps, "final_values": final_values}
    with watched_throughout(model, on_step):
        solution: SoftSolution = finish(iterate(model, temperature=temperature, **asked), on_step)
    return solution


@watching
def solve_constrained(
    model: Model,
    limits: Mapping[str, tuple[float | None, float | None]],
    *,
    average: bool = False,
    tol: float | None = None,
    on_step: Callable[[Step], object] | None = None,
) -> ConstrainedSolution:
    """Maximise the reward from the start, among the random policies that keep some limits.

        maximise    E sum_t discount^t r(s_t, a_t)
        subject to  low <= E sum_t discount^t measure(s_t, a_t) <= high,  for each limit

    The `ConstrainedSolution` has `probabilities` of shape (states, actions).

    Args:
        limits: A pair (low, high) for each of some of `model.measures`, by name. None leaves a
            side open.
        average: Take long-run means instead, of both the reward and the measures.
        tol, on_step: As in `solve`.

    Raises:
        InfeasibleError: No policy keeps the limits. It names those that conflict.
    """
    solution: ConstrainedSolution = finish(
        iterate(model, limits=read_limits(model, limits), average=average, tol=tol), on_step
    )
    return solution


def iterate(
    model: Model | Callable[[int], Model],
    method: Method | None = None,
    *,
    tol: float | None = None,
    values: Any = None,
    policy: Any = None,
    steps: int | None = None,
    final_values: Any = None,
    average: bool = False,
    rtol: float | None = None,
    must_end: bool | None = None,
    target: Target | None = None,
    temperature: float | None = None,
    limits: Mapping[str, Any] | None = None,
) -> Iterator[Step]:
    """Go step by step through `solve`, or with `steps` through `solve_horizon`, or with `average`
    through `solve_average`, with `temperature` through `solve_soft`, or with `limits` through
    `solve_constrained`. The last step holds the solution."""
    began = time.perf_counter()
    question = Question(
        *(for_steps(model, steps), method, tol, steps, final_values, average),
        *(rtol, must_end, target, temperature, limits),
    )
    return drive(question.criterion(values, policy), began)


@dataclass
class Question:
    """A model, and what is asked of it. Settings that do not go together are refused."""

    model: Model
    method: Method | None = None
    tol: float | None = None
    steps: int | None = None
    final_values: Any = None
    average: bool = False
    rtol: float | None = None
    must_end: bool | None = None
    target: Target | None = None  # of `solve_reach`
    temperature: float | None = None
    limits: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        if self.method is not None and not isinstance(self.method, Method):
            raise ModelError(
                f"Expected a method, such as mdpkit.ValueIteration(), not {self.method!r}."
            )
        if self.limits is not None:
            _refuse("limits", method=self.method, steps=self.steps, temperature=self.temperature)
            _refuse("limits", rtol=self.rtol, goal=self.target)
        if self.temperature is not None:
            self.temperature = _read_temperature(self.temperature)
            _refuse("a temperature", method=self.method, average=self.average or None)
            _refuse(
                "a temperature", rtol=self.rtol, must_end=self.must_end or None, goal=self.target
            )
            if self.model.continuous_time:
                raise ModelError(
                    "A temperature pays for entropy at each step, and a model in continuous time "
                    "has no steps of its own. State the model in discrete time."
                )
        if self.steps is not None:
            whole("steps", self.steps)
            _refuse("a horizon", method=self.method, tol=self.tol, average=self.average or None)
            self.final_values = read_final_values(self.model, self.final_values)
        else:
            _refuse("a solve with no steps", final_values=self.final_values)
        if self.average:
            _refuse("average reward", method=self.method)
        if self.average or self.steps is not None:
            criterion = "average reward" if self.average else "a horizon"
            _refuse(criterion, rtol=self.rtol, must_end=self.must_end or None, goal=self.target)
        elif self.target is not None:
            _refuse("the probability of arriving", must_end=self.must_end or None)
        elif self.must_end and self.model.discount < 1:
            raise ModelError(
                f"must_end applies at discount 1, and this model's is {self.model.discount}. "
                "Set the discount to 1, or leave must_end out."
            )
        if self.must_end is not None and self.must_end != self.model.must_end:
            self.model = self.model.replace(must_end=self.must_end)

    def criterion(self, values: Any = None, policy: Any = None) -> Criterion[Any]:
        """The first attempt at an answer, from a warm start if one is given."""
        model = self.model
        if self.target is not None:
            _refuse("the probability of arriving", policy=policy)
        if self.steps is not None:
            _refuse("a horizon", values=values, policy=policy)
            return self.resumed(None)
        model = model if self.target is None else self.target.posed(model)
        tolerance = Tolerance.of(model, self.tol, self.rtol)
        if isinstance(values, AverageSolution):
            values = values.relative_values
        values = getattr(values, "bias", values)  # as a saved result has
        first_values = None if values is None else read_values(model, values)
        if self.limits is not None:
            _refuse("limits", values=values, policy=policy)
            return Constrained(model, read_limits(model, self.limits), self.average, tolerance)
        if self.temperature is not None:
            _refuse("a temperature", policy=policy)
            problem = Problem(model, operator_for(model))
            return Soft(problem, self.temperature, tolerance, first_values)
        if self.average:
            _refuse("average reward", policy=policy)
            if model.continuous_time:
                return AverageInTime(model, tolerance, first_values)
            return Average(
                Problem(model, operator_for(model.replace(discount=1))), tolerance, first_values
            )
        method = self.method or Automatic()
        choices = None if policy is None else read_policy(model, policy).choices
        if method.random_start is not None:
            rng = np.random.default_rng(method.random_start)
            choices = model.pairs.random_choices(rng) if choices is None else choices
            first_values = rng.random(len(model.states)) if first_values is None else first_values
        problem, kind = Problem(model, operator_for(model)), Relative if self.rtol else Total
        first = total(problem, method, tolerance, first_values, choices, kind)
        return first if self.target is None else Reach(self.model, self.target, first)

    def resumed(self, saved: Snapshot | None) -> Criterion[Any]:
        """The attempt that goes on from a step's snapshot."""
        if self.steps is None:
            return self.criterion(None if saved is None else saved["values"])
        problem = Problem(self.model, operator_for(self.model.at(0)))
        if self.temperature is not None:
            return SoftHorizon(problem, self.temperature, self.steps, self.final_values, saved)
        return Horizon(problem, self.steps, self.final_values, saved)


def _read_temperature(given: Any) -> float:
    if number("temperature", given) == 0:
        raise ModelError("temperature must be above 0. For the limit at 0, solve without one.")
    return positive("temperature", given)


def _refuse(criterion: str, **settings: object) -> None:
    for name, setting in settings.items():
        if setting is not None:
            raise ModelError(f"{name} does not apply to {criterion}. Leave it out.")
