"""What `test_cluster.py` runs under mpiexec. Rank 0 names each scenario that all have passed."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from block_models import DRIFTS, STEPS, corridor, corridor_by_table, ring
from factored_models import RandomModel
from random_models import linear_program, random_world, sparse_model, tiny_table

import mdpkit as mk
from mdpkit.cluster.problem import ShardProblem
from mdpkit.cluster.team import together, world
from mdpkit.kernels.threads import thread_count

SCENARIOS = []


def scenario(function):
    SCENARIOS.append(function)
    return function


def assert_agrees(solution, model):
    """Rank 0 has the answer of a single process, and a policy that earns it."""
    if world().rank:
        assert solution is None
        return
    expected, earned = mk.solve(model, tol=1e-9), mk.evaluate(model, solution.policy, tol=1e-9)
    assert solution.error_bound <= 1e-6
    for other in (expected, earned):
        within = solution.error_bound + other.error_bound
        np.testing.assert_allclose(solution.values, other.values, rtol=0, atol=within)


def assert_same_horizon(model, steps, final_values=None, given=None):
    solution = mk.solve_horizon_mpi(given or model, steps, final_values=final_values)
    if world().rank == 0:
        expected = mk.solve_horizon(model, steps, final_values=final_values)
        within = solution.error_bound + expected.error_bound
        np.testing.assert_allclose(solution.values, expected.values, rtol=0, atol=within)
        np.testing.assert_array_equal(solution.policy, expected.policy)


@scenario
def every_method_agrees_with_a_linear_program(comm, folder):
    methods = [None, mk.ValueIteration(), mk.ValueIteration(in_place=True)]
    for seed, method in enumerate([*methods, mk.ModifiedPolicyIteration(sweeps=5)]):
        model = sparse_model(seed, 0.8, size=120)
        solution = mk.solve_mpi(model, method)
        assert_agrees(solution, model)
        if solution:
            assert np.abs(solution.values - linear_program(model)).max() <= 1.01e-6


@scenario
def the_policy_heads_for_a_distant_goal(comm, folder):
    for step_reward in (0.0, -1.0):
        rewards = np.full((90, 2), step_reward)
        rewards[-1] = 1
        solution = mk.solve_mpi(mk.GridWorld(rewards, terminals=rewards > 0, discount=0.5))
        assert solution is None or (solution.policy[:-2] == 1).all()


@scenario
def grids_agree(comm, folder):
    for seed in range(8):
        model = random_world(seed, 0.8, largest=12)
        assert_agrees(mk.solve_mpi(model), model)


@scenario
def a_rank_may_have_no_states(comm, folder):
    for discount in (0.5, 1):
        model = mk.MDP.from_table([[[(0.5, 0, -1.0), (0.5, 0, -1.0, True)]]], discount=discount)
        assert_agrees(mk.solve_mpi(model), model)
        assert_same_horizon(model, 3)
    assert_agrees(mk.solve_mpi(ends := mk.MDP.from_table([[], []], discount=1)), ends)


@scenario
def discount_one_agrees_where_states_are_doomed(comm, folder):
    doomed = 0
    for seed in range(25):
        table = [
            [[(chance, to, -1 - abs(paid), done) for chance, to, paid, done in row] for row in rows]
            for rows in tiny_table(seed)
        ]
        model = mk.MDP.from_table(table, discount=1)
        assert_agrees(mk.solve_mpi(model), model)
        doomed += np.isinf(mk.solve(model).values).any()
    assert doomed >= 3


@scenario
def a_trap_on_one_rank_dooms_states_on_the_others(comm, folder):
    # A walk between an exit and a trap, which only the two states nearest the exit can leave.
    table = [[[(0.5, state - 1, -1), (0.5, state + 1, -1)]] for state in range(30)]
    table[0], table[29] = [], [[(1, 29, -1)]]
    for state in (1, 2):
        table[state].append([(1, state - 1, -5)])
    solution = mk.solve_mpi(mk.MDP.from_table(table, discount=1))
    if solution:
        assert solution.values == pytest.approx([0, -5, -10] + [-np.inf] * 27, abs=1e-6)
        assert solution.policy[:4].tolist() == [-1, 1, 1, 0]


@scenario
def a_cheap_loop_does_not_delay_a_dear_exit(comm, folder):
    solution = mk.solve_mpi(mk.MDP.from_table([[[(1, 0, -0.01)], [(1, 1, -1000)]], []], discount=1))
    if solution:
        assert solution.values == pytest.approx([-1000, 0], rel=0, abs=1e-6)
        assert solution.iterations < 10


@scenario
def functions_and_files_agree_with_a_table(comm, folder):
    if comm.rank == 0:
        mk.save(corridor(0.8), folder / "corridor.umb")
    comm.barrier()
    for model in (corridor(0.8), mk.open_model(folder / "corridor.umb")):
        solution = mk.solve_mpi(model)
        assert "rows" not in vars(model)
        assert_agrees(solution, corridor_by_table(0.8))
        assert_same_horizon(corridor_by_table(0.8), 6, np.arange(300.0), model)
    assert_agrees(mk.solve_mpi(corridor(1)), corridor_by_table(1))


@scenario
def horizons_agree(comm, folder):
    for seed in range(6):
        assert_same_horizon(mk.MDP.from_table(tiny_table(seed), discount=1), 5)
    named = {"a": {"x": [(1, "b", 1)], "y": [(1, "a", 0.4)]}, "b": {"y": [(1, "c", 0)]}, "c": {}}
    assert_same_horizon(mk.MDP.from_table(named, discount=1), 4)


@scenario
def a_rank_holds_its_share_and_fetches_only_its_borders(comm, folder):
    size, seen = 60_000, []

    def block(states):
        seen.append(len(states))
        crowded = states[:, None, None] < size // 4  # these have four outcomes, the rest one
        chances = np.where(crowded, DRIFTS[:2], [0, 0, 1, 0])
        return (states[:, None, None] + STEPS) % size, chances, 1.0

    with together(comm) as team:
        problem = ShardProblem(team, mk.BlockModel(block, size, discount=0.5))
    share = problem.operator.local.work / problem.operator.work
    assert share == pytest.approx(1 / comm.size, abs=0.01)
    assert sum(seen) <= problem.operator.halo.own + 2100  # rank 0 also samples the model
    assert problem.operator.halo.bytes_per_exchange <= 4 * 8


@scenario
def ranks_share_the_cores(comm, folder):
    before, during = thread_count(), []
    mk.solve_mpi(ring(10, 0.5), on_step=lambda _: during.append(thread_count()))
    assert max(during) * comm.size <= max(os.cpu_count(), comm.size)
    assert thread_count() == before
    assert "MDPKIT_THREADS" not in os.environ


@scenario
def a_communicator_can_be_given(comm, folder):
    part = comm.Split(comm.rank % 2)
    model = ring(20 + comm.rank % 2, 0.5)
    solution = mk.solve_mpi(model, comm=part)
    assert (solution is None) == (part.rank > 0)
    if solution:
        assert solution.values == pytest.approx(mk.solve(model).values, abs=2e-6)


@scenario
def bad_input_that_one_rank_sees_ends_all(comm, folder):
    def block(states):
        chances = np.where(states[:, None, None] == 97, 0.9, 1.0)
        return states[:, None, None], chances, 0.0

    with pytest.raises(mk.ModelError, match=r"State 97, action 0: its probabilities sum to 0\.9"):
        mk.solve_mpi(mk.BlockModel(block, 100, discount=0.5))
    last = comm.rank == comm.size - 1
    with pytest.raises(mk.ModelError, match="no such file"):
        mk.solve_mpi(lambda: mk.open_model(folder / "absent.umb") if last else ring(9, 0.5))
    if comm.size > 1:
        with pytest.raises(mk.ModelError, match="same call on every rank"):
            mk.solve_mpi(ring(9 + last, 0.5))
        with pytest.raises(mk.ModelError, match="same call on every rank"):
            mk.solve_mpi(ring(9, 0.5), tol=1e-3 if last else None)


@scenario
def a_failure_in_the_middle_ends_all(comm, folder):
    last = comm.rank == comm.size - 1

    def raising(error):
        def on_step(progress):
            if last and progress.iteration == 3:
                raise error

        return on_step

    with pytest.raises(KeyError if last else RuntimeError, match="mine"):
        mk.solve_mpi(ring(50, 0.9), mk.ValueIteration(), on_step=raising(KeyError("mine")))
    with pytest.raises(KeyboardInterrupt) as stop:
        mk.solve_mpi(ring(50, 0.9), mk.ValueIteration(), on_step=raising(KeyboardInterrupt))
    if comm.rank == 0:
        reached, exact = stop.value.solution, mk.solve(ring(50, 0.9))
        assert np.abs(reached.values - exact.values).max() <= reached.error_bound


@scenario
def the_rest_is_refused(comm, folder):
    free_on_one_rank = [[[(1, state + 1, -1.0 * (state != 7))]] for state in range(9)] + [[]]
    with pytest.raises(mk.ModelError, match="needs a cost on every step"):
        mk.solve_mpi(mk.MDP.from_table(free_on_one_rank, discount=1))
    with pytest.raises(mk.ModelError, match="cannot run under MPI"):
        mk.solve_mpi(ring(9, 0.5), mk.PolicyIteration())
    with pytest.raises(mk.ModelError, match="GB of memory"):
        mk.solve_mpi(ring(10**13, 0.5))
    with pytest.raises(mk.ConvergenceError, match="cannot be proven"):
        mk.solve_mpi(ring(9, 0.5), tol=1e-30)


@scenario
def a_checkpoint_is_shared_with_a_single_process(comm, folder):
    path, method = folder / "shared.ckpt", mk.ValueIteration()
    if comm.rank == 0:
        fresh = mk.solve(corridor(0.8), method)
        mk.solve_resumable(corridor(0.8), path, method, tol=1e-3)
    resumed = mk.solve_mpi(corridor(0.8), method, checkpoint=path)
    assert_agrees(resumed, corridor_by_table(0.8))
    if resumed:
        assert resumed.iterations < fresh.iterations * 0.7
        assert mk.solve_resumable(corridor(0.8), path, method).iterations == 1
    comm.barrier()
    saved = path.read_bytes()
    with pytest.raises(mk.ModelError, match="another model"):
        mk.solve_mpi(corridor(0.7), checkpoint=path)
    assert path.read_bytes() == saved


@scenario
def factored_models_agree_and_need_no_rows(comm, folder):
    for seed in range(12):
        model = RandomModel(seed, costly=seed < 3).build(1 if seed < 3 else 0.8)
        if model.largest_reward < 100:  # or the reference cannot be had to 1e-9
            assert_agrees(mk.solve_mpi(model), model)
    model, path = mk.example("perishable", life=3), folder / "perishable.ckpt"
    assert_agrees(mk.solve_mpi(model, checkpoint=path), model)
    assert_same_horizon(model, 3)
    assert "rows" not in vars(model)
    if comm.rank == 0:
        assert mk.solve_resumable(model, path).iterations == 1
    model = mk.example("savings", discount=0.5)
    assert_agrees(mk.solve_mpi(model, mk.ValueIteration(in_place=True)), model)


def main(folder):
    for function in SCENARIOS:
        function(world(), folder)
        world().barrier()
        if world().rank == 0:
            print(function.__name__, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
