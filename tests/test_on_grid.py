"""A table on a map is read, shown and followed as the grid world with its transitions is."""

import pickle
from types import SimpleNamespace
from typing import NamedTuple

import gymnasium
import numpy as np
import pytest
from command_line import run, squeezed
from hypothesis import given, settings
from hypothesis import strategies as st

import mdpkit as mk
from mdpkit.envs.rendering import frame
from mdpkit.model.reading.values import read_q_values, read_values

STEPS = {"N": (-1, 0), "E": (0, 1), "S": (1, 0), "W": (0, -1)}
LAKE_WAYS = ["left", "down", "right", "up"]


class State(NamedTuple):
    y: int
    x: int
    key: bool


def key_table():
    """The key is at (1, 0), the door at (0, 1), a wall at (1, 1) and the goal at (0, 2)."""
    table = {State(0, 2, True): {}}
    for state in [State(0, 0, False), *(State(*at, True) for at in [(0, 0), (1, 0), (0, 1)])]:
        table[state] = {}
        for action, (down, right) in STEPS.items():
            to = state.y + down, state.x + right
            is_open = to in [(0, 0), (1, 0), (0, 2)] or (to == (0, 1) and state.key)
            to = to if is_open else state[:2]
            paid = 5 if to == (0, 2) else -1
            table[state][action] = [(1, State(*to, state.key or to == (1, 0)), paid)]
    return mk.MDP.from_table(table, discount=1, start=State(0, 0, False))


KEY = key_table().on_grid((2, 3), moves=STEPS)


def gym(name, **options):
    return mk.from_gymnasium(gymnasium.make(name, **options), discount=0.99)


def ways(model):
    return [move and move.name for move in model.layout.moves]


@pytest.fixture(scope="module")
def lake():
    return gym("FrozenLake-v1")


@pytest.fixture(scope="module")
def taxi():
    return gym("Taxi-v4")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"is_slippery": False}, LAKE_WAYS),
        ({"success_rate": 0.1}, LAKE_WAYS),
        ({"desc": ["SH", "FG"]}, LAKE_WAYS),
        ({"desc": ["SFFG"]}, ["left", None, "right", None]),  # up and down are alike
    ],
)
def test_a_lakes_arrows_come_from_its_table(options, expected):
    assert ways(gym("FrozenLake-v1", **options)) == expected


@settings(max_examples=25)
@given(st.integers(0, 999), st.sampled_from([4, 8]), st.sampled_from([0, 0.2, 0.6]))
def test_a_grid_worlds_table_gives_back_its_map(seed, moves, slip):
    rng = np.random.default_rng(seed)
    walls = rng.random((6, 7)) < 0.15
    walls[0, :2] = walls[1, :2] = False
    rewards = np.full(walls.shape, -1.0)
    rewards[0, 0] = 3
    world = mk.GridWorld(
        rewards, walls=walls, terminals=[(0, 0)], moves=moves, slip=slip, discount=0.9
    )
    order, cells = rng.permutation(moves).tolist(), world.states
    table = {
        cells[state]: {
            at: [(p, cells[to], paid) for p, to, paid, _ in world.outcomes(state, action)]
            for at, action in enumerate(order)
            if not world.terminal[state]
        }
        for state in rng.permutation(np.flatnonzero(~walls)).tolist()
    }
    model = mk.MDP.from_table(table, discount=0.9).on_grid(walls.shape)
    assert ways(model) == [world.actions[action] for action in order]
    assert np.array_equal(model.layout.walls, walls)
    assert np.array_equal(model.layout.exits, world.terminals)
    on_map = np.where(walls, np.nan, np.arange(42.0).reshape(6, 7))
    assert read_values(model, on_map).tolist() == [7 * row + at for row, at in model.states]


