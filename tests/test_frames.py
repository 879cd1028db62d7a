"""Models from data frames: tables of transitions, and logs of observed steps."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from command_line import run, solved
from hypothesis import given, settings
from hypothesis import strategies as st

import mdpkit as mk
from mdpkit.model.tabular.samples import FewSamplesWarning

pytestmark = pytest.mark.filterwarnings("ignore:State-action pairs seen")

LIBRARIES = [dict, pd.DataFrame, pl.DataFrame, pa.table]
SHOP = {
    "Stock": [0, 0, 1, 2],
    "action": ["order", "order", "sell", None],
    "next_state": [1, 0, 2, None],
    "probability": [0.75, 0.25, 1, None],
    "reward": [-2.0, -2.0, 9.0, 2.0],
}


def listed(model):
    return {
        (label, model.actions[action]): {
            (model.states[target], done): (probability, reward)
            for probability, target, reward, done in model.outcomes(state, action)
        }
        for state, label in enumerate(model.states)
        for action in model.actions_of(state)
    }


def log(names, *rows):
    return dict(zip(names.split(), map(list, zip(*rows, strict=True)), strict=True))


@pytest.mark.parametrize(
    "make",
    [
        *LIBRARIES,
        lambda it: pd.DataFrame(it).convert_dtypes(),
        lambda it: pd.DataFrame(it).astype({"action": "category"}).set_index(["Stock", "action"]),
        lambda it: pl.DataFrame(it).cast({"action": pl.Categorical, "Stock": pl.UInt8}),
        lambda it: it | {"probability": ["3/4", "25 %", "1", ""], "next_state": [*"102", ""]},
    ],
)
def test_from_frame(make):
    model = mk.MDP.from_frame(make(SHOP), discount=0.5, columns={"state": "Stock"})
    assert ([*model.states], model.actions) == ([0, 1, 2], ["order", "sell"])
    assert mk.solve(model).values == pytest.approx([2, 10, 2], abs=1e-5)


@pytest.mark.parametrize("make", LIBRARIES)
def test_tuples_and_text_stay_as_they_are(make):
    table = log("state action next_state cost", ((0, 1), "7", (0, 0), 3), ((0, 0), "7", (0, 0), 0))
    model = mk.MDP.from_frame(make(table), discount=0.5)
    assert (model.states, model.actions, model.minimize) == ([(0, 1), (0, 0)], ["7"], True)


def test_a_saved_table_read_by_pandas_is_the_same_model(tmp_path):
    world = mk.example("classic")
    mk.save(world, tmp_path / "a.parquet")
    model = mk.MDP.from_frame(pd.read_parquet(tmp_path / "a.parquet"))
    assert (listed(model), model.discount, model.start) == (listed(world), 0.99, world.start)


def test_the_model_keeps_nothing_of_the_frame():
    table = {name: np.array(it) for name, it in log("s a to p r", (0, 0, 0, 1.0, 1.0)).items()}
    model = mk.MDP.from_frame(table, discount=0.5)
    table["r"][:] = table["p"][:] = 5
    assert mk.solve(model).values == pytest.approx(2)


def test_rewards_in_a_second_frame():
    moves = pd.DataFrame(SHOP).drop(columns="reward").dropna()
    rewards = pl.DataFrame({"Stock": [2, 1, 0], "reward": [2, 9, -2]})
    model = mk.MDP.from_frame(moves, rewards=rewards, discount=0.5, columns={"state": "Stock"})
    assert mk.solve(model).values == pytest.approx([2, 10, 2], abs=1e-5)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (SHOP, "no state column among 'Stock'"),
        ("shop.csv", "For a file, use load"),
        (pl.LazyFrame(SHOP), "Collect"),
        (log("s a to r", ("worn", "x", "wron", 1)), "Row 0: 'wron' has no rows"),
        (log("s a to r", (0, 0, 0, 1)) | {"r": []}, "differ in length"),
        (log("s a to r", (0, 0, 0, 1)), "states no discount"),
    ],
)
def test_faults_in_frames(frame, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.MDP.from_frame(frame)


STEP = st.tuples(*[st.integers(0, 2)] * 3, st.integers(-9, 9), st.booleans(), st.integers(1, 4))


@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(st.lists(STEP, min_size=1, max_size=30))
def test_estimates_are_the_observed_shares_and_means(counted):
    steps = [step[:-1] for step in counted for _ in range(step[-1])]
    seen, paid = Counter(step[:2] for step in steps), defaultdict(lambda: defaultdict(list))
    for state, action, target, reward, done in steps:
        paid[state, action][target, done].append(reward)
    expected = {
        pair: {to: pytest.approx((len(it) / seen[pair], np.mean(it))) for to, it in own.items()}
        for pair, own in paid.items()
    }
    for frame in log("s a to r done", *steps), log("s a to r done count", *counted):
        model = mk.MDP.from_samples(frame, discount=0.9, unseen="terminal")
        assert listed(model) == expected
        assert model.sample_counts == seen


VISITS = log(
    "state action next_state reward count",
    ("well", "wait", "well", 1, 6),
    ("well", "wait", "ill", 0, 2),
    ("well", "wait", "dead", 0, 2),
    ("ill", "treat", "moved", -1, 1),
)


def test_a_state_where_the_log_stops_is_not_terminal_unless_told():
    with pytest.raises(mk.ModelError, match=r"no action was seen in 'dead', 'moved'.*--unseen"):
        mk.MDP.from_samples(VISITS, discount=0.9)
    with pytest.raises(mk.ModelError, match="no action was seen in 'moved',"):
        mk.MDP.from_samples(VISITS, discount=0.9, terminals=["dead"])
    model = mk.MDP.from_samples(VISITS, discount=0.9, terminals={"dead": -5}, unseen="drop")
    assert listed(model) == {("well", "wait"): {("well", 0): (0.75, 1), ("dead", 0): (0.25, 0)}}
    assert model.terminal_values().tolist() == [0, -5]


def test_rare_pairs_are_reported():
    with pytest.warns(FewSamplesWarning, match=r"1 of 2: \('ill', 'treat'\): 1\.") as caught:
        model = mk.MDP.from_samples(VISITS, discount=0.9, unseen="terminal")
    assert caught[0].filename == __file__
    assert [*model.sample_counts.items()] == [(("ill", "treat"), 1), (("well", "wait"), 10)]


def test_next_states_follow_within_an_episode():
    steps = log(
        "episode state action reward done",
        (1, "a", "x", 1, False),
        (2, "b", "x", 2, False),
        (1, "b", "x", 4, False),
        (2, "a", "x", 3, False),  # the log stops here
        (1, "a", "y", 5, True),
        (3, "a", "x", 1, False),
        (3, "a", None, None, None),
    )
    assert listed(mk.MDP.from_samples(steps, discount=0.9)) == {
        ("a", "x"): {("b", False): (0.5, 1), ("a", False): (0.5, 1)},
        ("a", "y"): {("a", True): (1, 5)},
        ("b", "x"): {("a", False): (1, 3)},
    }


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (log("s a to p r", (0, 0, 0, 1, 1)), "use from_frame"),
        (log("s a r", (0, 0, 1)), "no next_state column, nor an episode"),
        (log("s a to r n", (0, 0, 0, 1, -1)), "Row 0: a count must be"),
        (log("s a to r", (0, 0, 0, 1), (None, 0, 0, 1)), "Row 1 has no state"),
        (log("s a to r", ("up", 0, "Up", 1)), "may be one label or two"),
    ],
)
def test_faults_in_samples(frame, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.MDP.from_samples(frame, discount=0.9)


def test_samples_from_a_file(tmp_path):
    pd.DataFrame(VISITS).to_csv(tmp_path / "log.csv")
    with pytest.raises(mk.ModelError, match="--samples"):
        mk.load(tmp_path / "log.csv")
    model = mk.load(tmp_path / "log.csv", samples=True, unseen="terminal")
    assert listed(model) == listed(mk.MDP.from_samples(VISITS, discount=0.9, unseen="terminal"))


def test_the_command(tmp_path):
    pd.DataFrame(VISITS).to_csv(tmp_path / "log.csv", index=False)
    result = run("solve --samples --terminals 'dead, moved'", tmp_path / "log.csv")
    assert "seen fewer than 5 times, 1 of 2" in result.stderr
    shop = pd.DataFrame(SHOP)
    shop.drop(columns="reward").to_parquet(tmp_path / "moves.parquet")
    shop[["Stock", "reward"]].to_csv(tmp_path / "pay.csv", index=False)
    line = "--discount 0.5 --columns state=Stock --rewards"
    answer = solved(line, tmp_path / "pay.csv", tmp_path / "moves.parquet")
    assert answer["values"] == pytest.approx([2, 10, 2], abs=1e-5)
