"""Sum the changes that are still to come, once they are the same in every state."""

from collections.abc import Generator

from ...kernels.arrays import Floats
from ..method import Claim, Search, Trial
from ..operators import Backup


def extrapolate(
    search: Search, values: Floats, backup: Backup, iteration: int
) -> Generator[Trial, None, Floats]:
    """A step of its own, if it should finish the solve (MacQueen, 1966). `values` are those that
    `backup` gave. Returns the values to go on from."""
    span = search.span(backup.least, backup.most)
    if search.claim(span) is Claim.NOTHING or search.claim(backup.excess) is Claim.CHECK:
        return values
    centred = search.centred(values, backup.least, backup.most)
    delta = search.operator.magnitude(centred - values)
    yield Trial(centred, "extrapolation", iteration, delta, Claim.CHECK)
    return centred
