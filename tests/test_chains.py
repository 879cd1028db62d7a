"""A policy's chain, against exact fractions and dense matrix powers."""

from fractions import Fraction

import exact
import numpy as np
import pytest
from factored_models import RandomModel
from hypothesis import given, settings
from hypothesis import strategies as st
from random_models import random_world, sparse_model
from scipy import sparse

import mdpkit as mk
from mdpkit.solvers.linear import distributions
from mdpkit.solvers.operators import Operator, OperatorModel, factored, flow, operator_for

SEEDS = st.integers(0, 10**6)


def tangled(seed):
    """Cycles, several closed classes, terminals and tiny probabilities, under a random policy."""
    rng = np.random.default_rng(seed)
    size, tiny = int(rng.integers(1, 9)), rng.choice([1, 1e-9, 1e-30])

    def outcomes(state):
        weights = rng.choice([1, 2, tiny], rng.choice([1, 1, 1, 2, 3]))
        targets = np.where(rng.random(len(weights)) < 0.6, state ^ 1, rng.integers(size, size=1))
        targets[1:] = rng.integers(size, size=len(weights) - 1)
        paid = float(rng.integers(-3, 4))
        shares = (weights / weights.sum()).tolist()
        return [(p, int(to) % size, paid) for p, to in zip(shares, targets, strict=True)]

    table = [
        [outcomes(s), outcomes(s)] if s == 0 or rng.random() < 0.9 else [] for s in range(size)
    ]
    start = rng.multinomial(4, np.ones(size) / size) / 4
    model = mk.MDP.from_table(table, discount=0.75).replace(start=dict(enumerate(start)))
    first = rng.choice([0, 1, 0.25] if seed % 2 else [0, 1.0], size)
    shares = np.column_stack([first, 1 - first])
    matrix, paid = np.eye(size, dtype=int).astype(object), np.zeros(size, object)
    for state, actions in enumerate(exact.rows_of(table)):
        if not model.terminal[state]:
            weights = np.array([*map(Fraction, shares[state])])
            matrix[state] = weights @ np.array([row for row, _ in actions])
            paid[state] = weights @ np.array([reward for _, reward in actions])
    return model, shares, matrix, paid, np.array([*map(Fraction, start)]), tiny


def exact_long_run(matrix, start):
    size = len(start)
    shares = []
    for state in range(size):
        here = [int(other == state) for other in range(size)]
        shares.append(
            start @ exact.policy_gains([[x] for x in zip(matrix, here, strict=True)], [0] * size)
        )
    return np.array(shares)


def exact_visits(matrix, start, terminal, discount, recurrent):
    onward = np.where((terminal | recurrent)[:, None], 0, matrix) * discount
    visits = exact.solve_linear((np.eye(len(start), dtype=int) - onward).T.tolist(), start)
    return np.where(recurrent & ~terminal, np.inf, np.array(visits, float))


@settings(max_examples=120)
@given(SEEDS)
def test_distributions_keep_their_digits(seed):
    model, policy, matrix, _, start, _ = tangled(seed)
    chain, shares = mk.chain(model, policy), exact_long_run(matrix, start)
    close = {"rtol": 1e-12, "atol": 0}
    np.testing.assert_allclose(chain.matrix.toarray(), matrix.astype(float), **close)
    np.testing.assert_allclose(chain.long_run(), shares.astype(float), **close)
    after = start @ np.linalg.matrix_power(matrix, 5)
    np.testing.assert_allclose(chain.after(5), after.astype(float), **close)
    closed = np.isin(range(len(start)), [*set().union(*exact.loops_of(matrix, start))])
    visits = exact_visits(matrix, start, model.terminal, 1, closed)
    visits[closed & (shares == 0)] = 0
    np.testing.assert_allclose(chain.visits(), visits, **close)
    visits = exact_visits(matrix, start, model.terminal, Fraction(3, 4), closed & False)
    np.testing.assert_allclose(chain.visits(discounted=True), visits, **close)
    ends = {at: float(p) for at, p in enumerate(shares) if p and model.terminal[at]}
    assert chain.exits() == pytest.approx(ends, rel=1e-12)


