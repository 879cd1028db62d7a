"""Solves that outlive a process."""

from .resuming import solve_resumable

__all__ = ["solve_resumable"]
