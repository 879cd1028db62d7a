"""What newcomers type: each call either works as they meant, or says what to type instead."""

from pathlib import Path

import numpy as np
import pytest

import mdpkit as mk
from mdpkit.formats.policies import load_policy

MAP = "S . G\n. # -1"
TABLE = {"a": {"stay": [(1, "a", 1)]}}
P, R = np.full((2, 3, 3), 1 / 3), np.ones((3, 2))


class Frame:
    """Like a DataFrame, it converts to an array, but iterates over its columns' names."""

    def __init__(self, rows):
        self.rows = rows

    def __array__(self, dtype=None, copy=None):
        return np.array(self.rows, dtype)

    def __iter__(self):
        return iter(range(len(self.rows[0])))


class Series:
    """Like a Series, it has items without being a Mapping, and iterates over its values."""

    def __init__(self, entries):
        self.items = entries.items

    def __iter__(self):
        return (value for _, value in self.items())


def drawn(text=MAP, **settings):
    return mk.GridWorld.from_text(text, discount=0.9, **settings)


def tabled(table=TABLE, **settings):
    return mk.MDP.from_table(table, discount=0.9, **settings)


def arrayed(**settings):
    return mk.MDP.from_arrays(P, R, layout="asn", discount=0.9, **settings)


def steps(state):
    return [0, 1]


def walk(state, step):
    return [(1, min(state + step, 3), 1)]


def explored(start=0, actions=steps, outcomes=walk, **settings):
    return mk.MDP.from_function(start, actions, outcomes, **{"discount": 0.9} | settings)


@pytest.mark.parametrize(
    ("call", "cure"),
    [
        (lambda: drawn(gamma=0.5), "Did you mean 'discount'"),
        (lambda: drawn(noise=0.2), "Did you mean 'slip'"),
        (lambda: drawn(living_reward=-1), "Did you mean 'step_reward'"),
        (lambda: drawn(step_rewards=-1), "Did you mean 'step_reward'"),
        (lambda: drawn("world.txt"), "use load"),
        (lambda: drawn(Path("world.txt")), "use load"),
        (lambda: drawn([[0, 1], [0, 0]]), "use GridWorld(rewards)"),
        (lambda: drawn([["S", "G"], ["."]]), "equally many"),
        (lambda: drawn(legend=["X"]), "legend must be a dict"),
        (lambda: drawn(teleports=[((0, 0), (1, 0))]), "teleports must be a dict"),
        (lambda: drawn(start=[(0, 0), (1, 0)]), "give a dict"),
        (lambda: drawn().from_xy(1.5, 1), "whole numbers"),
        (lambda: drawn().from_xy(1), "an x and a y"),
        (lambda: drawn().from_xy(0, 0), "x is 1 to 3, y 1 to 2"),
        (lambda: tabled(minimise=True), "Did you mean 'minimize'"),
        (lambda: tabled().replace(minimise=True), "Did you mean 'minimize'"),
        (lambda: tabled(terminals="end"), "a list of states"),
        (lambda: tabled(terminals=3), "a list of states"),
        (lambda: tabled(terminals=[[0, 1]]), "Use a tuple"),
        (lambda: tabled({(0, 3): [[(1, (0, 3), 0)]]}, terminals=(0, 3)), "Write [(0, 3)]"),
        (lambda: arrayed(terminals=[2]), "no setting 'terminals'"),
        (lambda: arrayed(state_labels=3), "a label for each state"),
        (lambda: explored(actions=[0, 1]), "called as actions(state)"),
        (lambda: explored(actions=walk, outcomes=steps), "The order is"),
        (lambda: explored(outcomes=steps), "called as outcomes(state, action)"),
        (lambda: explored(actions=lambda state: 2), "actions(0) must give a list"),
        (lambda: explored(start=([0], 1)), "Use a tuple"),
        (lambda: explored(terminals=lambda state: state == 3), "no actions is terminal"),
        (lambda: explored(max_states=1e7), "Write it as 10_000_000"),
        (lambda: explored(actions=pytest.fail, discount=95), "discount must be"),
        (lambda: mk.from_gymnasium("FrozenLake-v1", discount=1, is_slippery=0), "gymnasium.make"),
        (lambda: mk.load(None), "a file's name"),
        (lambda: mk.save("model.csv", tabled()), "save(thing, path)"),
    ],
)
def test_a_mistake_names_its_cure(call, cure):
    with pytest.raises(mk.ModelError) as caught:
        call()
    assert cure in str(caught.value)


@pytest.mark.parametrize(
    "rows",
    [
        [["S", ".", "G"], [".", "#", -1]],
        Frame([["S", ".", "G"], [".", "#", "-1"]]),
        np.array([[b"S", b"F", b"G"], [b"F", b"#", b"-1"]]),
    ],
)
def test_a_map_may_be_rows_of_tokens(rows):
    assert mk.solve(drawn(rows)).values.tolist() == mk.solve(drawn()).values.tolist()


def test_from_xy_undoes_to_xy():
    world = drawn()
    assert [world.from_xy(world.to_xy(cell)) for cell in world.states] == list(world.states)


def test_frames_and_series():
    world = mk.GridWorld(Frame([[0, 1, 2]]), walls=Frame([[False, False, True]]), discount=0.9)
    assert world.walls.tolist() == [[False, False, True]]
    model = tabled(terminals=Series({"end": 5}), start=Series({"end": 0.25, "a": 0.75}))
    assert mk.solve(model).start_value == pytest.approx(0.25 * 5 + 0.75 * 10)


def test_labels_from_numpy_become_plain():
    assert repr(explored(actions=lambda state: np.arange(2)).states) == "[0, 1, 2, 3]"
    assert arrayed(state_labels=np.array([[0, 0], [0, 1], [1, 1]])).states.number((1, 1)) == 2


def test_an_environment_may_be_named_as_in_the_command():
    assert len(mk.from_gymnasium("gym:FrozenLake-v1", discount=1).states) == 16


def test_names_of_files(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    mk.save(drawn(), "~/world.toml")
    assert mk.load("~/world.toml").shape == (2, 3)
    with pytest.raises(mk.ModelError, match=r"Did you mean 'world\.toml'"):
        mk.load(tmp_path / "wrold.toml")


@pytest.mark.parametrize("name", ["classic", "machine", "gambler"])
def test_a_result_in_parquet_is_a_policy(tmp_path, name):
    solution = mk.solve(mk.example(name))
    mk.save(solution, tmp_path / "best.parquet")
    policy = load_policy(solution.model, tmp_path / "best.parquet")
    acting = solution.policy >= 0
    assert policy[acting].tolist() == solution.policy[acting].tolist()


@pytest.mark.parametrize(("late", "label"), [("007", "007"), ("1.5", 1.5), ("-3", -3), ("x", "x")])
def test_a_late_label_that_is_not_a_count_is_kept(tmp_path, late, label):
    rows = "".join(f"{state},0,{state},1,1\n" for state in [*range(1500), late])
    (tmp_path / "table.csv").write_text("state,action,next_state,probability,reward\n" + rows)
    assert set(mk.load(tmp_path / "table.csv").states) == {*range(1500), label}
