"""Stating a factored model: labels, variables, blocks, and mistakes in the user's own words."""

import math
import pickle
import re
import tracemalloc

import numpy as np
import pytest
from scipy import sparse, stats

import mdpkit as mk
from mdpkit.model.factored import blocks

DEMAND = mk.Shock(range(3), [0.2, 0.5, 0.3])


def trade(stock, order, demand):
    sold = np.minimum(stock + order, demand)
    reward = {"sales": 3 * sold, "orders": np.where(stock + order <= 50, -2 * order, -np.inf)}
    return {"stock": stock + order - sold}, reward, {"lost": demand - sold}


def shop(step=trade, **changes):
    stated = {
        "states": {"stock": range(51)},
        "actions": {"order": [0, 5]},
        "shocks": {"demand": DEMAND},
        "discount": 0.9,
    }
    return mk.FactoredModel(step, **stated | changes)


def successors(model, state, action):
    outcomes = model.outcomes(model.states.number(state), model.actions.number(action))
    return {model.states[target]: probability for probability, target, *_ in outcomes}


def test_labels_are_named_tuples_in_row_major_order():
    price = mk.Exogenous([0.3, 0.1], sparse.csr_array([[0, 1], [0.5, 0.5]]))
    model = shop(states={"stock": range(51), "price": price}, start={(2, 0.1): 1})
    assert model.shape == (51, 2)
    assert model.states[:3] == [(0, 0.3), (0, 0.1), (1, 0.3)] == list(model.states)[:3]
    assert (model.start.stock, model.start.price, model.actions[1]) == (2, 0.1, 5)
    assert pickle.loads(pickle.dumps(model.start)).price == 0.1
    assert model.states.number({"price": 0.1 + 0.2, "stock": 4}) == 8
    assert successors(model, (1, 0.3), 0) == pytest.approx({(1, 0.1): 0.2, (0, 0.1): 0.8})
    with pytest.raises(mk.ModelError, match=r"The values of price are 0\.3, 0\.1"):
        model.states.number((4, 0.2))


def test_parts_and_measures_are_kept_by_pair():
    model, states, actions = shop(), np.array([0, 1, 1]), np.array([0, 0, 1])
    assert model.measure("lost").at(states, actions) == pytest.approx([1.1, 0.3, 0])
    assert model.measure("sales").at(states, actions) == pytest.approx([0, 2.4, 3.3])
    assert model.measure("orders").at(states, actions).tolist() == [0, 0, -10]


@pytest.mark.parametrize(
    "grid",
    [
        np.arange(0, 3, 0.1),
        np.linspace(-1, 1.9, 30)[::-1],
        np.arange(30, dtype="f4") / np.float32(10),
    ],
)
def test_floats_are_matched_within_rounding(grid):
    model = mk.FactoredModel(
        lambda x: ({"x": np.minimum(x + 0.1, grid.max())}, 0), {"x": grid}, {}, discount=0.5
    )
    ranks = grid.argsort()
    assert [model.outcomes(state, 0)[0].target for state in ranks] == [*ranks[1:], ranks[-1]]


def test_a_grid_that_spans_many_magnitudes_keeps_its_small_points_apart():
    def build(factor):
        states = {"x": 10.0 ** np.arange(-15, 6)}
        return mk.FactoredModel(
            lambda x: ({"x": np.minimum(x * factor, 1e5)}, 0), states, {}, discount=0.5
        )

    assert [build(10).outcomes(state, 0)[0].target for state in range(3)] == [1, 2, 3]
    with pytest.raises(mk.ModelError, match="x=1e-15 leads to x=2e-15"):
        build(2)


def test_a_continuous_value_is_shared_between_its_neighbours():
    model = mk.FactoredModel(
        lambda goal: ({"x": goal}, 0),
        {"x": mk.Continuous([0, 1, 5])},
        {"goal": [2, 1 + 1e-15, 5 + 1e-15]},
        discount=0.5,
    )
    shares = [successors(model, 0, goal) for goal in model.actions]
    assert shares == [{1: 0.75, 5: 0.25}, {1: 1}, {5: 1}]


def test_a_dict_gives_probabilities_by_value():
    model = shop(shocks={"demand": mk.Shock([0, 1], {1: 0.75, 0: 0.25})})
    assert successors(model, 9, 0) == {9: 0.25, 8: 0.75}


