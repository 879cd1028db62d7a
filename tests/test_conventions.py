"""Models in the forms that other tools and courses give them."""

import enum
import io
import random

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.io import loadmat, savemat

import mdpkit as mk


def cube(states, actions):
    """P[action, state, next], R[action, state, next], and their values at discount 0.8."""
    rng = np.random.default_rng(4)
    P, R = rng.dirichlet(np.ones(states), (actions, states)), rng.random((actions, states, states))
    values = np.zeros(states)
    for _ in range(200):
        values = (P * (R + 0.8 * values)).sum(axis=2).max(axis=0)
    return P, R, values


def laid_out(array, layout):
    return np.einsum(f"asn->{layout}", array)


@pytest.mark.parametrize("layout", ["asn", "san", "sna"])
@pytest.mark.parametrize("form", [np.asfortranarray, lambda it: list(map(sparse.csc_array, it))])
@pytest.mark.parametrize("shape", [(3, 3), (4, 2)])
def test_every_layout_gives_the_same_model(layout, form, shape):
    P, R, values = cube(*shape)
    for rewards in (form(laid_out(R, layout)), (P * R).sum(axis=2).T):
        model = mk.MDP.from_arrays(form(laid_out(P, layout)), rewards, layout=layout, discount=0.8)
        assert_allclose(mk.solve(model).values, values, atol=2e-6)


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("shape", [(3, 3), (4, 2)])
@pytest.mark.parametrize(
    ("actual", "stated", "cure"),
    [
        ("sna", "asn", '"sna"'),
        ("sna", "san", '"sna"'),
        ("asn", "sna", '"asn"'),
        ("san", "typo", '"san"'),
        ("ans", "asn", '"sna"|np.transpose\\(P, \\(0, 2, 1\\)\\)'),
        ("nsa", "sna", r"np.transpose\(P, \(., ., 0\)\)"),
    ],
)
def test_a_wrong_layout_is_told_the_right_one(actual, stated, cure, shape, normalize):
    P = laid_out(cube(*shape)[0], actual)
    with pytest.raises(mk.ModelError, match=cure) as raised:
        mk.MDP.from_arrays(P, np.ones(shape), layout=stated, discount=0.8, normalize=normalize)
    assert "normalize" not in str(raised.value)


@pytest.mark.parametrize("form", [np.array, sparse.csc_matrix])
@pytest.mark.parametrize("cell_shape", [(1, 2), (2, 1)])
def test_matlab_cell_arrays(form, cell_shape):
    *arrays, values = cube(3, 2)
    cells, file = {name: np.empty(cell_shape, object) for name in "PR"}, io.BytesIO()
    for cell, array in zip(cells.values(), arrays, strict=True):
        for index, matrix in zip(np.ndindex(cell_shape), array, strict=True):
            cell[index] = form(matrix)
    savemat(file, cells | {"by_state": np.ones(3)})
    loaded = loadmat(file)
    for name, expected in (("R", values), ("by_state", 5)):
        model = mk.MDP.from_arrays(loaded["P"], loaded[name], layout="asn", discount=0.8)
        assert_allclose(mk.solve(model).values, expected, atol=2e-6)


@pytest.mark.parametrize(
    ("matrix", "cure"),
    [
        ([[0.66, 0.33], [0.5, 0.5]], "normalize=True"),
        ([[70, 30], [12.5, 87.5]], "percentages"),
        ([[7, 2], [4, 11]], "from_samples"),
        ([[0, 2.5], [0.3, 0]], "from_rates"),
        ([[0, 0.95], [3.2, 0]], "from_rates"),
        ([[-2, 2], [0.5, -0.5]], "from_rates"),
        ([[0, 0], [0, 1]], "unavailable there, make its reward -inf.*terminal"),
    ],
)
def test_only_rounded_probabilities_are_told_to_normalize(matrix, cure):
    with pytest.raises(mk.ModelError, match=cure) as raised:
        mk.MDP.from_pairs(matrix, [1, 1], [0, 1], discount=0.5)
    assert ("normalize" in str(raised.value)) == ("normalize" in cure)


