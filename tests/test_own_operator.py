"""An operator that a user writes gets every method and criterion, and so does each of ours."""

import ast
from functools import cache
from pathlib import Path

import exact
import numpy as np
import pytest
from numpy.testing import assert_allclose
from own_operators import Case, Queue
from random_models import METHODS, OWN_STOPS, as_mdp

import mdpkit as mk
from mdpkit.solvers import operators
from mdpkit.solvers.operators import Operator, OperatorModel, operator_for

KINDS = [(0.9, False), (0.9, True), (1, True)]


@cache
def small_queue(discount, closes):
    queue = Queue(5, discount, closes)
    return OperatorModel(queue), Case("plain", queue.table(), discount)


@pytest.mark.parametrize(("discount", "closes"), KINDS)
@pytest.mark.parametrize("method", METHODS + OWN_STOPS, ids=str)
def test_every_method(method, discount, closes):
    model, case = small_queue(discount, closes)
    steps = list(mk.iterate(model, method))
    for step in *steps[:2], steps[-1]:
        case.assert_promise(step.values, step.error_bound, step.policy)
    assert method in OWN_STOPS or step.error_bound <= 1e-6
    assert method is None or step.solution.method == method.name


@pytest.mark.parametrize(("discount", "closes"), KINDS)
def test_given_policies(discount, closes):
    model, case = small_queue(discount, closes)
    for shares in np.eye(2)[[0, 1, 0, 1, 1]], np.random.default_rng(0).dirichlet([1, 1], 5):
        earned = exact.policy_values(exact.mixed(case.rows, shares.tolist()), [0] * 5, discount)
        valuation = mk.evaluate(model, shares)
        exact.assert_promise(valuation.values, valuation.error_bound, earned, earned)
        assert valuation.error_bound <= 1e-6
        losses = np.array(case.best, float) - np.array(earned, float)
        assert_allclose(mk.judge(model, shares).losses, losses, atol=2e-6)


@pytest.mark.parametrize(("discount", "closes"), [*KINDS, (1, False)])
@pytest.mark.parametrize("final", [None, [0, 1, 2, -3, -1e12]])
def test_horizons(discount, closes, final):
    model, case = small_queue(discount, closes)
    plan = mk.solve_horizon(model, 6, final_values=final)
    best, earned = exact.horizon_values(case.rows, discount, final or [0] * 5, plan.policy)
    exact.assert_promise(plan.values, plan.error_bound, best, earned)
    assert plan.error_bound <= 1e-12 * np.abs(plan.values).max()


@pytest.mark.parametrize("closes", [False, True])
def test_average_reward(closes):
    model, case = small_queue(0.9, closes)
    solution = mk.solve_average(model)
    best = exact.optimum(case.rows, lambda policy: exact.policy_gains(case.rows, policy))
    earned = exact.policy_gains(case.rows, solution.policy)
    exact.assert_promise(solution.gain, solution.error_bound, best, earned)
    assert solution.error_bound <= 1e-6
    rows = mk.solve_average(mk.MDP.from_table(case.table, discount=1))
    assert_allclose(solution.bias, rows.bias, atol=1e-5)
    assert np.array_equal(solution.ties(), rows.ties())


def test_steps_that_pay_at_discount_1():
    queue = Queue(5, 1, closes=True)
    queue.rewards = -queue.rewards * np.tile([1, 0], 4)
    for method in METHODS:
        solution = mk.solve(OperatorModel(queue), method)
        Case("plain", queue.table(), 1).assert_promise(
            solution.values, solution.error_bound, solution.policy
        )
        assert solution.error_bound <= 1e-6


def test_loops_at_discount_1_are_refused_without_a_graph():
    with pytest.raises(mk.ModelError, match="Use a discount under 1"):
        mk.solve(OperatorModel(Queue(5, 1)))


def field(side, discount):
    rewards = -np.random.default_rng(0).random((side, side)) - 0.5
    return mk.GridWorld(rewards, walls=[(1, 1)], terminals=[(0, 0)], slip=0.2, discount=discount)


