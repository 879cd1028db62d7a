"""The proofs for a total reward, fed values, policies and guesses that are wrong on purpose."""

import math
from fractions import Fraction
from itertools import product
from math import inf

import exact
import numpy as np
import pytest
from own_operators import Case, random_case

import mdpkit as mk
from mdpkit.solvers.method import Claim, Search, Trial
from mdpkit.solvers.methods.improvement import guess
from mdpkit.solvers.operators import OperatorModel, operator_for
from mdpkit.solvers.operators.base import StepCost
from mdpkit.solvers.proof.bound import ANY_BOUND
from mdpkit.solvers.proof.corrections import most_total
from mdpkit.solvers.proof.problem import Problem, distance, reduce

FORMS = ["sparse", "stencil", "plain", "tight", "inexact"]
QUICK, TIGHTEST = inf, 1e-200  # as `enough`


def scaled_guess(factor):
    def wrong(operator, choices, residual):
        for values, better in guess(operator, choices, residual):
            yield operator.pinned(values * factor), better

    return wrong


def idle_guess(operator, choices, residual):
    yield operator.pinned(0.0), np.where(operator.terminal, -1, 0).astype(np.int32)


GUESSES = [guess, scaled_guess(0.01), scaled_guess(-1), idle_guess]


def stated(case):
    return Problem(OperatorModel(case.operator), case.operator)


def checked_bound(case, values, choices=None, enough=TIGHTEST, guesser=guess, problem=None):
    """The bound on the operator's `values`, once it is seen to hold for the exact model."""
    problem = problem or stated(case)
    operator, kept = problem.operator, choices is not None
    values = np.array(values, float)
    if kept:
        backup = operator.backup(values, inf, np.array(choices, np.int32), with_values=False)
    else:
        backup = operator.backup(values)
    proof = problem.prove(values, backup, guesser, enough, kept)
    assert not kept or np.array_equal(proof.choices, choices)
    case.assert_promise(
        problem.user_values(values), proof.bound, problem.user_policy(proof.choices)
    )
    return proof.bound


def wrong_values(operator, right, rng):
    """From one rounding error up: all too high, all too low, or each its own way."""
    for size in 0, 1e-15, 1e-9, 1e-3, 1, 30:
        signs = [1, -1, rng.normal(size=len(right))][rng.integers(3)]
        nudged = np.nextafter(right, signs * inf) if size == 0 else right + size * signs
        yield size, operator.pinned(nudged)


def solvable(form, discount, count):
    for seed in range(count):
        case = random_case(form, seed, discount)
        if case.best is not None:
            try:
                yield case, reduce(stated(case), guess)
            except mk.ModelError:  # its loops take a graph
                assert case.operator.graph is None
            except mk.UnboundedError:  # rewards that are off may make a loop gain
                assert form == "inexact"


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("discount", [0.6, 0.999, 1])
def test_wrong_values_and_policies(form, discount):
    rng, tight = np.random.default_rng(0), 0
    count = 3 if form == "stencil" else 10 if discount == 1 else 4
    for case, problem in solvable(form, discount, count):
        operator = problem.operator
        right = problem.inner_values(np.array(case.best, float))
        for size, values in wrong_values(operator, right, rng):
            counts = np.diff(operator.state_starts)
            anything = np.where(counts, rng.integers(np.maximum(counts, 1)), -1)
            for choices in None, anything:
                checked_bound(case, values, choices, QUICK, problem=problem)
                checked_bound(case, values, choices, 1e-9, GUESSES[rng.integers(4)], problem)
            bound = checked_bound(case, values, None, 1e-9, problem=problem)
            if size <= 1e-9 and form != "inexact":
                assert bound <= 1e-6
            tight += bound < inf
    assert tight > count


def one_state(form, reward, discount=1, stays=0.0):
    """It is worth reward / (1 - discount * stays), which leaves a proof no room to spare."""
    row = [(p, to, reward) for p, to in ((stays, 0), (1 - stays, 1)) if p]
    return Case(form, [[row], []], discount)


