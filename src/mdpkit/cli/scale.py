"""`--mpi` and `--checkpoint`."""

import io
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from ..cluster import solve_horizon_mpi, solve_mpi
from ..cluster.team import together, world
from ..model import Model, ModelError
from ..solvers import Method
from ..solvers.results import Optimum
from ..views.text.page import Facts
from ..views.wording import inert
from .criteria import CriterionOptions
from .options import given, panel, refuse_with

# Set once this rank has joined the others in a solve, which then shares its errors itself.
_joined = threading.Event()


_option = panel("Large models")


@dataclass(frozen=True, kw_only=True)
class ScaleOptions:
    mpi: Annotated[bool, _option("--mpi", text="Share the states among mpiexec's ranks.")] = False
    checkpoint: Annotated[
        Path | None, _option(text="Save progress here, and resume from it.", metavar="PATH")
    ] = None
    checkpoint_every: Annotated[
        float | None, _option(text="The time between saves.", metavar="SECONDS")
    ] = None

    @property
    def leads(self) -> bool:
        """Whether this process is the one that prints and writes files."""
        return not self.mpi or world().rank == 0

    def check(self, criterion: CriterionOptions, *, trace: bool) -> None:
        if self.mpi:
            refuse_with("--mpi", given(average=criterion.average, trace=trace))
            refuse_with("--mpi", given(rtol=criterion.rtol, reach=criterion.reach))
        if self.checkpoint is not None:
            refuse_with("--checkpoint", given(trace=trace))
            if self.mpi:
                refuse_with("--mpi with --checkpoint", given(horizon=criterion.horizon))
        else:
            refuse_with(
                "a solve with no --checkpoint", given(checkpoint_every=self.checkpoint_every)
            )

    def describe(self) -> Facts:
        if self.checkpoint is None:
            return {}
        use = "to resume from" if self.checkpoint.exists() else "new"
        return {"Checkpoint": f"{inert(self.checkpoint)}, {use}"}

    def solve_on_ranks(
        self, model: Model, method: Method | None, criterion: CriterionOptions
    ) -> Optimum | None:
        _joined.set()
        if criterion.horizon is not None:
            return solve_horizon_mpi(model, criterion.horizon)
        return solve_mpi(
            model,
            method,
            tol=criterion.tol,
            checkpoint=self.checkpoint,
            every=self.checkpoint_every,
        )


@contextmanager
def as_one_rank() -> Iterator[None]:
    """Only rank 0 prints, and a rank that stops before the solve tells the others why."""
    complaint = io.StringIO()
    with ExitStack() as stack:
        if world().rank > 0:
            stack.enter_context(redirect_stdout(stack.enter_context(open(os.devnull, "w"))))
            stack.enter_context(redirect_stderr(complaint))
        try:
            yield
        except BaseException as error:
            if not _joined.is_set():
                said = complaint.getvalue().removeprefix("mdpkit: ").strip() or repr(error)
                with suppress(ModelError), together(None):
                    raise ModelError(f"Rank {world().rank} stopped.\n{said}") from None
            raise
