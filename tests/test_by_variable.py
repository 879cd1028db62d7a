"""Tables, text and plots with a column or an axis for each variable."""

from collections import namedtuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from command_line import run, squeezed

import mdpkit as mk
from mdpkit.formats.policies import load_policy

Place = namedtuple("Place", "value cost")
Move = namedtuple("Move", "cost label")


def store():
    """The best is to buy `stock % 3`, and to sell if the price is high. The last stock ends it."""

    def step(stock, price, day, buy, sell):
        reward = stock * price - (buy - stock % 3) ** 2 - (sell != (price > 0.2))
        return {"stock": stock, "price": price, "day": day}, reward

    states = {"stock": range(5), "price": np.linspace(0.1, 0.4, 4), "day": ["=Mon", "Tue"]}
    actions = {"buy": range(3), "sell": [False, True]}
    return mk.FactoredModel(step, states, actions, discount=0.5, terminal=lambda stock: stock == 4)


def labelled(state, action):
    states = [state(a, b) for a in (2, 10) for b in ("x", "y")]
    table = {
        each: {action(k, "go"): [(1, each, -abs(k - at % 3))] for k in range(3)}
        for at, each in enumerate(states)
    }
    return mk.MDP.from_table(table, discount=0.5)


MODELS = {
    "stock price day value buy sell": store,
    "stock value order": lambda: mk.example("inventory"),
    "row column value action": lambda: mk.example("classic"),
    "state value action": lambda: mk.example("gambler"),
    "state_value cost value action_cost label": lambda: labelled(Place, Move),
    "state_0 state_1 value action_0 action_1": lambda: labelled(*[lambda *parts: parts] * 2),
}


@pytest.mark.parametrize("header", MODELS)
def test_a_column_for_each_variable(header, tmp_path):
    model = MODELS[header]()
    solution = mk.solve(model)
    frame, split = solution.to_frame(), header.split().index("value")
    assert list(frame) == header.split()
    assert frame["value"].tolist() == solution.values.tolist()
    for state, row in zip(model.states, frame.itertuples(index=False), strict=True):
        assert state == (row[:split] if split > 1 else row[0])
        action = row[split + 1 :]
        if solution.action(state) is None:
            assert all(map(pd.isna, action))
        else:
            assert solution.action(state) == (action if len(action) > 1 else action[0])
    for suffix in ".csv", ".parquet", ".json", ".npz":
        mk.save(solution, path := tmp_path / f"policy{suffix}")
        assert load_policy(model, path).tolist() == solution.policy.tolist()
        if suffix in (".json", ".npz"):
            pd.testing.assert_frame_equal(mk.load(path).to_frame(), frame)
    saved = pd.read_parquet(tmp_path / "policy.parquet")
    assert list(saved) == [*frame, "error_bound"]
    assert saved.iloc[:, 0].tolist() == frame.iloc[:, 0].tolist()
    for suffix in ".umb", ".tsv":  # the latter keeps no names
        mk.save(model, path := tmp_path / f"model{suffix}")
        assert (
            load_policy(mk.load(path), tmp_path / "policy.csv").tolist() == solution.policy.tolist()
        )
    assert list(mk.solve(mk.load(tmp_path / "model.umb")).to_frame()) == list(frame)


def test_a_policy_typed_by_variable_or_saved_as_tuples(tmp_path):
    model, path = store(), tmp_path / "policy.csv"
    solution = mk.solve(model)
    acting = [(state, solution.action(state)) for state in model.states if state.stock < 4]
    typed = [
        f"{a.sell};{s.day};{a.buy};{s.price:.2f};{s.stock}".replace(".", ",") for s, a in acting
    ]
    older = [f'"{state}",0,"{action}"' for state, action in acting]
    for lines in ["Sell;Day;Buy;Price;Stock", *typed], ["state,value,action", *older]:
        path.write_text("\n".join(lines))
        assert load_policy(model, path).tolist() == solution.policy.tolist()
    path.write_text("stock,price,buy,sell\n0,0.1,0,False")
    with pytest.raises(mk.ModelError, match="columns stock, price, day, buy, sell"):
        load_policy(model, path)


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    mk.save(mk.solve(store()), tmp_path / "policy.csv")
    assert (tmp_path / "policy.csv").read_text().splitlines()[1].startswith("0,0.1,'=Mon,")


