"""Saving and then loading gives the same model, in every format, or the save is refused."""

import csv
import enum
import math
from collections import namedtuple
from datetime import date
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from random_models import random_world

import mdpkit as mk

SUFFIXES = [".csv", ".tsv", ".parquet", ".umb"]
AWKWARD = [
    *("", " ", "a", "A", " a", "a ", "a  b", "a b", "a\xa0b", "a\u200b", "é", "e\u0301", "\ufeffa"),
    *("worn", "Worn", "wron", "*", "Total", "#N/A", "state", "discount 0.5", "gamma", "type"),
    *("1", "01", "1.0", "1e+05", "-3", "True", "None", "nan", "NULL", "(0, 1)", "date(1, 1, 1)"),
    *("=1+1", "'=1", "@x", "-", "'", '"', '"a"', "a,b", "a;b", "a\tb", "a\nb", "\r", "\0", "\\"),
    *("s;a;to;p;r;done", "\ud800", 0, 1, 2, -1, 10**20, 2.0, 0.5, 1e-300, 1e22, math.inf),
    *(None, True, b"a", (), (0, 1), frozenset({1, "a"}), Fraction(1, 3), date(2026, 2, 3)),
]
ATOMS = st.sampled_from(AWKWARD) | st.text(max_size=3) | st.integers(-2, 5)
LABELS = ATOMS | st.lists(ATOMS, max_size=3).map(tuple)
REWARDS = st.sampled_from([0, 1, -1500, 1.5, 1 / 3, 1e-310, -1e100]) | st.floats(-1e6, 1e6)


def label_lists(largest):
    kinds = [LABELS, st.integers(0, largest), st.sampled_from(AWKWARD[:40])]
    return st.one_of([st.lists(it, min_size=1, max_size=largest, unique=True) for it in kinds])


@st.composite
def models(draw):
    states, actions = draw(label_lists(5)), draw(label_lists(3))
    minimize, table = draw(st.booleans()), {}

    def shares(count):
        weights = np.array(draw(st.lists(st.integers(1, 9), min_size=count, max_size=count)))
        return (weights / weights.sum()).tolist()

    terminals = {state: draw(REWARDS) for state in states[1:] if draw(st.integers(0, 3)) == 0}
    for state in draw(st.permutations(states)):
        own = draw(st.lists(st.sampled_from(actions), min_size=1, unique=True))
        table[state] = {
            action: [
                (share, draw(st.sampled_from(states)), draw(REWARDS), draw(st.integers(0, 5)) == 0)
                for share in shares(draw(st.integers(1, 3)))
            ]
            for action in own
        }
        if len(own) > 1 and draw(st.booleans()):
            table[state][own[0]] = [(1, state, math.inf if minimize else -math.inf)]
    starting = draw(st.lists(st.sampled_from(states), unique=True))
    return mk.MDP.from_table(
        table,
        terminals=terminals,
        discount=draw(st.floats(0, 1)),
        minimize=minimize,
        start=dict(zip(starting, shares(len(starting)), strict=True)) or None,
    )


def typed(label):
    return [*map(typed, label)] if isinstance(label, tuple) else (type(label), label)


def described(model):
    start = model.start_distribution
    return {
        "states": [*map(typed, model.states)],
        "actions": [*map(typed, model.actions)],
        "settings": (model.discount, model.minimize),
        "start": start and sorted(zip(start.states, start.probabilities, strict=True)),
        "terminals": (model.terminal.tolist(), model.terminal_values().tolist()),
        "outcomes": [
            {action: model.outcomes(state, action) for action in model.actions_of(state)}
            for state in range(len(model.states))
        ],
    }


def reloaded(model, path):
    mk.save(model, path)
    return mk.load(path)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round-trips")


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(
    max_examples=15,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(model=models())
def test_random_models_come_back_the_same(folder, suffix, model):
    assert described(reloaded(model, folder / f"model{suffix}")) == described(model)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_awkward_label_comes_back(tmp_path, suffix):
    labels = [*dict.fromkeys(AWKWARD)]
    table = {state: {state: [(1, labels[at - 1], at)]} for at, state in enumerate(labels)}
    model = mk.MDP.from_table(table, discount=0.5)
    assert described(reloaded(model, tmp_path / f"a{suffix}")) == described(model)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize(
    "labels", [["Low", "low"], ["a", "Total"], ["*", "b"], [7, 3], ["1", "2"], [1.0, 2.0]]
)
def test_labels_that_a_typed_table_would_change(tmp_path, suffix, labels):
    first, last = labels
    table = {first: {"x": [(1, first, 1)]}}
    model = mk.MDP.from_table(table, terminals={last: 4}, discount=0.5)
    assert described(reloaded(model, tmp_path / f"a{suffix}")) == described(model)


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".toml"])
def test_grids_come_back_the_same(tmp_path, suffix):
    for seed in range(3):
        world = random_world(seed, 0.9, largest=6)
        assert described(reloaded(world, tmp_path / f"a{suffix}")) == described(world)


def test_an_ordinary_model_saves_as_a_plain_table(tmp_path):
    table = {"dry": {"water": [(1, "wet", -1)]}, "wet": {"wait": [(1, "dry", 5)]}}
    mk.save(mk.MDP.from_table(table, discount=0.5, start="wet"), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().splitlines() == [
        "state,action,next_state,probability,reward,discount,start_probability",
        "dry,water,wet,1.0,-1.0,0.5,",
        "wet,wait,dry,1.0,5.0,0.5,1.0",
    ]


def test_no_saved_label_is_a_formula(tmp_path):
    table = {"=1+1": {"@x": [(1, ("+", 1), 0)]}}
    mk.save(mk.MDP.from_table(table, terminals=[("+", 1)], discount=1), tmp_path / "a.csv")
    rows = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    assert not any(cell.startswith(("=", "@", "+")) for row in rows for cell in row)


@pytest.mark.parametrize("suffix", [".csv", ".umb"])
def test_labels_that_equal_plain_ones_are_saved_as_those(tmp_path, suffix):
    state, move = namedtuple("State", "stock price")(1, 2.5), enum.IntEnum("Move", "UP").UP
    model = mk.MDP.from_table({state: {move: [(1, state, 1)]}}, discount=0.5)
    loaded = reloaded(model, tmp_path / f"a{suffix}")
    assert (loaded.states, loaded.actions) == ([state], [move])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_label_that_no_file_can_hold_is_refused(tmp_path, suffix):
    move = enum.Enum("Move", "UP").UP
    with pytest.raises(mk.ModelError, match=r"cannot hold the label <Move\.UP: 1>"):
        mk.save(mk.MDP.from_table([{move: [(1, 0, 1)]}], discount=0.5), tmp_path / f"a{suffix}")
    assert not [*tmp_path.iterdir()]