@pytest.mark.parametrize("enough", [QUICK, TIGHTEST])
def test_the_discounted_bound_is_rounded_up(enough):
    rng = np.random.default_rng(0)
    for discount, value in zip(rng.random(40), rng.normal(size=40), strict=True):
        case = one_state("tight", 1, discount, stays=1)
        bound = checked_bound(case, [value, 0], enough=enough)
        assert bound == pytest.approx(abs(value - 1 / (1 - discount)), rel=1e-12)
        checked_bound(case, [0, 0], enough=enough, guesser=idle_guess)


@pytest.mark.parametrize("discount", [0.5, 1])
def test_rewards_that_are_as_far_off_as_the_operator_admits(discount):
    for reward, enough in product((1, -1), (QUICK, TIGHTEST)):
        case = one_state("inexact", reward, discount)
        checked_bound(case, [case.operator.rewards[0] - reward, 0], enough=enough)
    case = Case("inexact", [[[(1, 0, 0)], [(1, 1, 1)]], []], discount)
    problem = reduce(stated(case), guess)
    checked_bound(case, problem.operator.pinned(case.operator.rewards[1]), problem=problem)


@pytest.mark.parametrize("form", ["sparse", "plain"])
@pytest.mark.parametrize("enough", [QUICK, 0.0])
def test_underflow(form, enough):
    for reward, value in (5e-324, 1e-323), (7e-322, 1e-321), (0, 5e-324):
        checked_bound(one_state(form, reward, 0.9, stays=1), [value, 0], enough=enough)
    checked_bound(one_state(form, 5e-324, 0.3, stays=1), [0, 0], enough=enough)
    ending = one_state(form, 5e-324, stays=0.3)
    ending.operator.step_cost = None
    checked_bound(ending, [5e-324, 0], enough=enough)
    assert checked_bound(one_state(form, 0, 0.9), [0, 0], enough=enough) == 0


@pytest.mark.parametrize("form", ["sparse", "plain"])
@pytest.mark.parametrize("discount", [0.5, 1])
def test_values_that_agree_with_a_wrong_terminal_value(form, discount):
    assert checked_bound(one_state(form, 1, discount), [1 + 8 * discount, 8]) == inf


def test_a_share_of_the_states_gets_no_slow_proof():
    case = one_state("sparse", 1)
    assert checked_bound(case, [1, 0]) < inf
    case.operator.has_every_state, case.operator.step_cost = False, None
    assert checked_bound(case, [1, 0]) == inf


@pytest.mark.parametrize("form", ["sparse", "plain", "tight"])
def test_the_step_cost_is_only_a_guess(form):
    for overstated, ceiling, error in product((1, 3, 1e3), (0, -7, -50), (-2, -1e-3, 1e-3, 9, 40)):
        case = one_state(form, -1, stays=0.875)
        case.operator.step_cost = StepCost(overstated, ceiling)
        bound = checked_bound(case, [error - 8, 0], enough=QUICK)
        assert bound < 2e-3 or overstated > 1 or abs(error) > 1
    case = one_state(form, 1)
    case.operator.step_cost = StepCost(1e-20, 0)
    assert checked_bound(case, [1, 0], enough=QUICK) >= 0


def test_the_step_costs_guesses_are_rounded_too():
    for value, cost in product((-1.7, -1.3, -1.1), np.geomspace(1, 200, 25)):
        case = one_state("tight", value)
        case.operator.step_cost = StepCost(cost, 0)
        for wrong in math.nextafter(value, 0), math.nextafter(value, -2):
            checked_bound(case, [wrong, 0], enough=QUICK)


@pytest.mark.parametrize("form", ["sparse", "plain"])
@pytest.mark.parametrize("guesser", GUESSES)
def test_a_rival_that_runs_far_longer_on_a_tiny_advantage(form, guesser):
    rival = [(1 - 2.0**-20, 0, 2.0**-20), (2.0**-20, 1, 1)]
    case = Case(form, [[[(1, 1, 1)], rival], [[(1, 2, 0)]], []], 1)
    assert checked_bound(case, [1, 0, 0], [0, 0, -1], guesser=guesser) > 0.99


