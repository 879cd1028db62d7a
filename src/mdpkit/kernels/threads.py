"""Run kernels on every core, safely from several threads at once and after a fork.

Numba's own `parallel=True` aborts in one of those two cases, whichever layer it uses.
"""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from threading import Thread
from typing import TypeVar

R = TypeVar("R")

# Handing work to a thread costs about as much as this many transitions.
_WORK_PER_THREAD = 150_000


@functools.cache
def thread_count() -> int:
    """`MDPKIT_THREADS` if it is set, or else the cores that this process may use."""
    asked = os.environ.get("MDPKIT_THREADS", "")
    if asked.isdecimal() and int(asked) > 0:
        return int(asked)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count(), thread_name_prefix="mdpkit")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def parts_for(work: int) -> int:
    """How many threads a job of about this many transitions is worth."""
    return max(1, min(thread_count(), work // _WORK_PER_THREAD))


def even_cuts(count: int, work: int) -> list[int]:
    """Boundaries that split `count` items evenly among the threads that `work` is worth."""
    if work < 2 * _WORK_PER_THREAD:
        return [0, count]
    parts = parts_for(work)
    return [count * part // parts for part in range(parts + 1)]


def spread(job: Callable[..., R], cuts: Sequence[int], *args: object) -> list[R]:
    """Call `job(first, stop, *args)` for each pair of neighbouring cuts, all at once."""
    if len(cuts) == 2:
        return [job(cuts[0], cuts[1], *args)]
    others = [_pool().submit(job, first, stop, *args) for first, stop in pairwise(cuts[1:])]
    return [job(cuts[0], cuts[1], *args), *(other.result() for other in others)]


def interruptibly(job: Callable[[], R]) -> R:
    """Run a long call into a library so that Ctrl-C is heard at once, and abandons it."""
    future: Future[R] = Future()

    def run() -> None:
        try:
            future.set_result(job())
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future.result()