@settings(max_examples=60)
@given(SEEDS)
def test_means_totals_and_reach_are_within_their_bounds(seed):
    model, policy, matrix, paid, start, tiny = tangled(seed)
    if tiny < 1e-9:
        return
    size = len(start)
    chain = mk.chain(model.replace(measures={"place": np.arange(size)}), policy)
    for name, amounts in (None, paid), ("place", np.arange(size).astype(object) * ~model.terminal):
        mean, total = chain.mean(name), chain.total(name)
        truth = exact_long_run(matrix, start) @ amounts
        assert abs(Fraction(mean) - truth) <= mean.error_bound < 1e-5
        truth = start @ exact.totals(matrix, amounts, Fraction(3, 4), {})
        assert abs(Fraction(total) - truth) <= total.error_bound < 1e-5
    never = {at: 0 for at, seen in enumerate(exact.reach_of(matrix)) if size - 1 not in seen}
    truths, reach = (
        exact.totals(matrix, [0] * size, 1, never | {size - 1: 1}),
        chain.reach(size - 1),
    )
    assert (
        max(abs(Fraction(a) - b) for a, b in zip(reach, truths, strict=True)) <= reach.error_bound
    )


def dense_chain(model, probabilities):
    matrix = np.diag(model.terminal.astype(float))
    for state, action in np.argwhere(probabilities):
        for probability, target, _, _ in model.outcomes(state, action):
            matrix[state, target] += probabilities[state, action] * probability
    return matrix


def limit_of(matrix):
    power = (matrix + np.eye(len(matrix))) / 2
    for _ in range(110):
        power = power @ power
        power /= power.sum(axis=1, keepdims=True)
    return power


def any_model(seed):
    kind, own = seed % 3, seed // 3
    if kind == 0:
        return random_world(own, 0.9, largest=12)
    return sparse_model(own, 0.9, size=160) if kind == 1 else RandomModel(own).build(0.9)


def any_policy(model, rng):
    weights = model.pairs.available() * rng.random((len(model.states), len(model.actions)))
    weights *= weights >= weights.max(axis=1, keepdims=True) * rng.choice([0.6, 1])
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)


@pytest.mark.parametrize("seed", range(45))
def test_every_kind_of_model_agrees_with_matrix_powers(seed, monkeypatch):
    model, rng = any_model(seed), np.random.default_rng(seed)
    if model.terminal.all():
        return
    if seed % 2:  # as if it were large
        monkeypatch.setattr(distributions.tuning, "SWEEPING_STATES", 1)
        monkeypatch.setattr(flow, "CHAIN_TRANSITIONS", 0)
        monkeypatch.setattr("mdpkit.solvers.operators.factored.FLAT_TRANSITIONS", 0)
        monkeypatch.setattr("mdpkit.solvers.operators.registry.SMALL_STATES", 0)
    policy = any_policy(model, rng)
    chain, matrix = mk.chain(model, policy), dense_chain(model, policy)
    start = ~model.terminal / np.count_nonzero(~model.terminal)
    np.testing.assert_allclose(chain.matrix.toarray(), matrix, atol=1e-14)
    np.testing.assert_allclose(chain.long_run(), start @ limit_of(matrix), atol=1e-10)
    for steps in 3, 3001:
        after = start @ np.linalg.matrix_power(matrix, steps)
        np.testing.assert_allclose(chain.after(steps), after, atol=1e-11)
    onward = np.eye(len(start)) - 0.9 * matrix * ~model.terminal[:, None]
    visits = np.linalg.solve(onward.T, start)
    np.testing.assert_allclose(chain.visits(discounted=True), visits, atol=1e-10)
    operator = operator_for(model)
    weights = rng.random(len(operator.rewards)) * np.isfinite(operator.rewards)
    values = rng.normal(size=operator.size)
    assert operator.inflow(weights) @ values == pytest.approx(
        weights @ operator.expectation(values)
    )