@pytest.mark.parametrize("guesser", GUESSES)
def test_a_policy_that_never_ends_however_little_it_loses_a_step(guesser):
    case = Case("sparse", [[[(1, 0, -1e-20)], [(1, 1, 1)]], [[(1, 2, 0)]], []], 1)
    assert checked_bound(case, [1, 0, 0], [0, 0, -1], guesser=guesser) == inf
    assert checked_bound(case, [1, 0, 0]) < 1e-12


def test_a_policy_that_ties_and_never_ends():
    """No reduction has merged this loop, so only the check that the policy ends stands guard."""
    case = Case("sparse", [[[(1, 0, 0)], [(1, 1, 1)]], []], 1)
    assert checked_bound(case, [1, 0], [0, -1]) == inf


@pytest.mark.parametrize("form", ["sparse", "plain", "tight"])
@pytest.mark.parametrize("guesser", GUESSES)
def test_a_plateau_that_is_too_low(form, guesser):
    """Both states are worth 1. The second has the error of the first, and more of its own."""
    case = Case(form, [[[(1, 2, 1)]], [[(0.5, 0, 0), (0.5, 1, 0)]], []], 1)
    for low, lower, enough in product((0, 1e-13, 1e-7, 0.1), (0, 1e-7, 0.2), (1e-6, 1, ANY_BOUND)):
        checked_bound(case, [1 - low, 1 - low - lower, 0], enough=enough, guesser=guesser)


def test_the_headroom_of_a_plateau_is_rounded_up():
    for value in np.random.default_rng(0).random(30) / 8:
        case = one_state("tight", 0.5 + value)
        case.operator.step_cost = None
        checked_bound(case, [value, 0], enough=2.0)


@pytest.mark.parametrize("form", ["sparse", "plain"])
def test_the_constant_that_covers_rewards_at_the_end_is_checked(form):
    operator = one_state(form, 1, stays=0.875).operator
    choices = np.array([0, -1], np.int32)
    assert 8 <= most_total(operator, choices, idle_guess, inf)[0] <= 16
    operator.exit_probabilities = np.ones(1)
    assert most_total(operator, choices, idle_guess, inf)[0] >= 8


@pytest.mark.parametrize("guesser", GUESSES)
@pytest.mark.parametrize("discount", [0.5, 1])
def test_the_most_total_counts_terminal_values(guesser, discount):
    for reward in 0.0, 1.0:
        operator = one_state("sparse", 0, discount).operator
        operator = operator.with_rewards(np.array([reward]), ends=np.array([0, 8.0]))
        bound, _ = most_total(operator, np.array([0, -1], np.int32), guesser, TIGHTEST)
        assert bound >= max(8, reward + 8 * discount)


def test_distances_are_rounded_up():
    for near, far in np.random.default_rng(0).random((20, 2)) * [1e-9, 1]:
        assert distance(np.array([near]), np.array([far])) >= Fraction(far) - Fraction(near)
    assert distance(np.array([-inf, 1]), np.array([-inf, 1])) == 0
    assert distance(np.array([np.nan, 1]), np.array([0, 1])) == inf


class Offer(mk.Method):
    """Stops at once on the values that it is given."""

    name = "offer"

    def __init__(self, values):
        self.values = values

    def run(self, search):
        yield Trial(np.array(self.values, float), "sweep", 1, 0.0, Claim.STOP)


def test_values_as_stated_are_as_far_off_as_from_the_reduced_models():
    """States 0 and 1 are one in the reduced model, which reads just one of their values."""
    table = [[[(1, 1, 0)]], [[(1, 0, 0)], [(1, 2, 1)]], []]
    case, model = Case("sparse", table, 1), mk.MDP.from_table(table, discount=1)
    for first, second in product((0, 1e-15, -1e-7, 0.3), repeat=2):
        for step in mk.iterate(model, Offer([1 + first, 1 + second, 0])):
            case.assert_promise(step.values, step.error_bound, step.policy)
        assert step.error_bound <= 10 * (abs(first) + abs(second)) + 1e-9


