"""Models that outgrow memory or one machine, and solves that outlive a process."""

from .files import open_model, save_blocks
from .resuming import solve_resumable
from .solving import Progress, solve_horizon_mpi, solve_mpi

__all__ = [
    "Progress",
    "open_model",
    "save_blocks",
    "solve_horizon_mpi",
    "solve_mpi",
    "solve_resumable",
]
