"""Find the ranks that share a machine's memory and cores."""

from ..kernels.threads import usable_cores
from .team import Team


def count_neighbours(team: Team) -> tuple[int, int]:
    """How many ranks are on this one's machine, and how many of them may use one of its cores."""
    from mpi4py import MPI

    name, cores = MPI.Get_processor_name(), usable_cores()
    here = [theirs for place, theirs in team.compare((name, cores)) if place == name]
    return len(here), sum(not cores.isdisjoint(theirs) for theirs in here)
