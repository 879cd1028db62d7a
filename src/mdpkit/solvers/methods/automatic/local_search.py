"""A head start where states have hundreds of actions.

Such actions are mostly amounts, in order, and Q-values rise and fall smoothly over them. A local
search then finds the best one from a few probes. If it does not, full backups make up for it.
"""

from ....kernels.arrays import Choices, Floats, frozen
from ....kernels.sparse.local_search import search_near_choices
from ....kernels.threads import even_cuts, spread
from ...linear.evaluator import Evaluator
from ...method import Search
from ...operators.sparse import SparseOperator
from ...tuning import LOCAL_SEARCH_ROUNDS, LOCAL_SEARCH_SWEEPS, MANY_ACTIONS, PROBE_ROWS


def has_many_actions(operator: SparseOperator) -> bool:
    return operator.discount < 1 and len(operator.csr.rewards) >= MANY_ACTIONS * operator.size


def search_locally(
    search: Search, operator: SparseOperator, values: Floats, choices: Choices
) -> Floats:
    """Modified policy iteration with local improvements, until those find nothing more."""
    csr, choices = operator.csr, choices.copy()
    cuts = even_cuts(operator.size, PROBE_ROWS * operator.work * operator.size // len(csr.rewards))
    evaluator, evaluated = Evaluator(operator), False
    for round_ in range(LOCAL_SEARCH_ROUNDS):
        if sum(spread(search_near_choices, cuts, csr, frozen(values), choices)) or round_ == 0:
            follow, evaluated = operator.follower(choices), False
            for _ in range(LOCAL_SEARCH_SWEEPS):
                values, least, most = follow(values)
            values = search.centred(values, least, most)
        elif evaluated:
            break
        else:
            values, evaluated = evaluator.values(choices, values, search.allowed / 4), True
    return values
