"""The calls that solve a model."""

import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ..model import Model
from ..model.base import watched_throughout, watching
from ..model.horizon.by_step import for_steps
from ..model.inputs import whole
from ..model.reading.limits import read_limits
from .criteria.average import AverageSolution
from .criteria.constrained.solution import ConstrainedSolution
from .criteria.horizon import HorizonSolution
from .criteria.reach import ReachSolution, Target
from .criteria.soft import SoftSolution
from .criteria.soft_horizon import SoftHorizonSolution
from .driver import drive, finish
from .method import Method
from .question import Question, read_temperature
from .results import Solution
from .step import Step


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
    steps = iterate(
        model, method, tol=tol, rtol=rtol, must_end=must_end, values=values, policy=policy
    )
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
    model, temperature = for_steps(model, steps), read_temperature(temperature)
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
        for_steps(model, steps),
        method=method,
        tol=tol,
        rtol=rtol,
        must_end=must_end,
        steps=steps,
        final_values=final_values,
        average=average,
        target=target,
        temperature=temperature,
        limits=limits,
    )
    return drive(question.criterion(values, policy), began)
