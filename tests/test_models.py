"""Building models: every way in gives the same model, and every mistake is named."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import mdpkit as mk

RNG = np.random.default_rng(0)
P = RNG.dirichlet(np.ones(5), (3, 5))  # action, state, next
PAID = RNG.normal(size=P.shape)
R = (P * PAID).sum(axis=2).T
PAIRS, STATES = P.swapaxes(0, 1).reshape(15, 5), np.repeat(np.arange(5), 3)
ORDER = RNG.permutation(15)
TABLE = [
    [list(zip(P[a, s], range(5), PAID[a, s], strict=True)) for a in range(3)] for s in range(5)
]


def matrices(cube):
    return [sparse.csr_matrix(plane) for plane in cube]


@pytest.mark.parametrize(
    "build",
    [
        lambda **k: mk.MDP.from_table(TABLE, **k),
        lambda **k: mk.MDP.from_arrays(P, R, layout="asn", **k),
        lambda **k: mk.MDP.from_arrays(P.tolist(), PAID, layout="asn", **k),
        lambda **k: mk.MDP.from_arrays(P.swapaxes(0, 1), PAID.swapaxes(0, 1), layout="san", **k),
        lambda **k: mk.MDP.from_arrays(matrices(P), matrices(PAID), layout="asn", **k),
        lambda **k: mk.MDP.from_arrays(matrices(P.swapaxes(0, 1)), R, layout="san", **k),
        lambda **k: mk.MDP.from_pairs(PAIRS, R.ravel(), STATES, **k),
        lambda **k: mk.MDP.from_pairs(
            sparse.coo_array(PAIRS[ORDER]), R.ravel()[ORDER], STATES[ORDER], ORDER % 3, **k
        ),
        lambda **k: mk.MDP.from_function(0, lambda s: range(3), lambda s, a: TABLE[s][a], **k),
    ],
)
@pytest.mark.parametrize("minimize", [False, True])
def test_every_constructor_agrees_with_naive_value_iteration(build, minimize):
    values = np.zeros(5)
    for _ in range(100):
        q = R + 0.7 * (P @ values).T
        values = q.min(axis=1) if minimize else q.max(axis=1)
    solution = mk.solve(build(discount=0.7, minimize=minimize))
    assert_allclose(solution.values, values, atol=1e-9)
    assert_allclose(solution.q_values, q, atol=1e-9)
    assert_array_equal(solution.policy, q.argmin(axis=1) if minimize else q.argmax(axis=1))
    assert_array_equal(mk.greedy_policy(solution.model, values), solution.policy)


def test_labels_unavailable_actions_and_start_distribution():
    table = {
        "dry": {"wait": [(0.5, "wet", 0), (0.5, "wet", 4)], "fly": [(1, "home", -np.inf)]},
        "wet": {"swim": [(1, "home", 1)], "wait": [(1, "wet", 9, True)]},
    }
    model = mk.MDP.from_table(
        table, terminals={"home": 2}, start={"dry": 0.5, "wet": 0.5}, discount=0.5
    )
    solution = mk.solve(model)
    assert (list(model.states), list(model.actions)) == (
        ["dry", "wet", "home"],
        ["wait", "fly", "swim"],
    )
    assert (solution.value("dry"), solution.start_value) == (6.5, 7.75)
    assert (solution.action("wet"), solution.action("home")) == ("wait", None)
    assert solution.q_values.tolist()[:2] == [[6.5, -np.inf, -np.inf], [9, -np.inf, 2]]
    assert [outcome.reward for outcome in model.outcomes(0, 0)] == [0, 4]
    with pytest.raises(mk.ModelError, match="Did you mean 'dry'"):
        solution.value("Dry")


def test_near_sums_stand_for_the_normalised_row():
    def value(chance, **settings):
        model = mk.MDP.from_table([[[(chance, 0, 1)] * 3]], discount=0.9999, **settings)
        return mk.solve(model).values[0]

    assert value(0.333333) == pytest.approx(1e4, abs=1e-6)
    assert value(2, normalize=True) == pytest.approx(1e4, abs=1e-6)


def test_large_arrays_are_borrowed_and_small_ones_are_safe_from_edits():
    matrix, rewards = sparse.eye_array(200_000, format="csr"), np.ones(200_000)
    matrix.data.setflags(write=False)
    model = mk.MDP.from_pairs(matrix, rewards, np.arange(200_000), discount=0.5)
    assert np.shares_memory(model.rows.probabilities, matrix.data)
    assert_allclose(mk.solve(model).values, 2)
    small = np.ones((2, 2))
    world = mk.GridWorld(small, discount=0.5)
    small[:] = 7
    assert_allclose(mk.solve(world).values, 2)
    with pytest.raises(AttributeError, match="replace"):
        world.discount = 0.1


def test_models_and_solutions_can_go_to_other_processes():
    solution = pickle.loads(pickle.dumps(mk.solve(mk.example("classic"))))
    assert mk.solve(solution.model).start_value == solution.start_value


def table_with(*outcomes):
    return lambda: mk.MDP.from_table({"a": {"go": list(outcomes)}}, discount=0.9)


def world_with(rewards=((0, 0), (0, 0)), **settings):
    return lambda: mk.GridWorld(rewards, **{"discount": 0.9, **settings})


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (table_with((0.999, "a", 0)), "'a', action 'go'.*sum to 0.999.*normalize"),
        (table_with((1.5, "a", 0), (-0.5, "a", 0)), "'a', action 'go'.*-0.5"),
        (table_with((1, "a", np.nan)), "'a', action 'go'.*nan"),
        (table_with((1, "a", np.inf)), "'a', action 'go'.*inf"),
        (table_with((1, "A", 0)), "'a', action 'go'.*'A'.*Did you mean 'a'"),
        (table_with((1, "a")), "'a', action 'go'.*expected"),
        (table_with(("a", 1, 0)), "'a', action 'go'.*expected"),
        (table_with(), "'a', action 'go'.*sum to 0"),
        (table_with((1, "a", -np.inf)), "'a': every action is unavailable"),
        (lambda: mk.MDP.from_table([], discount=0.9), "no states"),
        (lambda: mk.MDP.from_arrays(P, R, layout="san", discount=0.9), r"\(3, 5, 5\)"),
        (lambda: mk.MDP.from_arrays(P, R.T, layout="asn", discount=0.9), r"R has shape \(3, 5\)"),
        (lambda: mk.MDP.from_pairs(PAIRS, R.ravel(), STATES + 1, discount=0.9), "state 5"),
        (lambda: mk.MDP.from_pairs(PAIRS, R.ravel(), STATES - 1, discount=0.9), "state -1"),
        (lambda: mk.MDP.from_pairs(PAIRS, R.ravel(), STATES, STATES, discount=0.9), "two rows"),
        (lambda: mk.MDP.from_table(TABLE, discount=0.9, start=[0.5] * 5), "sum to 2.5"),
        (
            lambda: mk.MDP.from_function(
                0, lambda s: [0], lambda s, a: [(1, s + 1, 0)], discount=0.9, max_states=99
            ),
            "still growing after 99 states",
        ),
        (world_with(discount=1.1), "discount must be a number from 0 to 1"),
        (world_with(slip=-0.1), "slip must be"),
        (world_with(terminals=[(2, 0)]), r"\(2, 0\) in terminals is off the grid"),
        (world_with(terminals=[(-1, 0)]), "off the grid"),
        (world_with(walls=[(0, 0)], start=(0, 0)), "is a wall"),
        (world_with(walls=[(0, 0)], terminals=[(0, 0)]), "both a wall and a terminal"),
        (world_with(walls=np.zeros((3, 3), bool)), "shape"),
        (world_with([[0, np.nan]]), r"\(0, 1\) needs a finite reward"),
        (world_with([[None, np.nan]]), r"\(0, 1\) needs a finite reward"),
        (world_with([[0, 0], [0]]), "Row 1 has 1 cells"),
        (lambda: mk.GridWorld.from_text(". .\n. ?", discount=0.9), "Line 2, column 2"),
        (lambda: mk.example("trap").replace(slipp=0), "Did you mean 'slip'"),
    ],
)
def test_mistakes_are_named(build, message):
    with pytest.raises(mk.ModelError, match=message):
        build()


def test_diagonals_slip_by_45_degrees_and_cut_no_corners():
    rewards = [[-1, None, 5], [-1, -1, -1], [-1, -1, 7]]
    world = mk.GridWorld(
        rewards, terminals=[(0, 2), (2, 2)], moves=8, slip=0.2, bump_reward=-10, discount=1
    )
    root = 2**0.5

    def outcomes(action):
        return [outcome[:3] for outcome in world.outcomes(4, world.actions.number(action))]

    assert_allclose(outcomes("down-right"), [(0.8, 8, 7), (0.1, 7, -root), (0.1, 5, -root)])
    assert_allclose(outcomes("right"), [(0.8, 5, -1), (0.1, 4, -11), (0.1, 8, 7)])


def test_cells_have_textbook_names():
    world = mk.example("classic")
    assert (world.to_xy((0, 3)), world.from_xy(1, 1)) == ((4, 3), world.start)