def test_narrow_integers_do_not_overflow():
    levels = np.arange(200, dtype=np.uint8)
    model = mk.FactoredModel(lambda x: ({"x": x}, -x * x), {"x": levels}, {}, discount=0)
    assert mk.solve(model).value(199) == -(199**2)


def test_what_cannot_happen_is_no_error():
    def step(stock, order, demand):
        left = np.where((demand == 3) | (stock == 0), 99, stock - order)
        reward = {"log": np.log(stock - order + 1), "ban": np.where(stock < order, -np.inf, 0)}
        return {"stock": left}, reward

    def probability(stock, order, demand):
        return stats.binom.pmf(demand, np.minimum(stock - order, 2), 0.5)

    shocks = {"demand": mk.Shock(range(4), probability)}
    model = shop(step, shocks=shocks, terminal=lambda stock: stock == 0)
    assert [model.actions_of(stock) for stock in (0, 4, 5)] == [[], [0], [0, 1]]
    assert successors(model, 7, 5) == {2: pytest.approx(1)}


def test_later_changes_to_the_arrays_do_not_reach_the_model():
    values, probabilities = np.arange(3), np.array([0.2, 0.5, 0.3])
    model = shop(shocks={"demand": mk.Shock(values, probabilities)})
    values[:], probabilities[:] = 0, [1, 0, 0]
    assert successors(model, 9, 0) == {9: 0.2, 8: 0.5, 7: 0.3}
    assert len(set(mk.simulate(model.replace(start=9), "uniform", max_steps=1).returns)) == 6


def test_a_dependence_that_only_some_values_show_is_found(monkeypatch):
    def step(stock, order):
        return {"stock": stock}, order + (stock == 31) if np.any(stock == 31) else order

    monkeypatch.setattr(blocks, "_CACHED", 4)
    values = mk.solve(shop(step, discount=0)).values
    assert values.tolist() == [6 if stock == 31 else 5 for stock in range(51)]


def test_memory_follows_the_factors():
    def step(stock, order, demand):
        sold = np.minimum(stock + order, demand)
        return {"stock": np.minimum(stock + order - sold, 299)}, sold - 0.5 * order

    def build():
        shocks = {"demand": mk.Shock(range(250), np.ones(250))}
        variables = {"stock": range(300)}, {"order": range(300)}, shocks
        return mk.FactoredModel(step, *variables, discount=0.9, normalize=True)

    mk.solve(build())
    tracemalloc.start()
    solution = mk.solve(build())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert solution.error_bound <= 1e-6
    assert peak < 8 * 300 * 300 * 250 / 2  # half of one array over all three


def test_replace():
    model = shop()
    costs = model.replace(minimize=True, discount=0, start=50)
    assert (costs.start, costs.actions_of(50), model.discount) == (50, [0], 0.9)
    assert mk.solve(costs).values[[9, 50]] == pytest.approx([3.3 - 10, 3.3])
    assert mk.solve(costs.replace(minimize=False)).value(9) == pytest.approx(3.3)


def returning(following=None, reward=0, **measures):
    return lambda stock, order, demand: (
        {"stock": stock} if following is None else following(stock, order, demand),
        reward(stock, order, demand) if callable(reward) else reward,
        measures,
    )


def demand_with(probabilities):
    return {"shocks": {"demand": mk.Shock(range(3), probabilities)}}


def with_price(matrix):
    return {"states": {"stock": range(51), "price": mk.Exogenous([1, 2], matrix)}}