@given(st.permutations(range(5)), st.permutations(range(3)), st.sampled_from([int, np.int32]))
def test_integers_from_0_are_their_own_numbers(states, actions, kind):
    def outcomes(state, action):
        return [(1, kind(state - 1), state * (action == state % 3))]

    table = {kind(s): {kind(a): outcomes(s, a) for a in actions} for s in states if s}
    settings = {"terminals": {0: 100}, "discount": 1}
    for model in (
        mk.MDP.from_table(table, start=4, **settings),
        mk.MDP.from_function(4, lambda _: actions, outcomes, **settings),
    ):
        solution = mk.solve(model)
        assert_allclose([*solution.values, solution.start_value], [100, 101, 103, 106, 110, 110])
        assert solution.policy.tolist() == [-1, 1, 2, 0, 1]


def test_other_integers_keep_the_order_given_and_an_enum_its_names():
    Move = enum.IntEnum("Move", {"STAY": 0, "GO": 1})
    row = {Move.GO: [(1, 1, 0)], Move.STAY: [(1, 2, 0)]}
    model = mk.MDP.from_table({2: row, 1: row}, discount=0.5)
    assert (list(model.states), [it.name for it in model.actions]) == ([2, 1], ["STAY", "GO"])


@pytest.mark.parametrize("anything", [None, -1, "over", [3, 4], np.zeros(2)])
def test_a_done_outcome_may_lead_anywhere(anything):
    table = {"in": {"bet": [(0.5, anything, 6, True), (0.5, "in", 0, False)]}}
    assert_allclose(mk.solve(mk.MDP.from_table(table, discount=1)).values, [6])


class Corridor:
    """A plain class with the old `reset` and `step`, whose `done` includes a time limit."""

    isd = (1, 0, 0)
    toll = -1

    def __init__(self):
        self.P = {s: {0: [(0.5, s, -1, False), (0.5, s + 1, -1, False)]} for s in range(2)}
        self.P[2] = {0: [], 1: [(1.0, None, 10, True)]}

    def reset(self):
        self.state = self.steps = 0
        return 0

    def step(self, action):
        if action == 1:
            return None, 10, True, {}
        self.state += random.random() < 0.5 if self.state else np.random.rand() < 0.5  # noqa: NPY002
        self.steps += 1
        return int(self.state), self.toll, self.steps == 5, {}


class GymCorridor(Corridor, gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(3), gymnasium.spaces.Discrete(2)


@pytest.mark.parametrize("kind", [Corridor, GymCorridor])
def test_old_style_environments_are_read_and_tried(kind):
    def streams():
        return random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002

    env, before = kind(), streams()
    assert mk.solve(mk.from_gymnasium(env, discount=1)).start_value == pytest.approx(6)
    assert streams() == before
    env.toll = -2
    with pytest.raises(mk.ModelError, match="does not follow its P"):
        mk.from_gymnasium(env, discount=1)


def test_an_object_that_is_only_a_table_may_have_labels():
    class Room:
        def __init__(self):
            self.P = {(0, 0): {"out": [(1.0, (0, 1), 2.0, True)]}}

    assert mk.solve(mk.from_gymnasium(Room(), discount=1)).value((0, 0)) == pytest.approx(2)


class Doubled(gymnasium.RewardWrapper):
    def __init__(self, env, stated=2):
        super().__init__(env)
        self.P = {
            state: {a: [(p, to, stated * r, done) for p, to, r, done in row[a]] for a in row}
            for state, row in env.unwrapped.P.items()
        }

    def reward(self, reward):
        return 2 * reward


def test_the_outermost_p_counts_and_is_tried():
    cliff = gymnasium.make("CliffWalking-v1")
    env = gymnasium.wrappers.TimeLimit(Doubled(cliff), 50)
    assert mk.solve(mk.from_gymnasium(env, discount=1)).start_value == pytest.approx(-26)
    with pytest.raises(mk.ModelError, match="does not follow its P"):
        mk.from_gymnasium(Doubled(cliff, stated=3), discount=1)
    with pytest.raises(mk.ModelError, match=r"ClipReward can change.*the Doubled within"):
        mk.from_gymnasium(gymnasium.wrappers.ClipReward(env, -1, 1), discount=1)
