"""How probability moves along a policy's chain. Nothing here carries a proven bound."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from ...kernels.arrays import Floats, Mask, frozen, index_type
from ...kernels.sparse.rows import Csr
from ...model import Model
from ...model.policy import Policy
from ..linear.aggregation import accelerated, has_settled
from ..linear.distributions import Classes
from ..linear.matrix_free import solve_by_products
from ..tuning import (
    CHAIN_TRANSITIONS,
    DISTRIBUTION_CHANGE,
    DISTRIBUTION_DISAGREEMENT,
    MATRIX_FREE_PRODUCTS,
    SMALL_STATES,
    WIDE_CHAIN_PROGRESS,
    WIDE_CHAIN_REVIEW,
    WIDE_CHAIN_TRANSITIONS,
    WIDE_CHAIN_WIDTH,
)
from .base import Operator
from .registry import operator_for
from .sparse import SparseOperator, sparse_form

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Endings:
    """An outcome that says `done` ends the episode in a state that may otherwise act. A model with
    such outcomes gets a terminal copy of each state, so that a chain can tell where it ended."""

    def __init__(self, model: Model) -> None:
        self._model, self._count = model, len(model.states)
        self._has_copies = operator_for(model).size > self._count
        self.terminal = np.append(model.terminal, np.ones(self._count * self._has_copies, bool))
        self.size = len(self.terminal)

    @cached_property
    def operator(self) -> Operator:
        model = self._model
        if not self._has_copies:
            return operator_for(model)
        rows, count = model.rows, self._count
        moved = False if rows.done is None else rows.done & ~model.terminal[rows.targets]
        targets = rows.targets.astype(index_type(self.size))
        targets[moved] += count
        copied = replace(
            rows,
            state_starts=frozen(np.pad(rows.state_starts, (0, count), "edge")),
            terminal_values=frozen(np.pad(rows.terminal_values, (0, count))),
            targets=frozen(targets),
            done=None,
        )
        return SparseOperator.of(copied, model.discount, model.sign)

    def by_state(self, amounts: Floats) -> Floats:
        return amounts.reshape(-1, self._count).sum(axis=0)  # type: ignore[no-any-return]

    def widened(self, shares: Floats) -> Floats:
        return np.pad(shares, (0, self.size - self._count))


def stepped(chain: Operator, shares: Floats) -> Floats:
    """The distribution one step later."""
    return chain.inflow(shares[~chain.terminal]) + shares * chain.terminal


def chain_of(operator: Operator, policy: Policy) -> Operator:
    """`operator` has the pairs of the policy's model, and may have more terminal states."""
    if policy.is_random:
        return operator.mixed(policy.model.pairs.from_table(policy.probabilities))
    added = np.full(operator.size - len(policy.choices), -1, np.int32)
    return operator.chain(np.append(policy.choices, added))