MISTAKES = {
    "stock=46, order=5, demand=0 leads to stock=51, which is not one of its values.": {
        "step": returning(lambda s, o, d: {"stock": np.maximum(s + o - d, 0)})
    },
    "stock=0.5, which is not one of its values. The values of stock are 0, 1, 2, ..., 50. Round": {
        "step": returning(lambda s, o, d: {"stock": s / 2})
    },
    "stock=0.0, order=0, demand=1 leads to stock=-1.0, which is outside its grid": {
        "step": returning(lambda s, o, d: {"stock": s - d}),
        "states": {"stock": mk.Continuous([0.0, 1.0])},
    },
    "leads to stock='full'": {"step": returning(lambda s, o, d: {"stock": "full"})},
    "At stock=0, order=0, demand=0, the reward is nan": {
        "step": returning(reward=lambda s, o, d: s / d)
    },
    "the cost 'orders' is -inf. Give a finite number, or inf to forbid": {"minimize": True},
    "the measure 'gap' is inf": {"step": returning(gap=math.inf)},
    "At stock=7, every action is forbidden": {
        "step": returning(reward=lambda s, o, d: np.where(s + d == 9, -np.inf, 0))
    },
    "At stock=0, order=5, the probabilities of demand sum to 0.9, not 1": demand_with(
        lambda order: np.where(order > 0, 0.3, 1 / 3)
    ),
    "the probabilities of demand include -1": demand_with(lambda demand: demand * 4 / 3 - 1),
    "The probabilities of demand sum to 0.9": demand_with([0.3] * 3),
    "must name each of its values once: 0, 1, 2.": demand_with({0: 0.5, 1: 0.5}),
    "have shape (2,), but it has 3 values": demand_with([0.5, 0.5]),
    "the probabilities from 1 sum to 1.2, not 1.": with_price([[0.9, 0.3], [0.1, 0.7]]),
    "may need transposing": with_price([[0.9, 0.3], [0.1, 0.7]]),
    "It needs (2, 2)": with_price([0.5, 0.5]),
    "a next price, which is Exogenous": with_price(np.eye(2))
    | {"step": lambda stock, price: ({"stock": stock, "price": price}, 0)},
    "Did you mean 'demand'?": {"step": lambda stock, demands: 0},
    "terminal takes 'order'": {"terminal": lambda order: order > 0},
    "Did you mean 'stock'?": {"step": returning(lambda s, o, d: {"stocks": s})},
    "step returns no next stock": {"step": returning(lambda s, o, d: {})},
    "must return a dict of next values": {"step": lambda stock: (stock, 0)},
    "np.minimum for min": {"step": lambda stock, demand: ({"stock": min(stock, demand)}, 0)},
    "raised KeyError at test_factored_model.py, line": {"step": lambda stock: {}["x"]},
    "the reward differs from one call": {"step": returning(reward=lambda s, o, d: s.max())},
    "no random numbers": {
        "step": lambda stock: ({"stock": stock}, np.random.default_rng().random())
    },
    "the reward has shape (3,)": {"step": returning(reward=np.arange(3))},
    "numbers for the reward, not None": {"step": returning(reward=None)},
    "names both a part": {"step": returning(reward={"lost": 1}, lost=1)},
    "Two variables are named 'stock'": {"actions": {"stock": [0]}},
    "order lists the value 1 twice": {"actions": {"order": [1, 2, 1]}},
    "order must list its values": {"actions": {"order": 5}},
    "all numbers or all text": {"actions": {"order": [0, "all"]}},
    "Continuous is only for states": {"actions": {"order": mk.Continuous([0, 1])}},
    "as Shock(values, probabilities)": {"shocks": {"demand": [0, 1]}},
    "each above the one before": {"states": {"stock": mk.Continuous([1, 0])}},
    "'my stock' cannot name a variable": {"states": {"my stock": [0]}},
    "Every backup would weigh": {
        "step": lambda a, b: ({"a": a, "b": b}, 0),
        "states": dict.fromkeys("ab", range(2000)),
        "actions": dict.fromkeys("cd", range(2000)),
    },
    "This factored model needs at least": {
        "step": lambda a, b, c: ({"a": a, "b": b, "c": c}, 0),
        "states": dict.fromkeys("abc", range(100_000)),
    },
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_named(message):
    with pytest.raises(mk.ModelError, match=re.escape(message)):
        shop(**MISTAKES[message])


def test_a_draw_from_a_distribution_counts_as_the_nearest_value():
    def build(values, distribution):
        shocks = {"draw": mk.Shock(values, distribution)}
        return mk.FactoredModel(
            lambda draw: ({"x": draw}, 0), {"x": values}, {}, shocks, discount=0
        )

    def shares(*shock):
        return mk.chain(build(*shock), "uniform").after(1)

    assert shares([1, 2, 5], stats.uniform(0, 10)) == pytest.approx([0.15, 0.2, 0.65])
    assert shares(range(3), stats.binom(3, 0.5)) == pytest.approx([1 / 8, 3 / 8, 4 / 8])
    with pytest.raises(mk.ModelError, match="list rising numbers"):
        build([2, 1], stats.norm())