def test_values_as_stated_are_not_proven_where_some_are_infinite():
    table = [[[(1, 2, 1)]], [[(1, 1, -1)]], []]
    for step in mk.iterate(mk.MDP.from_table(table, discount=1), Offer([1, -5, 0])):
        assert step.error_bound == inf or step.values[1] == -inf
        if step.phase == "reduction":
            break
    assert step.values[1] == -inf


def slow_passage(to, excess, stay):
    """A fair bet but for `excess` rounding errors, made a billion times on the way to a state."""
    rare, half = 2.0**-30, 0.5 - 2.0**-31
    return [(half, stay, 1e6), (half, stay, -1e6 + excess * math.ulp(1e6)), (rare, to, 0)]


DROPPED = {
    "on the way out": [[slow_passage(1, -2, 0)], [[(1, 0, 0)], [(1, 2, 1)]], []],
    "on a way that the policy does not take": [
        [slow_passage(1, -3, 0), [(1, 3, 1)]],
        [[(1, 0, 0)], slow_passage(2, 1, 1)],
        [[(1, 0, 0)], [(1, 3, 1)]],
        [],
    ],
}


@pytest.mark.parametrize("table", DROPPED.values(), ids=DROPPED)
def test_rewards_that_are_dropped_from_a_loop_enter_the_bound(table):
    case, model = Case("sparse", table, 1), mk.MDP.from_table(table, discount=1)
    problem = reduce(Problem(model, case.operator), guess)
    assert problem.is_reduced
    for guesser in GUESSES:
        checked_bound(case, problem.operator.pinned(1.0), guesser=guesser, problem=problem)


def assert_reduced_rightly(case):
    """The reduction refuses just the models with no limit, and otherwise keeps the optimum."""
    try:
        problem = reduce(stated(case), guess)
    except mk.UnboundedError:
        assert case.best is None
    except mk.ModelError:  # its loops take a graph
        assert case.operator.graph is None
    else:
        assert case.best is not None
        right = problem.inner_values(np.array(case.best, float))
        assert checked_bound(case, right, enough=1e-9, problem=problem) <= 1e-9


@pytest.mark.parametrize("form", ["sparse", "plain"])
def test_reductions(form):
    for seed in range(20):
        assert_reduced_rightly(random_case(form, seed, 1))
    for there, back in (1, -1), (2, -1), (1, -2), (1, 0), (0, 0):
        table = [[[(1, 1, there)], [(1, 2, -1)]], [[(1, 0, back)]], []]
        assert_reduced_rightly(Case(form, table, 1))
    assert_reduced_rightly(
        Case(
            form, [[[(1, 0, 0)], [(1, 1, 0)]], [[(1, 0, 0)], [(1, 2, 1)]], [[(1, 3, -0.5)]], []], 1
        )
    )
    assert_reduced_rightly(Case(form, [[[(0.5, 0, 1), (0.5, 0, -1.001)]], []], 1))


@pytest.mark.parametrize(
    "settings",
    [
        {"bump_reward": 2},
        {"rewards": [[0, 0, 0, -1]]},
        {"walls": [(0, 2)]},
        {"rewards": [[-1] * 5], "walls": [(0, 3)], "teleports": {(0, 2): (0, 4)}},
        {"rewards": [[-1] * 2] * 2, "teleports": {(0, 1): (1, 1), (1, 1): (0, 1)}, "slip": 0.5},
    ],
    ids=str,
)
def test_reductions_on_the_stencil(settings):
    stated = {"rewards": [[-1] * 4], "terminals": [(0, 0)], "reward_on": "enter", "discount": 1}
    assert_reduced_rightly(Case.of_world(mk.GridWorld(**stated | settings)))


