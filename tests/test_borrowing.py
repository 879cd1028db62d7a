"""A model never changes once built, whatever becomes of the arrays or the file behind it."""

import os
import pickle

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import mdpkit as mk
from mdpkit.model import inputs

pytestmark = pytest.mark.usefixtures("borrow_everything")

STATES, WIDTH = 701, 3  # an odd count of indices, which fill no whole number of words


@pytest.fixture
def borrow_everything(monkeypatch):
    monkeypatch.setattr(inputs, "_BORROW_FROM_BYTES", 0)


def ring(states=STATES):
    """The arguments of `from_pairs` for states in a ring, each worth 2 at discount 0.5."""
    targets = (np.arange(states)[:, None] + np.arange(WIDTH)) % states
    matrix = sparse.csr_array(
        (
            np.tile([0.5, 0.3, 0.2], states),
            targets.ravel().astype(np.int32),
            np.arange(states + 1, dtype=np.int32) * WIDTH,
        )
    )
    return matrix, np.ones(states), np.arange(states), np.zeros(states, np.int64)


def test_arrays_by_state_or_pair_are_copied():
    matrix, *others = ring()
    start = np.full(STATES, 1 / STATES)
    model = mk.MDP.from_pairs(matrix, *others, discount=0.5, start=start)
    assert np.shares_memory(model.rows.probabilities, matrix.data)
    for array in (matrix.indptr, start, *others):
        array[:] = 7
    solution = mk.solve(model)
    assert_allclose([*solution.values, solution.start_value], 2)
    assert_array_equal(solution.policy, 0)


@pytest.mark.parametrize("form", ["dense", "one sparse", "list"])
@pytest.mark.parametrize("reward_shape", [(3,), (3, 1), (1, 3, 3)])
def test_from_arrays_keeps_nothing_of_the_users(form, reward_shape):
    dense, R = np.full((1, 3, 3), 1 / 3), np.ones(reward_shape)
    matrix = sparse.csr_array(dense[0])
    P = {"dense": dense, "one sparse": matrix, "list": [matrix]}[form]
    model = mk.MDP.from_arrays(P, R, layout="asn", discount=0.5)
    for array in (dense, R, matrix.data, matrix.indices, matrix.indptr):
        array[:] = 9
    assert_allclose(mk.solve(model).values, 2)


def test_a_grid_and_final_values_are_copied():
    rewards, walls, exits = np.ones((3, 3)), np.zeros((3, 3), bool), np.zeros((3, 3), bool)
    world, final = (
        mk.GridWorld(rewards, walls=walls, terminals=exits, discount=0.5),
        np.full(9, 2.0),
    )
    plan = mk.solve_horizon(world, 2, final_values=final)
    for array in (rewards, walls, exits, final):
        array[:] = 5
    assert_allclose([mk.solve(world).values, plan.final_values], 2)


USES = {
    "solve": lambda model, _: mk.solve(model),
    "a variant": lambda model, _: mk.solve(model.replace(discount=0.3)),
    "horizon": lambda model, _: mk.solve_horizon(model, 3),
    "average": lambda model, _: mk.solve_average(model),
    "evaluate": lambda model, _: mk.evaluate(model, "uniform"),
    "q_values": lambda model, _: mk.q_values(model, np.arange(len(model.states))),
    "simulate": lambda model, _: mk.simulate(model, "uniform", episodes=5),
    "outcomes": lambda model, _: model.outcomes(len(model.states) - 1, 0),
    "environment": lambda model, _: mk.make_env(model),
    "pickle": lambda model, _: pickle.dumps(model),
    "umb": lambda model, folder: mk.save(model, folder / "saved.umb"),
    "table": lambda model, folder: mk.save(model, folder / "saved.csv"),
}


def swap_probabilities(matrix):
    matrix.data[-2:] = matrix.data[-2:][::-1].copy()


def lead_far_away(matrix):
    matrix.indices[-WIDTH:] = 2**31 - 1


