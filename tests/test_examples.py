"""The built-in models against published answers, and against solutions worked out another way."""

from itertools import product

import numpy as np
import pytest

import mdpkit as mk
from mdpkit.examples import NAMES, inventory

GRIDS = {
    "classic": (
        [0.855301, 0.895803, 0.932366, 1, 0.819699, 0, 0.687496, -1],
        [0.780261, 0.745595, 0.708738, 0.490922],
        ">>>.^.^.^<<<",
    ),
    "trap": (
        [5.452044, 4.787161, 5.283013, 3.081065, 6.292383, 0, 6.353989, 0],
        [7.166325, 8.270891, 9.419625, 0],
        "v<v<v.v.>>>.",
    ),
    "shortest": ([0.62, 0.8, 1, 0, 0.458, 0, 0.8, 0], [0.3122, 0.458, 0.62, 0.458], ">>>.^.^.^>^<"),
}


def near(expected):
    return pytest.approx(expected, abs=2e-6)


@pytest.mark.parametrize("name", GRIDS)
def test_the_three_small_grids(name):
    upper, bottom, arrows = GRIDS[name]
    solution = mk.solve(mk.example(name))
    assert solution.values.tolist() == near(upper + bottom)
    assert "".join("^v<>."[action] for action in solution.policy) == arrows


def test_teleport():
    world = mk.example("teleport")
    top = [21.977485, 24.419428, 21.977485, 19.419428, 17.477485]
    assert mk.solve(world).values[:5].tolist() == near(top)
    assert mk.evaluate(world, "uniform").value((0, 1)) == near(8.789292)


def test_corners():
    assert mk.evaluate(mk.example("corners"), "uniform").values[:4] == near([0, -14, -20, -22])


def test_gambler():
    solution = mk.solve(mk.example("gambler"))
    assert [solution.value(capital) for capital in (25, 50, 75)] == near([0.16, 0.4, 0.64])
    assert solution.optimal_actions(51) == [1, 49]
    assert solution.optimal_actions(64) == [11, 14, 36]


def test_car_rental():
    solution = mk.solve(mk.example("car-rental"))
    values = [solution.value((cars, cars)) for cars in (0, 10, 20)]
    assert values == near([421.414063, 574.948324, 636.989607])
    assert (solution.action((20, 0)), solution.action((0, 20))) == (5, -4)


def test_inventory_orders_up_to_one_level_when_stock_is_low():
    model = mk.example("inventory")
    solution = mk.solve(model)
    stocks = range(inventory.CAPACITY + 1)
    ordering = [stock for stock in stocks if solution.action(stock) > 0]
    assert ordering == list(range(len(ordering)))
    assert len({stock + solution.action(stock) for stock in ordering}) == 1
    assert solution.start_value < mk.evaluate(model, dict.fromkeys(stocks, 0)).start_value


def test_perishable_orders_as_published():
    solution = mk.solve(mk.example("perishable"))
    assert [solution.action((fresh, 0)) for fresh in range(9)] == [4, 4, 4, 3, 3, 2, 2, 1, 1]
    assert mk.example("perishable", life=3, discount=0.5).shape == (11, 11, 11)


def test_the_richer_spend_more_but_not_all_that_they_have():
    model = mk.example("savings")
    spending = np.array(model.actions)[mk.solve(model).policy].reshape(model.shape)
    assert (np.diff(spending, axis=1) > 0).all()
    assert (np.diff(spending[::4], axis=0) > 0).all()
    assert spending[0, 0] == 0.5
    assert spending[0, 2] < 1.5


def test_machine_agrees_with_trying_every_policy():
    model = mk.example("machine")
    count, best = len(model.states), -np.inf
    for policy in product(*map(model.actions_of, range(count))):
        odds, rewards = np.zeros((count, count)), np.zeros(count)
        for state, action in enumerate(policy):
            for chance, target, reward, _ in model.outcomes(state, action):
                odds[state, target] += chance
                rewards[state] += chance * reward
        best = np.maximum(best, np.linalg.solve(np.eye(count) - model.discount * odds, rewards))
    solution = mk.solve(model)
    assert solution.values == near(best)
    assert list(map(solution.action, model.states)) == ["run", "run", "repair", "replace"]


@pytest.mark.parametrize("name", NAMES)
def test_every_example_has_a_start_and_takes_settings(name):
    model = mk.example(name, discount=0.5)
    assert model.discount == 0.5
    assert len(model.start_distribution.states)


def test_mistakes_are_named():
    with pytest.raises(mk.ModelError, match="Did you mean 'car-rental'"):
        mk.example("car_rental")
    with pytest.raises(mk.ModelError, match="no setting 'slip'"):
        mk.example("gambler", slip=0.1)
