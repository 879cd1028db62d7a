"""`mdpkit examples`."""

from ...examples import SUMMARIES
from ..terminal import Report


def examples() -> None:
    """List the built-in models. Each name can stand for MODEL."""
    Report().show(SUMMARIES)
