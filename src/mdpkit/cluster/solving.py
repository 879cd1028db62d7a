"""The calls that solve a model on MPI ranks. Every rank makes the same call."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..formats.files import PathLike
from ..kernels.arrays import Choices, Floats
from ..model import Model, ModelError
from ..model.base import ensure_model
from ..model.inputs import positive, whole
from ..solvers import HorizonSolution, Method, Solution, Step
from ..solvers.criteria.horizon import Schedule, induct, read_final_values
from ..solvers.methods.automatic.method import Automatic
from ..solvers.operators.base import Backup
from ..solvers.problem import Problem
from ..solvers.referee import Referee
from ..solvers.solving import finish
from .fingerprint import digest
from .operator import ShardOperator
from .problem import ShardProblem
from .resuming import Checkpoint
from .team import together

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


class Progress(NamedTuple):
    """What a rank knows of a step without asking the others."""

    phase: str
    iteration: int
    delta: float
    exchanges: int  # how often this rank has fetched the others' values so far
    bytes_received: int


def solve_mpi(
    model: Model | Callable[[], Model],
    method: Method | None = None,
    *,
    tol: float | None = None,
    comm: "Intracomm | None" = None,
    checkpoint: PathLike | None = None,
    every: float | None = None,
    on_step: Callable[[Progress], object] | None = None,
) -> Solution | None:
    """`solve`, with the states shared among the ranks of `comm`, by default all of them.

    Returns the solution on rank 0, and None on the others. An error on one rank is raised on all.

    Args:
        model: A `BlockModel` or the result of `open_model`, of which each rank makes only its
            own rows, or any other model. A function that returns one is called on every rank,
            so that its errors too are raised on all.
        checkpoint, every: As for `solve_resumable`. Only rank 0 reads and writes the file.
        on_step: Called on this rank after every step.
    """
    began = time.perf_counter()
    with together(comm) as team:
        method = _usable(method)
        tol = None if tol is None else positive("tol", tol)
        team.insist_on_the_same(
            f"{method}, tol={tol} and {'no' if checkpoint is None else 'a'} checkpoint"
        )
        file = None if checkpoint is None or team.rank else Checkpoint(checkpoint, every)
        digests: list[int] = []
        problem = ShardProblem(
            team,
            _obtain(model),
            None if checkpoint is None else lambda *block: digests.append(digest(*block)),
        )
        problem.prepare_for_no_end()
        values = None if checkpoint is None else _resume(problem, file, sum(digests))
        if values is None and problem.model.discount == 1 and not method.has_own_stop:
            values = problem.low_values()

        def save(values: Floats) -> None:
            if file is not None:
                file.save(values)

        def watch(step: Step) -> None:
            halo = problem.operator.halo
            traffic = halo.exchanges, halo.exchanges * halo.bytes_per_exchange
            try:
                if on_step is not None:
                    on_step(Progress(step.phase, step.iteration, step.delta, *traffic))
            except KeyboardInterrupt:  # the ranks must stop together
                team.signalled = True
            due = team.any(file is not None and file.due)
            if checkpoint is not None and (due or team.stopping):
                save(step.values)
            team.heed_signals()

        solution = finish(Referee(problem, method, tol, values, None, began).steps(), watch)
        save(solution.values)
        reason = f"{solution.reason} ({team.size} MPI rank{'s' * (team.size > 1)})"
        return None if team.rank else replace(solution, reason=reason)


def solve_horizon_mpi(
    model: Model | Callable[[], Model],
    steps: int,
    *,
    final_values: Any = None,
    comm: "Intracomm | None" = None,
) -> HorizonSolution | None:
    """`solve_horizon`, in the manner of `solve_mpi`."""
    with together(comm) as team:
        team.insist_on_the_same(f"{whole('steps', steps)} steps")
        problem = ShardProblem(team, _obtain(model))
        final = read_final_values(problem.model, final_values)
        problem.operator = _PolicyOperator(problem)
        solution = induct(problem, steps, None if final is None else final[problem.own])
        schedule = _JoinedSchedule(team.collect(solution._schedule))
        finished = Problem(problem.model, problem.operator)
        solution = replace(solution, final_values=final, _problem=finished, _schedule=schedule)
        return None if team.rank else solution


class _PolicyOperator(ShardOperator):
    """Chooses actions and not rows, so that rank 0 can read a schedule without the others' rows."""

    def __init__(self, problem: ShardProblem) -> None:
        super().__init__(problem.operator.local, problem.operator.halo)
        self._problem = problem

    def backup(self, *args: Any, **kwargs: Any) -> Backup:
        backup = super().backup(*args, **kwargs)
        self._team.heed_signals()
        return backup._replace(choices=self._problem.own_policy(backup.choices))


class _JoinedSchedule(Schedule):
    def __init__(self, parts: list[Schedule]) -> None:
        self._parts = parts

    def at(self, left: int) -> Choices:
        return np.concatenate([part.at(left) for part in self._parts])


def _obtain(given: Model | Callable[[], Model]) -> Model:
    return ensure_model(given() if callable(given) else given)


def _usable(method: Method | None) -> Method:
    method = Automatic() if method is None else method
    if not isinstance(method, Method) or method.needs_rows:
        raise ModelError(
            f"{method!r} cannot run under MPI, where no rank has the whole model. Use value "
            "iteration or modified policy iteration."
        )
    return method


def _resume(problem: ShardProblem, file: Checkpoint | None, own_digest: int) -> Floats | None:
    team = problem.team
    digests = team.collect(own_digest)
    saved = None if file is None else file.resume(problem.model, digests)
    if not team.any(saved is not None):
        return None
    return problem.inner_values(team.scatter(saved, problem.cuts))