@pytest.mark.parametrize("form", ["sparse", "inexact"])
@pytest.mark.parametrize("sign", [1, -1])
def test_values_that_the_graph_settles(form, sign):
    """Only the last step pays, and each way to end pays about as much as any other."""
    rng = np.random.default_rng(0)
    for rival in 1, 1 - 2.0**-50, 1 - 1e-4, -1:
        for leaves, prize in rng.random((5, 2)):
            slow = [(1 - leaves, 0, 0), (leaves, 2, sign * prize)]
            case = Case(form, [[slow], [[(1, 2, sign * prize * rival)], [(1, 0, 0)]], []], 1)
            problem = reduce(stated(case), guess)
            right = problem.inner_values(np.array(case.best, float))
            bound = checked_bound(case, right, enough=1e-9, problem=problem)
            assert bound < (1e-9 if form == "sparse" else 0.1)
        case = Case(form, [[slow], [], []], 1)
        problem = reduce(stated(case), guess)
        checked_bound(case, problem.inner_values(np.array(case.best, float)), problem=problem)


def passes_by_state(case, values, choices, bounds, discount=None):
    """Whether these bounds are accepted, in which case they must hold."""
    values, bounds, choices = np.array(values, float), np.array(bounds, float), np.int32(choices)
    if stated(case).prove_by_state(values, choices, bounds, guess).bound == inf:
        return False
    truth = case if discount is None else Case("plain", case.table, discount)
    best, earned = truth.best, truth.earned(tuple(choices.tolist()))
    for at, bound in enumerate(bounds):
        exact.assert_promise(values[at : at + 1], bound, best[at : at + 1], earned[at : at + 1])
    return True


@pytest.mark.parametrize("form", ["sparse", "plain", "tight", "inexact"])
def test_bounds_by_state_that_are_a_little_too_small(form):
    rng = np.random.default_rng(0)
    for discount, stays, error in product((0.6, 1), (0.3, 0.9), (0, 1e-9, -1e-9, 5, -5)):
        case = one_state(form, rng.normal(), discount, stays)
        value = float(case.best[0]) + error
        missed = float(abs(case.best[0] - Fraction(value)))
        for bound in 0, missed / 2, math.nextafter(missed, 0):
            passes_by_state(case, [value, 0], [0, -1], [bound, 0])
        assert passes_by_state(case, [value, 0], [0, -1], [2 * missed + 0.1, 0])


@pytest.mark.parametrize("form", ["sparse", "plain"])
def test_bounds_by_state_with_something_else_wrong(form):
    case = Case(form, [[[(1, 1, 1)], [(1, 1, 2)]], []], 1)
    assert passes_by_state(case, [2, 0], [1, -1], [0.1, 0])
    assert not passes_by_state(case, [1, 0], [0, -1], [0.1, 0])
    assert not passes_by_state(case, [7, 5], [1, -1], [0.1, 0])
    assert not passes_by_state(case, [2, 0], [1, -1], [0.1, -1])
    assert not passes_by_state(case, [2, 0], [2, -1], [9, 0])
    assert not passes_by_state(case, [2, 0], [-1, -1], [9, 0])
    case.operator = case.operator.with_rewards(np.array([-inf, 2]))
    assert not passes_by_state(case, [2, 0], [0, -1], [0.1, 0])
    assert not passes_by_state(one_state(form, 0, 0.9, stays=1), [5e-324, 0], [0, -1], [0, 0])
    written = one_state(form, 2, 0.999999, stays=1)
    passes_by_state(written, [float(written.best[0]), 0], [0, -1], [1e-6, 0], Fraction("0.999999"))


def test_a_backup_that_the_proof_reuses_is_of_the_very_values_and_unedited():
    model = mk.example("trap")
    best, operator = mk.solve(model), operator_for(model)

    def backed_up():
        search, values = Search(operator, None, None, 1e-6), best.values.copy()
        view = values[:]
        search.backup(values).choices[:] = 0
        return search, values, view

    search, values, _ = backed_up()
    assert np.array_equal(search.take_sealed(values).choices, best.policy)
    search, values, view = backed_up()
    view += 1
    assert search.take_sealed(values) is None
