"""Hear a request to stop, from a user's Ctrl-C or a scheduler's SIGTERM."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType


@contextmanager
def handling_signals(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    """Send both signals to `handler` for a while. Python allows that in the main thread only."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                # None stands for a handler that was set outside Python, and cannot be put back.
                previous = signal.signal(number, handler) or signal.SIG_DFL
                stack.callback(signal.signal, number, previous)
        yield
