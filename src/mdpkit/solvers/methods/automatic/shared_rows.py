"""In savings and stock models, many pairs share one row of probabilities. Multiply each once.

Rows are told apart by a few of their entries. If that misleads, the proof's own backup shows it.
"""

from collections.abc import Callable, Generator, Iterator
from itertools import islice

import numpy as np

from ....kernels.arrays import Choices, Floats, Indices, Ints, frozen
from ....kernels.rounding import NOISE
from ....kernels.sparse import shared
from ....kernels.threads import even_cuts, spread
from ...method import Claim, Search, Trial
from ...operators import NO_CHOICES, Backup, Operator
from ...operators.base import Follower
from ...operators.sparse import SparseOperator, sparse_form
from ...tuning import SHARED_ACTIONS, SHARED_KINDS_A_STATE, SHARED_OUTCOMES, SHARED_ROUND_LIMIT


def may_share_rows(operator: Operator) -> bool:
    pairs = len(operator.rewards)
    is_large = pairs >= SHARED_ACTIONS * operator.size and operator.work >= SHARED_OUTCOMES * pairs
    return is_large and operator.discount < 1


def solve_by_shared_rows(
    tools: Callable[[Search], Iterator[Trial]], search: Search, start: Floats | None
) -> Generator[Trial, None, Floats | None]:
    whole = sparse_form(search.operator)
    csr, pairs = whole.csr, len(whole.rewards)
    digests, kinds = np.empty(pairs, np.uint64), np.empty(pairs, np.uint32)
    examples = np.empty(min(SHARED_KINDS_A_STATE * whole.size, pairs // 4), np.int64)
    bits = csr.probabilities.view(np.uint64)
    spread(shared.digest_rows, even_cuts(pairs, 6 * pairs), csr, bits, digests)
    if (count := shared.number_kinds(digests, kinds, examples)) < 0:
        return start
    del digests
    operator = _SharedRows(whole, frozen(kinds), examples[:count])
    trials = tools(Search(operator, start, search.given_choices, search.allowed))
    for trial in islice(trials, SHARED_ROUND_LIMIT):
        yield trial
        if trial.claim is Claim.CHECK:
            break
    return trial.values


class _SharedRows(Operator):
    """Its backups prove nothing."""

    def __init__(self, whole: SparseOperator, kinds: Indices, examples: Ints) -> None:
        self._whole, self._kinds, self.terms = whole, kinds, whole.work // len(kinds)
        self._examples = whole.select(examples, np.array([0, len(examples)]))
        self.discount, self.state_starts = whole.discount, whole.state_starts
        self.rewards, self.terminal_values = whole.rewards, whole.terminal_values

    def expectation(self, values: Floats) -> Floats:
        return self._examples.expectation(values)[self._kinds]

    def backup(
        self,
        values: Floats,
        window: float = 0.0,
        incumbent: Choices = NO_CHOICES,
        *,
        with_values: bool = True,
    ) -> Backup:
        out, noise = np.empty(self.size), NOISE * self.magnitude(values)
        choices = incumbent.copy() if len(incumbent) else np.full(self.size, -1, np.int32)
        inputs = self._whole.csr, self._kinds, self.discount * self._examples.expectation(values)
        cuts = (
            self._whole.cuts if len(even_cuts(self.size, len(self._kinds))) > 2 else [0, self.size]
        )
        changed = spread(shared.choose_by_kinds, cuts, *inputs, window + noise, out, choices)
        least, most = self.extremes(out - values)
        excess = max(max(most, -least) - noise, 0.0)
        return Backup(out, choices, most, least, least, most, excess, np.inf, sum(changed))

    def myopic(self) -> tuple[Floats, Choices]:
        return self._whole.myopic()

    def follower(self, choices: Choices) -> Follower:
        return self._whole.follower(choices)

    def chain(self, choices: Choices) -> Operator:
        return self._whole.chain(choices)
