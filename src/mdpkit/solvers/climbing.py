"""A head start where states have hundreds of actions.

Such actions are mostly amounts, in order, and Q-values rise and fall smoothly over them. A local
search then finds the best one from a few probes. If it does not, full backups make up for it.
"""

import numpy as np

from ..kernels.arrays import Floats, frozen
from ..kernels.climbing import climb_rows
from ..kernels.threads import even_cuts, spread
from .method import Search
from .sparse import SparseOperator

_MANY_ACTIONS = 30
_MOST_ROUNDS, _SWEEPS_A_ROUND = 60, 12
# At most about this many full backups' worth of sweeps go into evaluating the last policy.
_FINAL_EFFORT = 3


def has_many_actions(operator: SparseOperator) -> bool:
    return operator.discount < 1 and len(operator.csr.rewards) >= _MANY_ACTIONS * operator.size


def climb(search: Search, operator: SparseOperator, values: Floats) -> Floats:
    """Modified policy iteration with local improvements, until those find nothing more."""
    csr, choices = operator.csr, search.given_choices
    choices = np.where(operator.terminal, -1, 0).astype(np.int32) if choices is None else choices.copy()
    if np.isinf(csr.rewards[operator.chosen_rows(choices)]).any():
        choices = operator.backup(values, with_values=False).choices
    cuts = even_cuts(operator.size, 10 * operator.work * operator.size // len(csr.rewards))
    for round_ in range(_MOST_ROUNDS):
        stable = not sum(spread(climb_rows, cuts, csr, frozen(values), choices)) and round_ > 0
        sweeps = _FINAL_EFFORT * len(csr.rewards) // operator.size if stable else _SWEEPS_A_ROUND
        follow = operator.follower(choices, sweeps)
        for _ in range(sweeps):
            values, least, most = follow(values)
            if most - least <= search.allowed / 4:
                break
        values = search.centred(values, least, most)
        if stable:
            break
    return values
