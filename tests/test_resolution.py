"""The policy heads for the reward, however small or alike the values are."""

from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse import csgraph, linalg

import mdpkit as mk
from mdpkit.solvers import tuning
from mdpkit.solvers.method import Trial
from mdpkit.solvers.operators import Operator
from mdpkit.solvers.operators.registry import OperatorModel
from mdpkit.solvers.resolution.rows import RowResolver

UP, DOWN, LEFT, RIGHT = range(4)


def transitions(model):
    rows = model.rows
    arrays = rows.probabilities, rows.targets.astype(int), rows.row_starts.astype(int)
    return sparse.csr_array(arrays, shape=(len(rows.rewards), len(model.states)))


class Products(Operator):
    """A grid that shows neither its board nor its rows."""

    terms = 3

    def __init__(self, world):
        rows, self.discount, self._matrix = world.rows, world.discount, transitions(world)
        self.state_starts, self.rewards = rows.state_starts, world.sign * rows.rewards
        self.terminal_values = world.sign * rows.terminal_values

    def expectation(self, values):
        return self._matrix @ values


def as_matrix(world):
    """Walls and exits become states of one action, which leads to an absorbing state."""
    rows, size, ends = world.rows, len(world.states), np.flatnonzero(world.terminal)
    matrix = sparse.block_diag([transitions(world), np.ones((len(ends) + 1, 1))], format="csr")
    owners = np.concatenate([rows.owners(), ends, [size]])
    rewards = np.concatenate([rows.rewards, rows.terminal_values[ends], [0]])
    order = np.argsort(owners, kind="stable")
    return mk.MDP.from_pairs(
        matrix[order],
        rewards[order],
        owners[order],
        discount=world.discount,
        minimize=world.minimize,
    )


FORMS = {
    "grid": lambda world: world,
    "matrix": as_matrix,
    "products": lambda world: OperatorModel(Products(world), world),
}
each_form = pytest.mark.parametrize("form", FORMS.values(), ids=list(FORMS))


def with_goal(walls, cost=0.0, pits=None, pit_reward=0.0, **settings):
    """The goal is the last cell."""
    exits = np.zeros_like(walls) if pits is None else pits.copy()
    rewards = np.where(exits, pit_reward, -float(cost))
    exits[-1, -1], rewards[-1, -1] = True, 1.0
    sign = -1 if settings.get("minimize") else 1
    return mk.GridWorld(sign * rewards, walls=walls, terminals=exits, **settings)


def floor(side):
    return np.zeros((side, side), bool)


def serpentine(turns, width):
    walls = np.zeros((4 * turns + 1, width), bool)
    walls[1::4, :-1] = walls[3::4, 1:] = True
    return walls


def scattered(side, share, seed):
    cells = np.random.default_rng(seed).random((side, side)) < share
    cells[:3, :3] = cells[-3:, -3:] = False
    return cells


def chain_of(world, policy):
    """The cells that act, and the policy's rows for them."""
    acting = np.flatnonzero(~world.terminal)
    return acting, transitions(world)[world.rows.state_starts[acting] + policy[acting]]


def steps_to_goal(world, policy=None):
    """By intended moves alone: those of the policy, or else the best."""
    certain = world.replace(slip=0)
    owners, rows = (
        chain_of(certain, policy)
        if policy is not None
        else (certain.rows.owners(), transitions(certain))
    )
    pairs, targets = rows.nonzero()
    graph = sparse.csr_matrix((np.ones(len(pairs)), (targets, owners[pairs])), (rows.shape[1],) * 2)
    return csgraph.dijkstra(graph, indices=rows.shape[1] - 1, unweighted=True)


def wins(world, policy):
    """The probability of reaching the goal from the first cell."""
    acting, rows = chain_of(world, policy)
    system = sparse.eye_array(len(acting)) * (1 + 1e-13) - rows[:, acting]
    return linalg.spsolve(system.tocsc(), rows[:, [-1]].toarray().ravel())[0]