class Flow:
    """A policy's `chain` in `operator`. `start` gives the first distribution."""

    def __init__(self, operator: Operator, policy: Policy, start: Callable[[], Floats]) -> None:
        self._operator, self.policy, self._start = operator, policy, start
        chain = chain_of(operator, policy)
        self._has_rows = chain.csr is not None or (
            chain.can_tabulate and chain.transition_count <= CHAIN_TRANSITIONS
        )
        self.chain = chain
        many = max(WIDE_CHAIN_TRANSITIONS, WIDE_CHAIN_WIDTH * chain.size)
        self._is_wide = chain.csr is None and chain.transition_count > many

    def matrix(self) -> "csr_array":
        from scipy.sparse import diags_array

        staying = diags_array(self.chain.terminal.astype(float))
        matrix: csr_array = (_square(self._rows) + staying).tocsr()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix

    def after(self, steps: int) -> Floats:
        shares, size = self._start(), self.chain.size
        if size <= 10 * SMALL_STATES and steps * self.chain.work > size**3 + 10**6:
            return _by_squaring(self.matrix().toarray(), shares, steps)
        for _ in range(steps):
            before, shares = shares, stepped(self.chain, shares)
            if np.array_equal(before, shares):
                break
        return shares

    def long_run(self) -> Floats:
        if self._by_products is not None:
            return self._by_products.copy()
        classes = self._classes
        if classes.count == 1:
            return classes.shares()
        arrivals = self._arrivals(classes.visits(classes.transient), 1.0) * classes.recurrent
        by_class = np.bincount(classes.components, arrivals) / arrivals.sum()
        return classes.shares() * by_class[classes.components]  # type: ignore[no-any-return]

    def visits(self, discount: float) -> Floats:
        terminal = self.chain.terminal
        visits = self._discounted_visits(discount) if self._is_wide and discount < 1 else None
        if visits is None and not self._has_rows:
            visits = self._visits_by_products(discount)
        if visits is not None:
            return np.where(terminal, self._arrivals(visits, discount), visits)
        classes = self._classes
        passing = classes.transient if discount == 1 else classes.reached & ~terminal
        visits = classes.visits(passing, discount)
        visits[terminal] = self._arrivals(visits, discount)[terminal]
        visits[classes.reached & ~passing & ~terminal] = np.inf
        return visits

    def only_class(self) -> Mask | None:
        """The closed class, if just one is known to be reachable."""
        return self._classes.recurrent if self._uses_rows and self._classes.count == 1 else None

    def within(self, variant: Operator, states: Mask | None = None) -> Operator:
        """A variant of the chain without the other states. By default, those never reached."""
        if not self._uses_rows:
            return variant
        kept = (self._classes.reached if states is None else states)[~variant.terminal]
        return variant if kept.all() else variant.keeping(kept)

    def _arrivals(self, visits: Floats, discount: float) -> Floats:
        return self._start() + discount * self.chain.inflow(visits[~self.chain.terminal])

    @cached_property
    def _classes(self) -> Classes:
        return Classes(self._rows, self._start())

    @cached_property
    def _rows(self) -> Csr:
        """Of just the actions that the policy takes."""
        if self.chain.csr is not None:
            return self.chain.csr
        if not self.chain.can_tabulate:
            return self._like_chain(_by_columns(self.chain))
        if not self.policy.is_random:
            return sparse_form(self.chain).csr
        from scipy.sparse import csr_array

        model, left = self.policy.model, self.policy.probabilities.copy()
        total, states = csr_array((len(left),) * 2), np.arange(len(left))
        while left.any():
            actions = np.where(left.any(axis=1), left.argmax(axis=1), self.policy.actions)
            chosen = self._operator.chain(model.pairs.to_choices(actions))
            total = total + _square(sparse_form(chosen).csr).multiply(left[states, actions, None])
            left[states, actions] = 0.0
        return self._like_chain(total)

    def _like_chain(self, square: "csr_array") -> Csr:
        chain = self.chain
        rows = square.tocsr()[np.flatnonzero(~chain.terminal)]
        starts, targets = rows.indptr.astype(index_type(rows.nnz)), rows.indices.astype(np.uint32)
        arrays = (chain.state_starts, starts, targets, rows.data, chain.rewards)
        return Csr._make((*map(frozen, arrays), chain.terminal_values, chain.discount))

    @property
    def _uses_rows(self) -> bool:
        return self._has_rows and self._by_products is None

    @cached_property
    def _by_products(self) -> Floats | None:
        """The long-run shares. Where rows would do too, a second start must lead to the same."""
        if not self._has_rows:
            return self._settled(self._start())
        saves_work = self._is_wide and self.chain.transition_count > 2 * self.chain.work
        if not saves_work or self.chain.can_end:
            return None
        shares = self._settled(self._start())
        if shares is None:
            return None
        uneven = np.random.default_rng(0).random(self.chain.size) ** 50
        other = self._settled(uneven / uneven.sum())
        agree = other is not None and np.abs(shares - other).sum() <= DISTRIBUTION_DISAGREEMENT
        return shares if agree else None

    def _settled(self, start: Floats) -> Floats | None:
        """Staying put in half of every third step removes any period, and changes no share."""
        step = partial(stepped, self.chain)
        return self._fixed_point(lambda x: step(step((x + step(x)) / 2)), start)

    def _fixed_point(self, step: Callable[[Floats], Floats], start: Floats) -> Floats | None:
        """Of a `step` of three products. Where rows would do too, it gives up if it is slow."""
        reviewed, steps = np.inf, islice(accelerated(step, start, False), MATRIX_FREE_PRODUCTS // 3)
        for count, (before, after) in enumerate(steps):
            if has_settled(before, after):
                return after.clip(0) / after.clip(0).sum()  # type: ignore[no-any-return]
            if self._has_rows and count % WIDE_CHAIN_REVIEW == 0:
                last, reviewed = reviewed, np.abs(after - before).sum()
                if not reviewed < WIDE_CHAIN_PROGRESS * last:
                    break
        return None

    def _discounted_visits(self, discount: float) -> Floats | None:
        """They are in proportion to the shares of a chain that starts again at that rate."""
        start = self._start()

        def step(shares: Floats) -> Floats:
            return (1 - discount) * start + discount * stepped(self.chain, shares)

        shares = self._fixed_point(lambda x: step(step(step(x))), start)
        return None if shares is None else shares / (1 - discount)

    def _visits_by_products(self, discount: float) -> Floats | None:
        """None if they do not settle, as where some are infinite."""
        acting, start = ~self.chain.terminal, self._start() * ~self.chain.terminal
        if discount == 1 and not self.chain.can_end:
            return None

        def onward(visits: Floats) -> Floats:
            return discount * self.chain.inflow(visits[acting])[acting]

        visits, _ = solve_by_products(onward, acting, True, start, DISTRIBUTION_CHANGE)
        left = np.abs(start[acting] + onward(visits) - visits[acting]).sum()
        return visits.clip(0) if left <= DISTRIBUTION_CHANGE**0.75 else None


def _square(rows: Csr) -> "csr_array":
    """States by states, with empty rows for terminal ones."""
    from scipy.sparse import csr_array

    size = len(rows.state_starts) - 1
    kind = np.int32 if max(size, len(rows.targets)) < 2**31 else np.int64
    starts, targets = rows.row_starts[rows.state_starts].astype(kind), rows.targets.astype(kind)
    return csr_array((rows.probabilities.copy(), targets, starts), (size, size))


def _by_columns(chain: Operator) -> "csr_array":
    from scipy.sparse import csr_array, vstack

    columns = []
    for state in range(chain.size):
        column = np.zeros((1, chain.size))
        column[0, ~chain.terminal] = chain.expectation(np.eye(1, chain.size, state)[0])
        columns.append(csr_array(column))
    return csr_array(vstack(columns).T)


def _by_squaring(power: Floats, shares: Floats, steps: int) -> Floats:
    while steps:
        steps, odd = divmod(steps, 2)
        shares = shares @ power if odd else shares
        power = power @ power
        power /= power.sum(axis=1, keepdims=True)  # or the rounding would double each time
    return shares