@pytest.mark.parametrize("seed", range(12))
def test_a_policy_by_step_agrees_with_matrix_products(seed):
    model, rng = any_model(seed), np.random.default_rng(seed)
    if model.terminal.all():
        return
    amounts, goal = rng.random(len(model.states)) * ~model.terminal, len(model.states) // 2
    tables = np.array([any_policy(model, rng) for _ in range(4)])
    chain = mk.chain(model.replace(measures={"own": amounts}), tables)
    shares, reach = (
        [~model.terminal / np.count_nonzero(~model.terminal)],
        np.eye(len(amounts))[goal],
    )
    for table, backwards in zip(tables, tables[::-1], strict=True):
        shares.append(shares[-1] @ dense_chain(model, table))
        reach = dense_chain(model, backwards) @ reach
        reach[goal] = 1
    np.testing.assert_allclose(chain.after(3), shares[3], atol=1e-14)
    np.testing.assert_allclose(chain.long_run(), np.mean(shares[:4], axis=0), atol=1e-14)
    visits = np.where(model.terminal, shares[4], sum(shares[:4]))
    np.testing.assert_allclose(chain.visits(), visits, atol=1e-14)
    np.testing.assert_allclose(chain.reach(np.arange(len(amounts)) == goal), reach, atol=1e-14)
    assert chain.mean("own") == pytest.approx(chain.long_run() @ amounts)
    assert chain.total("own") == pytest.approx(0.9 ** np.arange(4) @ shares[:4] @ amounts)
    with pytest.raises(mk.ModelError, match="own matrix"):
        _ = chain.matrix


def walk(weights, start=0):
    """The chain that follows links in proportion to their weights."""
    weights = sparse.csr_array(weights)
    matrix = sparse.csr_array(weights / weights.sum(axis=1)[:, None])
    size = matrix.shape[0]
    model = mk.MDP.from_pairs(matrix, np.zeros(size), np.arange(size), discount=0.9)
    return mk.chain(model.replace(start=start), np.zeros(size, int))