def naive_values(world, sweeps):
    """Sweeps from 0 only add and multiply numbers of one sign, so small ones stay accurate."""
    matrix, values = transitions(world), world.rows.terminal_values.copy()
    for _ in range(sweeps):
        worth = world.rows.rewards + world.discount * (matrix @ values)
        values[~world.terminal] = worth.reshape(-1, world.moves).max(axis=1)
    return values


@each_form
@pytest.mark.parametrize("slip", [0, 0.2])
@pytest.mark.parametrize(("discount", "cost"), [(0.5, 0), (0.5, 1), (0.9, 0), (0.9, 0.04)])
def test_a_corridor_too_long_for_float64_is_walked_to_its_end(form, discount, cost, slip):
    world = with_goal(serpentine(7, 75), cost, discount=discount, slip=slip)
    solution = mk.solve(form(world))
    assert solution.error_bound <= 1e-6
    assert np.array_equal(steps_to_goal(world, solution.policy), steps_to_goal(world))


@settings(max_examples=25)
@given(
    seed=st.integers(0, 1000),
    form=st.sampled_from(list(FORMS)),
    discount=st.sampled_from([0.01, 0.3, 0.6]),
    cost=st.sampled_from([0, 0.3]),
    reward_on=st.sampled_from(["enter", "leave"]),
    minimize=st.booleans(),
    teleports=st.sampled_from([{}, {(1, 1): (38, 38)}, {(37, 38): (0, 0)}]),
)
def test_without_slip_every_route_is_a_shortest_one(seed, form, **settings):
    world = with_goal(scattered(40, 0.25, seed), **settings)
    policy = mk.solve(FORMS[form](world)).policy
    assert np.array_equal(steps_to_goal(world, policy), steps_to_goal(world))


class Damped(mk.Method):
    name = "damped"

    def run(self, search):
        values = search.first_values()
        for sweep in count(1):
            backup = search.backup(values)
            yield Trial(values, "sweep", sweep, backup.delta, search.claim(backup.excess))
            values = (values + backup.values) / 2


METHODS = [
    mk.ValueIteration(),
    mk.ValueIteration(in_place=True),
    mk.ModifiedPolicyIteration(),
    mk.PolicyIteration(),
    Damped(),
]


@each_form
@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_each_method_is_followed_by_one_step_of_resolution(form, method):
    world = with_goal(serpentine(3, 25), 1, discount=0.5, slip=0.1)
    *own, last = mk.iterate(form(world), method)
    assert last.phase == "resolution"
    assert "resolution" not in {step.phase for step in own}
    assert (last.solution.method, last.iteration) == (method.name, own[-1].iteration)
    assert np.array_equal(steps_to_goal(world, last.policy), steps_to_goal(world))


@pytest.mark.parametrize("form", ["grid", "matrix"])
def test_a_relative_tolerance_is_resolved_too(form):
    world = with_goal(serpentine(3, 25), 1, discount=0.5, slip=0.1)
    solution = mk.solve(FORMS[form](world), rtol=1e-6)
    assert (solution.error_bounds <= 1e-6 * np.abs(solution.values)).all()
    assert np.array_equal(steps_to_goal(world, solution.policy), steps_to_goal(world))


@pytest.mark.parametrize(("updates", "finishes"), [(300, True), (0, False)])
def test_a_map_as_rows_is_solved_outward_from_its_goal(monkeypatch, updates, finishes):
    monkeypatch.setattr(tuning, "OUTWARD_UPDATES", updates)
    world = with_goal(scattered(30, 0.1, 4), discount=0.6, slip=0.3)
    first, *_, last = mk.iterate(as_matrix(world))
    assert (first.phase == "outward") == finishes
    assert (first if finishes else last).values[:-1] == pytest.approx(
        naive_values(world, 200), rel=1e-3, abs=0
    )


def test_a_small_model_is_resolved_too(each_kernel_mode):
    world = with_goal(np.zeros((1, 90), bool), 1, discount=0.5)
    assert (mk.solve(world).policy[:-1] == RIGHT).all()


def test_a_grid_is_resolved_in_each_kernel_mode(each_kernel_mode):
    world = with_goal(floor(13), 1, scattered(13, 0.05, 0), -1 / 0.99, discount=0.01, slip=0.1)
    assert wins(world, mk.solve(world).policy) > 0.99


