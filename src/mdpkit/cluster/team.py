"""The ranks of one solve, and the rule that keeps them from hanging.

Every communication begins with the same small meeting. A rank that fails goes straight to the
next meeting and says so there, so that the others learn of it wherever they are.
"""

import logging
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..checkpoints.signals import handling_signals
from ..kernels.arrays import Floats
from ..kernels.rounding import NO_STATES
from ..model import ModelError
from ..solvers import ConvergenceError

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

T = TypeVar("T")

# What a rank brings to a meeting: two flags, and at most a backup's summary.
_FAILED, _SIGNALLED, _NUMBERS = range(3)
_WIDTH = _NUMBERS + len(NO_STATES)
# These reach the other ranks as what they are. Any other error becomes a RuntimeError there.
_SHARED_ERRORS = (ModelError, ConvergenceError, KeyboardInterrupt, MemoryError, OSError)


class _FailedElsewhereError(Exception):
    """Another rank has failed."""


class Team:
    """Every rank must call the same methods in the same order, unless it raises an error."""

    def __init__(self, comm: "Intracomm") -> None:
        self.rank, self.size = comm.rank, comm.size
        self.signalled = False  # Ctrl-C or SIGTERM has reached this rank
        self.stopping = False  # as of the last meeting, it has reached some rank
        self.at_exit = ExitStack()  # to be closed only where all the ranks close it
        self._comm = comm

    def share(self, *numbers: float) -> Floats:
        """Each rank's numbers, as one row a rank."""
        table = self._meet(False, numbers)
        if table[:, _FAILED].any():
            raise _FailedElsewhereError
        self.stopping = bool(table[:, _SIGNALLED].any())
        return table[:, _NUMBERS : _NUMBERS + len(numbers)]

    def any(self, truth: bool) -> bool:
        return bool(self.share(truth).any())

    def heed_signals(self) -> None:
        """Raise `KeyboardInterrupt` on all ranks or on none."""
        if self.stopping:
            raise KeyboardInterrupt

    def compare(self, item: T) -> list[T]:
        """Each rank's item, which should be small."""
        with self.talking() as comm:
            return comm.allgather(item)

    def insist_on_the_same(self, task: str) -> None:
        """Ranks that took different paths would wait for each other for ever."""
        for rank, theirs in enumerate(tasks := self.compare(task)):
            if theirs != tasks[0]:
                raise ModelError(
                    f"Rank 0 was given {tasks[0]}, but rank {rank} {theirs}. "
                    "Make the same call on every rank."
                )

    def collect(self, item: T) -> list[T]:
        """Each rank's item on rank 0, and none on the others."""
        from mpi4py.util import pkl5  # MPI itself counts at most 2 GiB of a pickle's bytes

        with self.talking() as comm:
            return pkl5.Intracomm(comm).gather(item) or []

    def gather(self, part: NDArray[Any], cuts: Sequence[int]) -> NDArray[Any]:
        """The whole array on rank 0, and an empty one on the others."""
        part = np.ascontiguousarray(part)
        whole = np.empty(cuts[-1] if self.rank == 0 else 0, part.dtype)
        with self.talking() as comm:
            comm.Gatherv(part, (whole, np.diff(cuts).tolist()) if self.rank == 0 else None)
        return whole

    def scatter(self, whole: Floats | None, cuts: Sequence[int]) -> Floats:
        """This rank's part of an array that only rank 0 has."""
        part = np.empty(cuts[self.rank + 1] - cuts[self.rank])
        with self.talking() as comm:
            comm.Scatterv(None if whole is None else (whole, np.diff(cuts).tolist()), part)
        return part

    @contextmanager
    def talking(self) -> Iterator["Intracomm"]:
        """The communicator, once all ranks are known to be here. Do nothing else with it open."""
        self.share()
        try:
            yield self._comm
        except BaseException:  # the others are inside an MPI call, where no meeting can reach them
            traceback.print_exc(file=sys.__stderr__)
            self._comm.Abort(1)

    def _meet(self, failed: bool, numbers: Sequence[float] = ()) -> Floats:
        own, table = np.zeros(_WIDTH), np.empty((self.size, _WIDTH))
        own[: _NUMBERS + len(numbers)] = failed, self.signalled, *numbers
        self._comm.Allgather(own, table)
        return table

    def agree_on_error(self, error: BaseException) -> BaseException:
        """The error of the lowest rank that has one: itself there, and its likeness elsewhere."""
        report = None
        if not isinstance(error, _FailedElsewhereError):
            self._meet(True)
            kind = next((kind for kind in _SHARED_ERRORS if isinstance(error, kind)), None)
            other = f"Rank {self.rank} failed with {type(error).__name__}: {error}"
            report = (RuntimeError, other) if kind is None else (kind, str(error))
        reports = self._comm.allgather(report)
        rank = next(rank for rank, each in enumerate(reports) if each)
        return error if rank == self.rank else reports[rank][0](reports[rank][1])


def world() -> "Intracomm":
    """All the ranks that were launched together."""
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:  # the latter if it finds no MPI library
        raise ModelError(
            'MPI needs mpi4py and an MPI library. Install them with: pip install ".[mpi]" mpich'
        ) from error
    return MPI.COMM_WORLD


@contextmanager
def together(comm: "Intracomm | None") -> Iterator[Team]:
    """A team whose ranks all leave this block in the same way, and in which only rank 0 logs."""
    private = (world() if comm is None else comm).Dup()
    team, log = Team(private), logging.getLogger("mdpkit")
    was_quiet, log.disabled = log.disabled, log.disabled or team.rank > 0
    with handling_signals(lambda *_: setattr(team, "signalled", True)):
        try:
            yield team
            team.share()
        except BaseException as error:
            agreed = team.agree_on_error(error)
            if agreed is error:
                raise
            raise agreed from None
        finally:
            team.at_exit.close()
            log.disabled = was_quiet
            private.Free()
