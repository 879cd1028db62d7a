"""At discount 1, find the states that cannot end for certain, whichever ranks their paths cross."""

import numpy as np

from ..kernels.arrays import Mask
from .operator import ShardOperator


def surely_ending(operator: ShardOperator) -> tuple[Mask, Mask]:
    """This rank's states from which some policy ends for certain, and their safe rows."""
    halo, team, shard = operator.halo, operator.halo.team, operator.with_ghosts()
    safe, candidates = np.isfinite(shard.csr.rewards), np.ones(halo.size, bool)
    ghosts = np.arange(halo.size) >= halo.own
    while True:
        # Trust the ghosts that are not known to be dead ends, and drop the rows that risk others.
        _, safe = shard.graph.surely_reaching(shard.terminal | ghosts & candidates, safe)
        reaching, growing = shard.terminal, True
        while growing:  # each turn spreads the ends across one more border
            found = shard.graph.steps_to(reaching, safe)[: halo.own] >= 0
            before, reaching = reaching, halo.around(~found) == 0
            growing = team.any(bool((reaching != before)[ghosts].any()))
            team.heed_signals()
        if not team.any(bool((reaching != candidates).any())):
            return candidates[: halo.own], safe
        candidates = reaching
        safe &= np.repeat(candidates, np.diff(shard.csr.state_starts))