def two_way(rng, kind):
    """Links that weigh the same both ways, so a state's share is that of its links."""
    if kind == "lattice":
        places = np.arange(12**3).reshape(12, 12, 12)
        ends = [
            (places.take(range(11), axis), places.take(range(1, 12), axis)) for axis in range(3)
        ]
        a, b = (np.concatenate([pair[side].ravel() for pair in ends]) for side in (0, 1))
        weights = rng.random(len(a)) * 10.0 ** -(np.minimum(a // 144, 11 - a // 144) * 4)
    else:
        a = np.arange(1500).repeat(4)
        b = a // 500 * 500 + rng.integers(500, size=len(a))
        weights = rng.random(len(a)) * 3.0 ** (a // 500)
        a, b = np.append(a, [0, 600]), np.append(b, [700, 1400])
        weights = np.append(weights, [1e-20, 1e-40])
    links = sparse.coo_array((weights, (a, b)), (a.max().clip(b.max()) + 1,) * 2)
    return links + links.T


@pytest.mark.parametrize("eliminate", [True, False])
@pytest.mark.parametrize("kind", ["lattice", "clusters"])
def test_weak_links_between_large_groups_are_balanced(kind, eliminate, monkeypatch):
    if not eliminate:
        for limit in "FREE_WORK", "WORK_A_LINK", "MOST_WORK":
            monkeypatch.setattr(distributions.tuning, f"REDUCTION_{limit}", 0)
    links = two_way(np.random.default_rng(1), kind)
    shares = links.sum(axis=1) / links.sum()
    close = {"rtol": 1e-11} if eliminate else {"atol": 1e-12}
    np.testing.assert_allclose(walk(links).long_run(), shares, **close)


def test_visits_by_aggregation(monkeypatch):
    chain = walk(two_way(np.random.default_rng(2), "clusters"))
    eliminated = chain.visits(discounted=True)
    for limit in "REDUCTION_FREE_WORK", "REDUCTION_WORK_A_LINK", "PUSHES_A_STATE":
        monkeypatch.setattr(distributions.tuning, limit, 0)
    np.testing.assert_allclose(chain.visits(discounted=True), eliminated, atol=1e-11)


def test_shares_may_span_more_than_float64():
    """Two wells of equal depth, with a barrier of 3**-1000 between them."""
    up = np.where(np.arange(2000) < 1000, 1.0, 3.0)
    shares = walk(sparse.diags_array([up, up[::-1]], offsets=[1, -1])).long_run()
    np.testing.assert_allclose(shares, shares[::-1], rtol=1e-10, atol=1e-300)
    assert shares[300] / shares[301] == pytest.approx(3)


def test_an_episode_rests_where_done_leaves_it(each_kernel_mode):
    table = [
        [[(0.5, 1, 1.0, False), (0.5, 0, 0.0, False)]],
        [[(0.25, 0, 2.0, True), (0.75, 1, 0.0, True)]],
    ]
    chain = mk.solve(mk.MDP.from_table(table, discount=1).replace(start=0)).chain()
    assert chain.exits() == pytest.approx({1: 0.75, 0: 0.25})
    assert chain.expected_steps() == pytest.approx(3)
    assert chain.total() == pytest.approx(1.5)
    assert chain.reach([0]) == pytest.approx([1, 0.25])
    assert chain.matrix.toarray().tolist() == [[0.5, 0.5], [0, 0]]


def test_an_operator_with_only_expectations_has_a_chain():
    class Ring(Operator):
        discount, terms, state_starts = 0.5, 1, np.arange(4)
        rewards, terminal_values = np.array([3.0, 0, 0]), np.zeros(3)

        def expectation(self, values):
            return np.roll(values, -1)

    chain = mk.chain(OperatorModel(Ring()).replace(start=0), "uniform")
    assert chain.after(2).tolist() == [0, 0, 1]
    assert chain.matrix[2, 0] == 1
    assert chain.long_run() == pytest.approx([1 / 3] * 3)
    assert chain.mean() == pytest.approx(1)


def test_states_are_named_in_any_usual_way():
    chain = mk.solve(world := mk.example("classic")).chain()
    mask = np.arange(12).reshape(3, 4) == 3
    for goal in (0, 3), [(0, 3)], {(0, 3)}, mask, lambda cell: cell == (0, 3):
        reach = chain.reach(goal)
        assert reach[world.states.number(world.start)] == pytest.approx(chain.exits()[0, 3])
    assert type(1 - reach) is np.ndarray
    assert reach.error_bound < 1e-6
    with pytest.raises(mk.ModelError, match="no measure 'lost'"):
        chain.mean("lost")


@pytest.mark.parametrize("link", [0.2, 1e-16, 0])
def test_products_serve_a_wide_chain_unless_it_falls_apart(link, monkeypatch):
    """Two regimes that are left at rates of 1 to 3, a wandering price, and a period of a week."""
    monkeypatch.setattr(flow, "WIDE_CHAIN_TRANSITIONS", 0)
    monkeypatch.setattr(factored, "SMALL_TRANSITIONS", 0)
    regime = mk.Exogenous([0, 1], [[1 - link, link], [3 * link, 1 - 3 * link]])
    price = mk.Exogenous(range(60), np.random.default_rng(0).dirichlet(np.ones(60), 60))
    states = {"day": range(7), "regime": regime, "price": price}
    model = mk.FactoredModel(lambda day: ({"day": (day + 1) % 7}, 0), states, {}, discount=0.9)
    model = model.replace(start=(0, 0, 0))
    chain, by_rows = mk.chain(model, "uniform"), mk.chain(model.build(), "uniform")
    assert chain.long_run() == pytest.approx(by_rows.long_run(), abs=1e-11)
    assert chain.long_run() @ np.tile(np.repeat([0, 1], 60), 7) == pytest.approx(0.25 * (link > 0))
    assert chain.visits(discounted=True) == pytest.approx(by_rows.visits(discounted=True), abs=1e-9)
    assert ("_rows" in vars(chain._flow)) == (link < 0.1)
