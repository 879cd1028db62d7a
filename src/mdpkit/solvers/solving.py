"""The calls that solve a model."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..kernels.arrays import Choices
from ..model import Model, ModelError
from ..model.base import ensure_model
from ..model.inputs import positive
from .errors import Interrupted
from .method import Method
from .methods.automatic.method import Automatic
from .policies import policy_to_choices, random_choices, read_policy, read_values
from .problem import pose
from .referee import Referee
from .solution import Solution
from .step import Step


def solve(
    model: Model,
    method: Method | None = None,
    *,
    tol: float | None = None,
    values: Any = None,
    policy: Any = None,
    on_step: Callable[[Step], object] | None = None,
) -> Solution:
    """Find an optimal policy and its values, with a proven `error_bound`.

    Args:
        method: By default one is picked, and the solution records which and why.
        tol: The bound to prove. The default is 1e-6, scaled down with rewards under 1, and
            loosened only as far as float64 forces.
        values, policy: Where to start from, such as the solution of a similar model.
        on_step: Called with every step that `iterate` would yield.

    Raises:
        ConvergenceError: The tolerance cannot be proven.
        UnboundedError: At discount 1, some policy's total has no limit.
        Interrupted: A `KeyboardInterrupt` that carries the solution so far.
    """
    return finish(iterate(model, method, tol=tol, values=values, policy=policy), on_step)


def iterate(
    model: Model,
    method: Method | None = None,
    *,
    tol: float | None = None,
    values: Any = None,
    policy: Any = None,
) -> Iterator[Step]:
    """Solve step by step, as `solve` does. The last step holds the solution."""
    began = time.perf_counter()
    method = Automatic() if method is None else method
    ensure_model(model)
    if not isinstance(method, Method):
        raise ModelError(f"Expected a method, such as mdpkit.ValueIteration(), not {method!r}.")
    tol = None if tol is None else positive("tol", tol)
    first_values = None if values is None else read_values(model, values)
    first_choices = None if policy is None else _first_choices(model, policy)
    if method.random_start is not None:
        rng = np.random.default_rng(method.random_start)
        first_choices = random_choices(model, rng) if first_choices is None else first_choices
        first_values = rng.random(len(model.states)) if first_values is None else first_values
    problem = pose(model, sparse=method.needs_rows)
    return Referee(
        *(problem, method, tol),
        None if first_values is None else problem.inner_values(first_values),
        None if first_choices is None else problem.inner_choices(first_choices),
        began,
    ).steps()


def finish(steps: Iterator[Step], on_step: Callable[[Step], object] | None = None) -> Solution:
    """Take all the steps, and return the last one's solution."""
    step = None
    try:
        for step in steps:
            if on_step is not None:
                on_step(step)
    except KeyboardInterrupt:
        if step is None:
            raise
        raise Interrupted(step.solution) from None
    assert step is not None
    return step.solution


def _first_choices(model: Model, policy: Any) -> Choices:
    read = read_policy(model, policy)
    return policy_to_choices(model, read.argmax(axis=1) if read.ndim == 2 else read.astype(int))