def test_a_stop_of_ones_own_keeps_the_textbook_result():
    world = with_goal(floor(20), discount=0.5)
    steps = list(mk.iterate(world, mk.ValueIteration(theta=1e-3)))
    assert {step.phase for step in steps} == {"sweep"}
    assert steps[-1].values[0] == 0


@pytest.mark.parametrize("name", ["classic", "machine", "inventory", "gambler"])
def test_where_the_tolerance_tells_actions_apart_there_is_no_such_step(name):
    assert "resolution" not in {step.phase for step in mk.iterate(mk.example(name))}


def test_a_walled_off_pocket_is_no_reason_to_resolve():
    walls = floor(7)
    walls[2, :3] = walls[:2, 2] = True
    assert "resolution" not in {step.phase for step in mk.iterate(with_goal(walls, discount=0.9))}


def test_an_absorbing_state_with_twin_actions_is_no_reason_to_resolve():
    moves = np.array([[[0.5, 0.5], [0, 1]], [[0.9, 0.1], [0, 1]]])
    model = mk.MDP.from_arrays(moves, [[1.0, 0.0], [0.0, 0.0]], layout="asn", discount=0.9)
    assert [step.phase for step in mk.iterate(model)] == ["improvement"]


@each_form
@pytest.mark.parametrize("moves", [4, 8])
def test_tiny_values_are_right_to_three_digits(form, moves):
    world = with_goal(scattered(45, 0.1, 3), discount=0.4, slip=0.3, moves=moves)
    expected = naive_values(world, 400)
    assert 0 < expected[0] < 1e-20
    assert mk.solve(form(world)).values[: 45 * 45] == pytest.approx(expected, rel=1e-3, abs=0)


@each_form
def test_stale_starting_values_do_not_hide_the_way(form):
    world = with_goal(floor(40), discount=0.5, slip=0.2)
    model = form(world)
    start = np.resize(mk.solve(world).values[::-1], len(model.states))
    solution = mk.solve(model, values=start)
    assert solution.values[:1600] == pytest.approx(naive_values(world, 300), rel=1e-3, abs=0)


@pytest.mark.parametrize("form", ["grid", "matrix"])
@pytest.mark.parametrize(("holes", "discount"), [(0.1, 0.9), (0.2, 0.99), (0.24, 1)])
def test_a_lake_is_won_as_often_as_by_the_exact_policy(form, holes, discount):
    world = with_goal(floor(40), 0, scattered(40, holes, 1), discount=discount, slip=2 / 3)
    values = naive_values(world, 6000 if discount == 1 else 2000)
    exact = mk.greedy_policy(world.replace(discount=min(discount, 1 - 1e-9)), values)
    assert 0 < values[0] < 1e-4
    assert wins(world, mk.solve(FORMS[form](world)).policy) >= 0.99 * wins(world, exact) > 0


def test_policy_iteration_takes_over_from_sweeps_that_run_out(monkeypatch):
    monkeypatch.setattr(tuning, "RESOLUTION_UPDATES", 0)
    world = with_goal(floor(14), discount=0.3, slip=0.2)
    values = mk.solve(as_matrix(world), mk.ValueIteration()).values[:-1]
    assert values == pytest.approx(naive_values(world, 100), rel=1e-6, abs=0)


@each_form
@pytest.mark.parametrize("pit_reward", [-2, -5])  # the first is just what wandering is worth
def test_a_route_keeps_clear_of_pits(form, pit_reward):
    pits = scattered(70, 0.02, 2)
    world = with_goal(floor(70), 1, pits, pit_reward, discount=0.5, slip=0.2, reward_on="leave")
    solution = mk.solve(form(world))
    acting, rows = chain_of(world, solution.policy)
    far = steps_to_goal(world)[acting] > 60
    least_risks = (transitions(world) @ pits.ravel()).reshape(-1, 4).min(axis=1)
    assert np.array_equal((rows @ pits.ravel())[far], least_risks[far])
    assert wins(world, solution.policy) > 0.5