def test_wind_turns_no_arrow_and_gives_none_to_standing_still():
    steps = [*STEPS.values(), (0, 0)]

    def blown(row, column, down, right):
        return min(max(row + down - (2 <= column <= 4), 0), 5), min(max(column + right, 0), 6)

    table = {
        cell: {at: [(1, blown(*cell, *step), -1)] for at, step in enumerate(steps)}
        for cell in np.ndindex(6, 7)
    }
    model = mk.MDP.from_table(table, discount=0.9).on_grid((6, 7))
    assert ways(model) == ["up", "right", "down", "left", None]


@pytest.mark.parametrize("slippery", [False, True])
def test_the_cliff_is_found(slippery):
    model = gym("CliffWalking-v1", is_slippery=slippery)
    layout = model.layout
    assert ways(model) == ["up", "right", "down", "left"]
    assert np.flatnonzero(layout.vacant).tolist() == [*range(37, 47)]
    assert np.flatnonzero(layout.exits).tolist() == [47]
    assert (layout.rewards[layout.vacant] == -100).all()


@pytest.mark.parametrize("told", [{"desc": ["S.", "#G"]}, {"shape": np.array([2, 2])}])
@pytest.mark.parametrize("last", [3, 4])
def test_any_environment_with_a_desc_or_a_shape_has_a_map(told, last):
    following = [(1, 0), (1, 3), (2, 2), (last, last), (4, 4)][: last + 1]
    table = {
        state: {action: [(1.0, to, -1.0, state >= 3)] for action, to in enumerate(row)}
        for state, row in enumerate(following)
    }
    model = mk.from_gymnasium(SimpleNamespace(P=table, **told), discount=0.9)
    assert ways(model) == ["right", "down"]
    assert model.layout.states_in(np.arange(4)).tolist() == [0, 1, -1 if "desc" in told else 2, 3]


def test_a_lake_prints_as_its_map(lake):
    assert [line.split() for line in str(lake).split("\n")] == [
        ["S", ".", ".", "."],
        [".", "0", ".", "0"],
        [".", ".", ".", "0"],
        ["0", ".", ".", "+1"],
    ]
    assert "^  v  <   ." in str(pickle.loads(pickle.dumps(mk.solve(lake))))


def test_taxi_has_walls_landmarks_and_a_slice_for_each_errand(taxi):
    encode = gymnasium.make("Taxi-v4").unwrapped.encode
    assert ways(taxi) == ["down", "up", "right", "left", None, None]
    layout = taxi.showing({"passenger": 4, "destination": 1}).layout
    assert layout.states_in(np.arange(25)).tolist() == [
        encode(*at, 4, 1) for at in np.ndindex(5, 5)
    ]
    assert frame(taxi, encode(2, 1, 4, 1), "ansi").split("\n")[:6] == [
        *("R .|. . G", ". .|. . .", ". @ . . .", ".|. .|. .", "Y|. .|B ."),
        "@ is at 237, passenger = 4, destination = 1",
    ]
    picture = frame(taxi, 237, "rgb_array")
    assert picture[32, 128].sum() < 200 < picture[160, 128].sum()


def test_the_command_picks_a_slice():
    lines = squeezed(run("solve gym:Taxi-v4 --where passenger=4,destination=1"))
    assert "Where passenger = 4, destination = 1" in lines
    assert any(line.startswith("0 ") and line.endswith("dropoff") for line in lines)


def test_few_slices_are_all_printed_under_their_variables():
    lines = [" ".join(line.split()) for line in str(mk.solve(KEY)).split("\n")]
    assert lines[0] == "Where key = False"
    assert lines[2:5] == ["y/x 0 1 2 y/x 0 1 2", "0 2 - 0 0 v - .", "1 - # # 1 - # #"]
    assert lines[9:11] == ["0 4 5 0 0 > > .", "1 3 # # 1 ^ # #"]


@pytest.mark.parametrize("where", [{"key": True}, lambda state: state.key, lambda key: key])
def test_where_picks_a_slice(where):
    assert KEY.layout.fixed == {"key": False}
    assert KEY.showing(where).replace(discount=0.5).layout.fixed == {"key": True}


