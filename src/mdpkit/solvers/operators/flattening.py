"""When an operator is better off as sparse rows."""

from .base import Operator

ROWS_OVER_WORK = 8  # rows may have so many times the transitions that a backup reads,
MOST_TRANSITIONS = 2**27  # and so many in all


def rows_if_cheap(operator: Operator) -> Operator:
    """Its sparse rows, which have the best linear solvers, unless those are far larger than it."""
    if operator.csr is not None or not operator.can_tabulate:
        return operator
    is_cheap = operator.transition_count <= min(ROWS_OVER_WORK * operator.work, MOST_TRANSITIONS)
    return operator.tabulated() if is_cheap else operator