def test_the_command_prints_one_variable_against_the_other():
    solution = mk.solve(mk.example("car-rental"))
    lines = squeezed(run("solve car-rental"))
    first, second = solution.model.states.names
    top = lines.index(f"{first} \\ {second} " + " ".join(map(str, range(21))))
    for cars in 0, 20:
        due = [cars, *(solution.action((cars, other)) for other in range(21))]
        assert lines[top + 1 + cars] == " ".join(map(str, due))


@pytest.fixture
def ax():
    yield plt.figure().add_subplot()
    plt.close("all")


def test_a_line_for_each_value(ax):
    solution = mk.solve(store())
    mk.plot.values(solution, ax, x="stock", by="price", where={"day": "Tue", "price": [0.1, 0.3]})
    assert (ax.get_xlabel(), ax.get_legend().get_title().get_text()) == ("stock", "price")
    assert ax.get_title("left") == "day = Tue"
    for line, price in zip(ax.get_lines(), (0.1, 0.3), strict=True):
        assert line.get_xdata().tolist() == [0, 1, 2, 3, 4]
        assert line.get_ydata() == pytest.approx(2 * price * np.array([0, 1, 2, 3, 0]), abs=1e-5)


def test_one_action_variable_along_one_state_variable(ax):
    mk.plot.policy(mk.solve(store()), ax, where={"day": "Tue", "price": 0.2}, action="buy")
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("stock", "buy")
    assert ax.get_lines()[0].get_xydata().tolist() == [[0, 0], [1, 1], [2, 2], [3, 0]]


def test_a_heat_map_has_the_variables_that_it_is_given(ax):
    where = {"day": "Tue", "stock": lambda stock: stock < 3}
    mk.plot.policy(mk.solve(store()), ax, x="stock", y="price", where=where, action="sell")
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("stock", "price")
    image = ax.get_images()[0].get_array()
    assert image.shape[:2] == (4, 3)
    assert (image == image[0, 0]).all(axis=2).tolist() == [[True] * 3] * 2 + [[False] * 3] * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": "stok"}, "Did you mean 'stock'"),
        ({"x": "stock"}, r"where=\{'price': 0.1\}"),
        ({"where": {"price": 0.26}}, "nearest is 0.3"),
        ({"x": "stock", "y": "day", "by": "price"}, "either y"),
        ({"where": {"stock": range(9, 12)}}, "No state has"),
        ({"action": "buying"}, "Did you mean 'buy'"),
    ],
)
def test_a_wrong_variable_is_explained(ax, options, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.plot.policy(mk.solve(store()), ax, **options)


def test_a_variable_that_follows_from_those_shown_need_not_be_fixed(ax):
    table = {
        (x, y, x + y): {go: [(1, (0, 0, 0), -abs(go - x))] for go in range(3)}
        for x in range(3)
        for y in range(2)
    }
    mk.plot.policy(mk.solve(mk.MDP.from_table(table, discount=0)), ax, x="state_0", y="state_1")
    written = {text.get_position(): text.get_text() for text in ax.texts}
    assert written == {(x, y): str(x) for x in range(3) for y in range(2)}


def test_three_variables_get_ticks_that_fit_and_shares_that_vary(ax):
    solution = mk.solve(mk.example("perishable", life=3))
    assert mk.plot.policy(solution, ax).get_xticklabels()[0].get_rotation() == 90
    shares = mk.plot.long_run(solution)
    assert (shares.get_ylabel(), shares.get_xlabel()) == ("age0", "age1")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("header", [*MODELS][:2])
def test_a_model_saved_as_a_table_keeps_its_variables(header, suffix, tmp_path):
    mk.save(MODELS[header](), tmp_path / f"model.{suffix}")
    assert " ".join(mk.solve(mk.load(tmp_path / f"model.{suffix}")).to_frame()) == header