@each_form
def test_where_no_move_is_likely_a_route_still_makes_headway(form):
    world = with_goal(floor(45), 1, discount=0.4, slip=2 / 3)
    acting, rows = chain_of(world, mk.solve(form(world)).policy)
    steps = linalg.spsolve(
        (sparse.eye_array(len(acting)) - rows[:, acting]).tocsc(), acting * 0 + 1.0
    )
    assert steps[0] < 2 * -mk.solve(world.replace(discount=1)).values[0]


@each_form
def test_a_rewarding_cell_that_is_no_exit_draws_the_policy(form):
    rewards = np.full((3, 120), -1.0)
    rewards[-1, -1] = 0
    world = mk.GridWorld(rewards, discount=0.5)
    assert np.array_equal(steps_to_goal(world, mk.solve(form(world)).policy), steps_to_goal(world))


def test_resolved_values_that_fail_the_proof_are_not_returned(monkeypatch):
    monkeypatch.setattr(RowResolver, "resolved", lambda _, values, *rest: (values + 0.01, True))
    world = with_goal(np.zeros((1, 90), bool), discount=0.5)
    solution = mk.solve(world)
    assert solution.error_bound <= 1e-6
    assert solution.values == pytest.approx(
        naive_values(world, 100), abs=solution.error_bound + 1e-15
    )


@each_form
@pytest.mark.parametrize(("cost", "discount"), [(0, 0.5), (1, 0.5), (1, 0.1)])
def test_only_moves_towards_the_goal_tie(form, cost, discount):
    world = with_goal(floor(50), cost, discount=discount)
    solution, expected = mk.solve(form(world)), np.zeros((50, 50, 4), bool)
    expected[:-1, :, DOWN] = expected[:, :-1, RIGHT] = True
    assert np.array_equal(solution.ties()[:2499], expected.reshape(-1, 4)[:-1])
    assert solution.ties(within=1e-6)[0].all()


def test_labels_and_arrows_show_the_finer_ties():
    solution = mk.solve(with_goal(floor(50), 1, discount=0.5))
    assert solution.optimal_actions((0, 0)) == ["down", "right"]
    assert np.array_equal(solution.close_ties(), solution.ties())


@pytest.mark.parametrize("form", ["grid", "matrix"])
@pytest.mark.parametrize("discount", [0.5, 0.9])
def test_true_ties_survive_resolution(form, discount):
    solution = mk.solve(FORMS[form](with_goal(floor(90), discount=discount, slip=0.2)))
    assert solution.ties()[: 90 * 90 - 1 : 91, [DOWN, RIGHT]].all()


@pytest.mark.parametrize("form", ["grid", "matrix"])
@pytest.mark.parametrize("slip", [0, 0.2])
@pytest.mark.parametrize("cost", [0, 1])
def test_walking_into_a_wall_far_from_the_goal_is_a_mistake(form, cost, slip):
    model = FORMS[form](with_goal(floor(50), cost, discount=0.5, slip=slip))
    policy = mk.solve(model).policy.copy()
    assert not len(mk.judge(model, policy).mistakes)
    policy[[3, 100]] = UP, LEFT
    assert sorted(mk.judge(model, policy).mistakes) == [3, 100]


@pytest.mark.parametrize("method", [None, mk.ModifiedPolicyIteration()], ids=repr)
def test_near_ties_do_not_keep_the_residual_up(method):
    """Far from the goal many actions tie within the tolerance, and following one loses as much."""
    for seed in range(3):
        lots = np.random.default_rng(seed).random((70, 70))
        rewards = np.select([lots < 0.0005, lots < 0.03], [1.0, -1.0], -0.01)
        cells = {"walls": lots > 0.9, "terminals": lots < 0.03}
        for discount in 0.7, 0.8:
            model = as_matrix(mk.GridWorld(rewards, **cells, slip=0.2, discount=discount))
            solution = mk.solve(model, method, values=np.zeros(len(model.states)))
            assert (solution.method, solution.iterations < 40) == (
                "modified policy iteration",
                True,
            )
