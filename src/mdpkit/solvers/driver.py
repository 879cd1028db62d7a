"""The one loop behind every solve: a method proposes, and the criterion checks."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..model import ModelError
from .criterion import Criterion, Record
from .errors import ConvergenceError, Interrupted
from .method import Trial
from .step import Step


def drive(first: Criterion[Any], began: float) -> Iterator[Step]:
    """Every step, the last of which keeps the promise. Or else raises `ConvergenceError`."""
    steps, model = _steps(first, began), first.problem.model
    while True:
        with model.watched():  # for each step, since the user's code runs between them
            step = next(steps, None)
        if step is None:
            return
        yield step


def _steps(first: Criterion[Any], began: float) -> Iterator[Step]:
    criterion, best, earlier = first, None, 0
    while True:
        trial = None
        for offered in criterion.method.run(criterion.search):
            trial = _sealed(offered, criterion.search.operator.size)
            proof, done, stalled = criterion.check(trial)
            progress = earlier + trial.iteration, time.perf_counter() - began
            step = Step(criterion, trial, Record(*criterion.choice(), *progress), proof)
            if proof is not None and (best is None or proof.bound <= best.error_bound):
                best = step
            yield step
            if done:
                return
            if stalled:
                break
        if trial is None:
            raise ModelError(f"The method {criterion.method.name!r} must yield at least one trial.")
        successor, earlier = criterion.successor(trial), step.iteration
        if successor is None:
            solution = (best or step).solution
            raise ConvergenceError(criterion.failure(solution), solution)
        criterion = successor


def finish(steps: Iterator[Step], on_step: Callable[[Step], object] | None = None) -> Any:
    """Take all the steps, and return the last one's result."""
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


def _sealed(trial: Trial, size: int) -> Trial:
    """The trial, with arrays that its method cannot go on changing."""
    values = _read_only(trial.values, np.float64, size)
    choices = None if trial.choices is None else _read_only(trial.choices, np.int32, size)
    if values is trial.values and choices is trial.choices:
        return trial
    return trial._replace(values=values, choices=choices)


def _read_only(array: NDArray[Any], dtype: type, size: int) -> NDArray[Any]:
    if array.shape != (size,):
        raise ModelError(f"A trial needs one entry for each of {size} states, not {array.shape}.")
    if array.base is not None or array.dtype != dtype:
        array = array.astype(dtype)
    array.setflags(write=False)
    return array
