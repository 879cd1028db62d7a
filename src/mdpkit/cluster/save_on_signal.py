"""Save the last finished step as soon as a signal comes, while the current step runs on.

Open MPI kills its ranks within a second of passing a signal on, and Python runs a handler only
once the main thread is out of its kernel. So another thread listens, with its own communicator.
"""

import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from ..kernels.arrays import Floats
from ..model import ModelError
from .problem import SharedProblem
from .team import Team

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

_OVER = 0  # no signal has this number


class SaveOnSignal:
    """Each rank sets `latest` after a step, to that step's inner values."""

    def __init__(self, team: Team, problem: SharedProblem, save: Callable[[Floats], None]) -> None:
        from mpi4py import MPI

        self.latest: Floats | None = None
        self._problem, self._save = problem, save
        in_main_thread = threading.current_thread() is threading.main_thread()
        if not team.any(not in_main_thread or MPI.Query_thread() < MPI.THREAD_MULTIPLE):
            with team.talking() as comm:
                team.at_exit.enter_context(self._listening(comm.Dup()))

    @contextmanager
    def _listening(self, comm: "Intracomm") -> Iterator[None]:
        with ExitStack() as stack:
            stack.callback(comm.Free)
            receiver, sender = map(stack.enter_context, socket.socketpair())
            sender.setblocking(False)
            stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(sender.fileno()))
            listener = threading.Thread(target=self._listen, args=(receiver, Team(comm)))
            listener.start()
            stack.callback(listener.join)
            stack.callback(sender.send, bytes([_OVER]))
            yield

    def _listen(self, receiver: socket.socket, listeners: Team) -> None:
        """The listeners meet exactly once: when each has had a signal, or its solve is over."""
        while (number := receiver.recv(1)[0]) not in (_OVER, signal.SIGINT, signal.SIGTERM):
            pass
        if listeners.any(number == _OVER) or listeners.any(self.latest is None):
            return
        assert self.latest is not None
        # The ranks may be a step apart, which does no harm in a place to start from.
        values = listeners.gather(self._problem.own_values(self.latest), self._problem.cuts)
        with suppress(ModelError):  # the main thread saves too, and will report it
            self._save(values)