@pytest.mark.parametrize("edit", [swap_probabilities, lead_far_away])
@pytest.mark.parametrize("use", USES)
def test_every_use_of_an_edited_matrix_is_refused(use, edit, tmp_path):
    matrix, *others = ring()
    model = mk.MDP.from_pairs(matrix, *others, discount=0.5)
    edit(matrix)
    with pytest.raises(mk.ModelError, match=r"has changed.*matrix\.copy"):
        USES[use](model, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("edit", [swap_probabilities, lead_far_away])
@pytest.mark.parametrize("call", ["iterate", "solve", "solve_horizon", "solve_resumable"])
def test_no_step_follows_an_edit_between_steps(call, edit, tmp_path):
    matrix, *others = ring()
    model, method, seen = mk.MDP.from_pairs(matrix, *others, discount=0.5), mk.ValueIteration(), []

    def on_step(step):
        seen.append(step)
        if len(seen) == 1:
            edit(matrix)

    calls = {
        "iterate": lambda: list(map(on_step, mk.iterate(model, method))),
        "solve": lambda: mk.solve(model, method, on_step=on_step),
        "solve_horizon": lambda: mk.solve_horizon(model, 50, on_step=on_step),
        "solve_resumable": lambda: mk.solve_resumable(
            model, tmp_path / "a", method, on_step=on_step
        ),
    }
    with pytest.raises(mk.ModelError, match="has changed"):
        calls[call]()
    assert len(seen) == 1


@pytest.mark.parametrize("edit", [swap_probabilities, lead_far_away])
def test_what_is_worked_out_late_is_refused_too(edit):
    matrix, *others = ring()
    model = mk.MDP.from_pairs(matrix, *others, discount=0.5)
    step, best = next(mk.iterate(model, mk.ValueIteration())), mk.solve(model)
    average = mk.solve_average(model)
    edit(matrix)
    for result, name in [(step, "error_bound"), (best, "q_values"), (average, "bias")]:
        with pytest.raises(mk.ModelError, match="has changed"):
            getattr(result, name)


def test_an_edit_during_a_solve_is_noticed_before_it_returns():
    matrix, *others = ring()

    class Meddler(mk.ValueIteration):
        def run(self, search):
            swap_probabilities(matrix)
            yield from super().run(search)

    with pytest.raises(mk.ModelError, match="has changed"):
        mk.solve(mk.MDP.from_pairs(matrix, *others, discount=0.5), Meddler())


@given(st.sampled_from(["data", "indices"]), st.integers(-STATES * WIDTH, -1), st.integers(0, 31))
def test_any_one_bit_is_noticed_and_may_be_put_back(name, entry, bit):
    matrix, *others = ring()
    model, array = mk.MDP.from_pairs(matrix, *others, discount=0.5), getattr(matrix, name)
    bits = array.view(f"u{array.itemsize}")
    bits[entry] ^= 1 << bit * array.itemsize // 4
    for read in (lambda: model.rows, lambda: model.outcomes(STATES + entry // WIDTH, 0)):
        with pytest.raises(mk.ModelError, match="has changed"):
            read()
    bits[entry] ^= 1 << bit * array.itemsize // 4
    assert len(model.rows.targets) == STATES * WIDTH


def test_environments_and_pickles_have_their_own_copies(each_kernel_mode):
    matrix, *others = ring(20)
    model = mk.MDP.from_pairs(matrix, *others, discount=0.5, start=19)
    env, unpickled = mk.make_env(model), pickle.loads(pickle.dumps(model))
    envs = gymnasium.make_vec("mdpkit/GridWorld-v0", 2, world=model)
    lead_far_away(matrix)
    env.reset(seed=0), envs.reset(seed=0)
    assert {env.step(0)[0], *envs.step(np.zeros(2, int))[0]} <= {19, 0, 1}
    assert [target for _, target, *_ in unpickled.outcomes(19, 0)] == [19, 0, 1]


@pytest.fixture
def large_file(tmp_path):
    mk.save(mk.MDP.from_pairs(*ring(45_000), discount=0.5), tmp_path / "ring.umb")
    return tmp_path / "ring.umb"


@pytest.mark.skipif(os.name == "nt", reason="Windows refuses to cut a mapped file short")
def test_a_mapped_file_that_is_cut_short_is_refused(large_file):
    model, opened = mk.load(large_file), mk.open_model(large_file)
    os.truncate(large_file, 4096)
    for use in USES.values():
        with pytest.raises(mk.ModelError, match=r"file.*has changed"):
            use(model, large_file.parent)
    with pytest.raises(mk.ModelError, match="file has changed"):
        opened.outcomes(3, 0)


def test_a_mapped_file_that_is_overwritten_is_refused(large_file):
    model, stored = mk.load(large_file), large_file.read_bytes()
    with large_file.open("r+b") as file:
        file.write(stored.replace(np.array([0.3, 0.2]).tobytes(), np.array([0.2, 0.3]).tobytes()))
    with pytest.raises(mk.ModelError, match=r"file.*has changed"):
        mk.solve(model)


@pytest.mark.skipif(os.name == "nt", reason="Windows refuses to replace a mapped file")
def test_saving_over_a_mapped_file_leaves_its_model_whole(large_file):
    model = mk.load(large_file)
    mk.save(mk.example("classic"), large_file)
    assert_allclose(mk.solve(model).values, 2)


@pytest.mark.skipif(os.name == "nt", reason="Windows refuses to cut a mapped file short")
def test_the_users_own_mapped_arrays_are_watched_too(tmp_path):
    matrix, *others = ring()
    np.save(tmp_path / "data.npy", matrix.data)
    matrix.data = np.load(tmp_path / "data.npy", mmap_mode="r")
    model = mk.MDP.from_pairs(matrix, *others, discount=0.5)
    os.truncate(tmp_path / "data.npy", 0)
    with pytest.raises(mk.ModelError, match="has changed"):
        mk.solve(model)


@given(st.integers(0, 3 * STATES * WIDTH - 1), st.booleans(), st.sampled_from([np.int32, np.int64]))
def test_the_pass_that_sums_finds_a_stray_entry_anywhere(monkeypatch, entry, negative, kind):
    monkeypatch.setattr("mdpkit.model.sparse.checks.even_cuts", lambda n, _: [0, 5, n // 2, n])
    matrix, *others = ring(3 * STATES)
    matrix.indices = matrix.indices.astype(kind)
    assert mk.MDP.from_pairs(matrix, *others, discount=0.5).rows
    if negative:  # and the row still sums to 1
        matrix.data[[entry, entry + (1 if entry % WIDTH == 0 else -1)]] += [-1, 1]
    else:
        matrix.indices[entry] = 3 * STATES
    with pytest.raises(mk.ModelError, match=f"State {entry // WIDTH},"):
        mk.MDP.from_pairs(matrix, *others, discount=0.5)