def test_rows_are_named_by_the_variable_that_they_show():
    flipped = key_table().on_grid((2, 3), lambda y, x: (1 - y, x))
    assert (flipped.layout.ticks(), flipped.layout.axis_names) == (([1, 0], [0, 1, 2]), ("y", "x"))
    assert ways(flipped) == ["down", "right", "up", "left"]


def test_states_with_no_variables_make_layers():
    ring = mk.MDP.from_table({at: {0: [(1, (at + 1) % 4, 1)]} for at in range(4)}, discount=0.5)
    layout = ring.on_grid((1, 2), lambda at: (0, at % 2)).showing({"layer": 1}).layout
    assert layout.states_in(np.arange(2)).tolist() == [2, 3]


def test_a_policy_in_letters_takes_the_environments_own_actions(lake):
    best = mk.solve(lake).start_value
    floor = [0, 1, 2, 3, 4, 6, 8, 9, 10, 13, 14]
    drawn = np.array([[*row] for row in ("<^^^", "<H>H", "^v<H", "H>vG")])
    for policy in dict(zip(floor, "LUUULRUDLRD", strict=True)), drawn:
        assert mk.evaluate(lake, policy).start_value == pytest.approx(best)
    with pytest.raises(mk.ModelError, match="no action for state 1"):
        mk.evaluate(lake, {0: "L"})
    with pytest.raises(mk.ModelError, match="no action 'x'"):
        mk.evaluate(lake, dict.fromkeys(floor, "x"))


def test_several_arrows_are_equally_likely():
    world = mk.example("classic")
    expected = mk.evaluate(world, np.tile([0.5, 0, 0, 0.5], (12, 1))).values
    for entry in "^>", {"U": 0.5, "→": 0.5}, {"ur": 0.5, "up": 0.25, "R": 0.25}:
        assert mk.evaluate(world, dict.fromkeys(world.states, entry)).values == pytest.approx(
            expected
        )


def test_a_label_wins_over_a_letter():
    table = {at: {"u": [(1, 1, 1)], "d": [(1, 0, 0)]} for at in range(2)}
    model = mk.MDP.from_table(table, discount=0).on_grid((2, 1))
    assert ways(model) == ["down", "up"]
    assert mk.evaluate(model, {0: "u", 1: "^"}).values.tolist() == [1, 0]


def test_a_last_choice_is_no_exit():
    table = {0: {0: [(1, 1, 0)]}, 1: {0: [(1, 1, 1, True)], 1: [(1, 1, 2, True)]}}
    model = mk.MDP.from_table(table, discount=1).on_grid((1, 2))
    with pytest.raises(mk.ModelError, match="no action for state 1"):
        mk.evaluate(model, {0: 0})


def test_q_values_are_read_in_each_form(lake):
    table = np.zeros((16, 4))
    table[6, 3] = 2
    for form in table.reshape(4, 4, 4), {(6, 3): 2}, {6: {"U": 2}}, {6: [0, 0, 0, 2]}:
        assert np.array_equal(read_q_values(lake, form), table)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda m: m.on_grid(6), r"must be \(rows, columns\)"),
        (lambda m: m.on_grid((1, 3)), r"\(1, 0\) is not a cell from \(0, 0\) to \(0, 2\)"),
        (lambda m: m.on_grid((2, 3), lambda state: state.row), "has no cell: asking for it fails"),
        (lambda m: m.on_grid((2, 3), lambda state: None), "puts no state on the map"),
        (lambda m: m.on_grid((2, 3), moves={"N": "north"}), "no move 'north'"),
        (lambda m: m.on_grid((2, 3), moves={"up": (-1, 0)}), "no action 'up'"),
        (lambda m: m.showing({"key": True}), "this model has none"),
        (lambda m: KEY.showing({"keys": True}), "Did you mean 'key'"),
        (lambda m: read_q_values(KEY, np.zeros((2, 3, 4))), "states by actions"),
    ],
)
def test_mistakes_are_named(call, words):
    with pytest.raises(mk.ModelError, match=words):
        call(key_table())