def stock(size, discount):
    def step(held, sell, demand):
        return {"held": np.maximum(held - sell * demand - 1, 0)}, -0.1 * held - sell

    return mk.FactoredModel(
        step,
        states={"held": range(size)},
        actions={"sell": range(3)},
        shocks={"demand": mk.Shock(range(size // 2), np.full(size // 2, 1 / (size // 2)))},
        terminal=lambda held: held == 0,
        discount=discount,
    )


def forms(side, discount):
    """Models with side ** 2 states, each beside the same one as plain arrays."""
    world, queue, factored = (
        field(side, discount),
        Queue(side**2, discount, True),
        stock(side**2, discount),
    )
    table = mk.MDP.from_table(queue.table(), discount=discount)
    return {
        "stencil": (world, as_mdp(world)),
        "sparse": (table, table),
        "own": (OperatorModel(queue), table),
        "factored": (factored, as_mdp(factored)),
    }


def optimum_by_numpy(model):
    """Value iteration on dense arrays, for models whose episodes are short."""
    rows, size = model.rows, len(model.states)
    matrix = np.zeros((len(rows.rewards), size))
    pairs = np.repeat(np.arange(len(matrix)), np.diff(rows.row_starts.astype(int)))
    np.add.at(matrix, (pairs, rows.targets), rows.probabilities)
    values, acting = rows.terminal_values.copy(), ~model.terminal
    for _ in range(3000):
        worth = rows.rewards + model.discount * (matrix @ values)
        values[acting] = np.maximum.reduceat(worth, rows.state_starts[:-1][acting])
    return values


def assert_every_method_solves(model, rows, methods):
    best = optimum_by_numpy(rows)
    for method in methods:
        solution = mk.solve(model, method)
        assert solution.error_bound <= 1e-6
        assert method is None or solution.method == method.name
        assert_allclose(solution.values, best, rtol=1e-12, atol=solution.error_bound)
    earned = mk.evaluate(model, solution)
    assert_allclose(earned.values, best, atol=2 * solution.error_bound + earned.error_bound)


@pytest.mark.parametrize("form", ["stencil", "sparse", "own", "factored"])
@pytest.mark.parametrize("discount", [0.95, 1])
def test_every_method_on_every_operator_past_the_small_size(form, discount):
    model, rows = forms(13, discount)[form]
    assert (operator_for(model).csr is None) == (form != "sparse")
    # Without rows, a sweep in place takes an expectation for each state.
    slow = [mk.ValueIteration(in_place=True)] * (form == "own")
    assert_every_method_solves(model, rows, [each for each in METHODS if each not in slow])


@pytest.mark.parametrize("form", ["stencil", "sparse", "factored"])
def test_every_method_in_each_kernel_mode(form, each_kernel_mode, monkeypatch):
    monkeypatch.setattr("mdpkit.solvers.operators.factored.FLAT_MODEL_WIDTH", 0)
    for name in "SMALL_STATES", "SMALL_TRANSITIONS":
        monkeypatch.setattr(operators.registry, name, 0)
    model, rows = forms(3, 0.8)[form]
    assert (operator_for(model).csr is None) == (form != "sparse")
    assert_every_method_solves(model, rows, METHODS)


def test_nothing_outside_operators_asks_an_operators_class():
    def descendants(kind):
        return {kind.__name__}.union(*map(descendants, kind.__subclasses__()))

    classes, asked = descendants(Operator), []
    for file in Path(mk.__file__).parent.rglob("*.py"):
        if file.parent == Path(operators.__file__).parent:
            continue
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            asks = isinstance(node, ast.MatchClass) or (
                isinstance(node, ast.Call | ast.Compare)
                and ast.unparse(node).startswith(("isinstance(", "issubclass(", "type("))
            )
            if asks and classes & {getattr(part, "id", "") for part in ast.walk(node)}:
                asked.append(f"{file.name}: {ast.unparse(node)}")
    assert {"SparseOperator", "GridOperator"} <= classes
    assert asked == []


@pytest.mark.parametrize(("discount", "exits"), [(0.9, []), (0.9, [(0, 0)]), (1, [(0, 0)])])
def test_a_large_grids_whole_matrix_is_never_built(discount, exits, monkeypatch):
    def refuse(self):
        raise AssertionError("every action's rows were listed")

    world = field(20, discount).replace(terminals=exits)
    rows = as_mdp(field(20, discount).replace(terminals=exits))
    monkeypatch.setattr(mk.GridWorld, "rows", property(refuse))
    monkeypatch.setattr(operators.grid.GridOperator, "tabulated", refuse)
    best = mk.solve(world)
    for policy in best, "uniform":
        assert_allclose(
            mk.evaluate(world, policy).values, mk.evaluate(rows, policy).values, atol=1e-4
        )
    assert_allclose(mk.q_values(world, best), mk.q_values(rows, best.values))
    assert_allclose(mk.solve_horizon(world, 9).values, mk.solve_horizon(rows, 9).values)
    average, expected = mk.solve_average(world), mk.solve_average(rows)
    assert_allclose(average.gain, expected.gain, atol=2e-6)
    assert_allclose(average.bias, expected.bias, atol=1e-3)
