"""Models that outgrow memory or one machine, and solves that outlive a process."""

from .files import open_model
from .resuming import solve_resumable
from .solving import Progress, solve_horizon_mpi, solve_mpi

__all__ = [
    "Progress",
    "open_model",
    "solve_horizon_mpi",
    "solve_mpi",
    "solve_resumable",
]
