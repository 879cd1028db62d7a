"""`mdpkit solve`."""

import time
from dataclasses import replace

from .. import solvers
from ..checkpoints import solve_resumable
from ..cluster import open_model
from ..model import Model
from ..solvers import ConvergenceError, Interrupted, Method, Solution, Step
from ..solvers.tolerance import default_tolerance
from ..views.text.solutions import Answer, describe_model, draw_schedule, draw_step
from ..views.text.states import draw_rewards, fits
from .methods import CriterionOptions, MethodOptions
from .models import ModelOptions
from .options import given, refuse_with
from .outputs import OutputOptions
from .progress import BoundTracker, waiting
from .scale import ScaleOptions
from .terminal import Report


def solve(
    source: ModelOptions,
    how: MethodOptions,
    criterion: CriterionOptions,
    out: OutputOptions,
    scale: ScaleOptions,
) -> None:
    """Find an optimal policy and its values, with a proven error bound."""
    if criterion.horizon is not None:
        refuse_with("--horizon", given(average=criterion.average, tol=criterion.tol) | how.given())
    if criterion.average:
        refuse_with("--average", given(discount=source.discount, trace=out.trace) | how.given())
    method = how.build()
    scale.check(criterion, trace=out.trace)
    if scale.leads:
        out.check()

    began = time.perf_counter()
    model = source.load(open_model) if scale.mpi else source.load()
    loading = time.perf_counter() - began
    report = Report(xy=source.xy, full=out.full)
    if scale.leads and not out.json:
        unused = "discount" if criterion.average else None
        facts = describe_model(source.name, model, report.page, omit=unused)
        report.show(facts | scale.describe())

    try:
        answer = _answer(model, method, criterion, scale, report if out.trace else None)
    except (Interrupted, ConvergenceError) as unfinished:
        if unfinished.solution is not None:
            out.present(unfinished.solution, report, loading, solved=False)
        raise
    if answer is None:  # it is on rank 0
        return
    # Gymnasium scores an episode by its plain total, so the best within its limit is undiscounted.
    limit = source.time_limit()
    limited = None if limit is None else solvers.solve_horizon(model.replace(discount=1), limit)
    try:
        out.present(answer, report, loading, limited=limited)
    finally:  # even if the text cannot be printed
        out.write_files(answer, xy=source.xy)


def _answer(
    model: Model,
    method: Method | None,
    criterion: CriterionOptions,
    scale: ScaleOptions,
    trace: Report | None,
) -> Answer | None:
    tol = criterion.tol
    if scale.mpi:
        return scale.solve_on_ranks(model, method, criterion)
    if criterion.horizon is not None:
        with waiting("Solving"):
            plan = solvers.solve_horizon(model, criterion.horizon)
        if trace is not None:
            trace.show(*draw_schedule(plan, trace.page))
        return plan
    if trace is not None:
        return _traced(model, method, tol, trace)
    with waiting("Solving") as progress:
        if criterion.average:
            return solvers.solve_average(model, tol=tol)
        tracker = BoundTracker(tol or default_tolerance(model), progress)
        if scale.checkpoint is not None:
            path, every = scale.checkpoint, scale.checkpoint_every
            resumed: Solution = solve_resumable(
                model, path, method, tol=tol, every=every, on_step=tracker
            )
            return resumed
        return solvers.solve(model, method, tol=tol, on_step=tracker)


def _traced(model: Model, method: Method | None, tol: float | None, report: Report) -> Solution:
    def show(step: Step) -> None:
        report.show(draw_step(step, model, report.page))

    if fits(model, report.page):
        report.show(draw_rewards(model, report.page))
        if method is None:  # the automatic method would solve a small model in a single step
            solution = solvers.solve(model, solvers.PolicyIteration(), tol=tol, on_step=show)
            return replace(solution, reason="its rounds can be shown")
    return solvers.solve(model, method, tol=tol, on_step=show)
