"""Keep the ranks on one machine from starting more threads than it has cores."""

import os

from ..kernels.threads import thread_count
from .team import Team


def share_cores(team: Team) -> int:
    """Divide this machine's cores among its ranks from now on. Returns how many ranks it has."""
    from mpi4py import MPI

    if hasattr(os, "sched_getaffinity"):
        cores = os.sched_getaffinity(0)
    else:
        cores = set(range(os.cpu_count() or 1))
    places = team.compare((MPI.Get_processor_name(), cores))
    here = [rank for rank, (name, _) in enumerate(places) if name == places[team.rank][0]]
    rivals = sum(not cores.isdisjoint(places[rank][1]) for rank in here)
    os.environ.setdefault("MDPKIT_THREADS", str(max(1, len(cores) // rivals)))
    thread_count.cache_clear()
    return len(here)
