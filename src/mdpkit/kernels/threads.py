"""Run kernels on every core, safely from several threads at once and after a fork.

Numba's own `parallel=True` aborts in one of those two cases, whichever layer it uses.
"""

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise
from typing import TypeVar

R = TypeVar("R")

# Handing work to a thread costs about as much as this many transitions.
_WORK_PER_THREAD = 150_000


_rivals: ContextVar[int] = ContextVar("rivals", default=1)


def usable_cores() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


def thread_count() -> int:
    """`MDPKIT_THREADS` if it is set, or else this process's share of the cores that it may use."""
    asked, cores = _limits()
    return asked or max(1, cores // _rivals.get())


@contextmanager
def sharing_cores(processes: int) -> Iterator[None]:
    """For a while, use only one of so many equal shares of the cores."""
    token = _rivals.set(processes)
    try:
        yield
    finally:
        _rivals.reset(token)


@functools.cache
def _limits() -> tuple[int, int]:
    asked = os.environ.get("MDPKIT_THREADS", "")
    return int(asked) if asked.isdecimal() else 0, len(usable_cores())


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(_limits()), thread_name_prefix="mdpkit")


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
