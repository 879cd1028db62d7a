"""Models that outgrow memory or one machine."""

from .files import open_model
from .solving import Progress, solve_horizon_mpi, solve_mpi

__all__ = [
    "Progress",
    "open_model",
    "solve_horizon_mpi",
    "solve_mpi",
]
