"""`rtol`, `solve_reach` and `must_end`, against exact fractions and closed forms."""

from fractions import Fraction
from itertools import product

import exact
import numpy as np
import pytest
from command_line import fact, run, solved
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from random_models import METHODS, as_mdp, tiny_table

import mdpkit as mk

seeds = st.integers(0, 10**6)


def assert_promise_by_state(solution, best, earned, sign=1):
    assert solution.error_bounds.max() <= solution.error_bound
    for state, bound in enumerate(solution.error_bounds):
        own = slice(state, state + 1)
        exact.assert_promise(sign * solution.values[own], bound, best[own], earned[own])


def assert_within(solution, rtol, tol=0.0):
    finite = np.isfinite(solution.values)
    assert np.all((solution.error_bounds <= tol + rtol * np.abs(solution.values))[finite])


def widely_scaled(table, seed):
    """Rewards of one sign, whose sizes differ from state to state by up to 90 digits."""
    rng = np.random.default_rng(seed)
    scales = rng.choice([-1, 1]) * 10.0 ** rng.choice([-80, -30, 0, 10], len(table))
    return [
        [[(p, to, abs(paid) * scale, done) for p, to, paid, done in row] for row in own]
        for own, scale in zip(table, scales, strict=True)
    ]


@settings(max_examples=250)
@given(seeds, st.sampled_from([0, 0.5, 0.95, 1, 1]), st.sampled_from(METHODS), st.booleans())
def test_each_state_is_within_its_own_share(seed, discount, method, one_sign):
    table, tol = (
        (widely_scaled(tiny_table(seed), seed), 0) if one_sign else (tiny_table(seed), 1e-9)
    )
    rows = exact.rows_of(table)
    best = exact.optimum(rows, lambda policy: exact.policy_values(rows, policy, discount))
    if best is not None:
        model = mk.MDP.from_table(table, discount=discount)
        solution = mk.solve(model, method, rtol=1e-6, tol=tol)
        assert_promise_by_state(
            solution, best, exact.policy_values(rows, solution.policy, discount)
        )
        assert_within(solution, 1e-6, tol)


@settings(max_examples=60)
@given(seeds, st.sampled_from([0.5, 0.99]))
def test_a_random_policy_is_evaluated_to_its_own_share(seed, discount):
    table = widely_scaled(tiny_table(seed), seed)
    model, rows = mk.MDP.from_table(table, discount=discount), exact.rows_of(table)
    chain = exact.mixed(rows, [[1] * 3] * len(rows))
    earned = exact.policy_values(chain, [0] * len(rows), discount)
    valuation = mk.evaluate(model, "uniform", rtol=1e-9)
    assert_promise_by_state(valuation, earned, earned)
    assert_within(valuation, 1e-9)


def ruin(size, up):
    """A walk that pays 1 at the top, with a worse way of walking too."""

    def outcomes(capital, action):
        rise = up / (1 + action)
        return [(rise, capital + 1, float(capital + 1 == size)), (1 - rise, capital - 1, 0.0)]

    table = [[outcomes(at, a) for a in range(2 * (0 < at < size))] for at in range(size + 1)]
    return mk.MDP.from_table(table, discount=1)


@pytest.mark.parametrize(
    ("size", "method"),
    [(74, None), (74, mk.ValueIteration()), (200, mk.PolicyIteration()), (250, None)],
)
def test_a_chance_of_1e_minus_70_to_six_digits(size, method):
    solution = mk.solve(ruin(size, 0.1), method, rtol=1e-6)
    closed_form = [float(Fraction(9**at - 1, 9**size - 1)) for at in range(size)]
    assert closed_form[1] < 1e-69
    assert_allclose(solution.values[:-1], closed_form, rtol=1e-6)
    assert_within(solution, 1e-6)
    assert solution.optimal_actions(1) == [0]


@pytest.mark.parametrize("form", [lambda world: world, as_mdp])
@pytest.mark.parametrize("method", [None, mk.ValueIteration(), mk.ModifiedPolicyIteration()])
def test_far_cells_of_a_discounted_grid(form, method):
    rewards, walls = np.zeros((3, 160)), np.zeros((3, 160), bool)
    rewards[0, 0], walls[:, 150] = 1, True
    world = mk.GridWorld(rewards, walls=walls, terminals=rewards > 0, slip=0, discount=0.3)
    solution = mk.solve(form(world), method, rtol=1e-6)
    expected = 0.3 ** (np.indices((3, 160)).sum(axis=0) - 1.0)
    expected[0, 0] = expected[:, 150:] = 0
    assert_allclose(solution.values, expected.ravel(), rtol=1e-6)
    assert_within(solution, 1e-6)


def test_a_factored_model_with_tiny_values():
    def step(place, push, luck):
        return {"place": np.minimum(place + push * luck, 199)}, 1.0 * (place == 199)

    shocks = {"luck": mk.Shock([0, 1], [0.5, 0.5])}
    model = mk.FactoredModel(
        step, states={"place": range(200)}, actions={"push": [0, 1]}, shocks=shocks, discount=0.5
    )
    solution = mk.solve(model, rtol=1e-7)
    assert_allclose(solution.values, 2 * 3.0 ** -np.arange(199, -1, -1), rtol=1e-7)
    assert_within(solution, 1e-7)


def test_costs_that_can_be_avoided_are_exactly_0():
    size = 300
    ring = [
        [[(0.5, (at + 1) % size, 0), (0.5, at - 1 + size * (at == 0), 0)], [(1, size, 0)]]
        for at in range(size)
    ]
    table = [*ring, [[(0.5, 0, 1e-40), (0.5, size, 1e-40)]]]
    solution = mk.solve(mk.MDP.from_table(table, discount=0.9, minimize=True), rtol=1e-6)
    assert not solution.values[:size].any()
    assert not solution.error_bounds[:size].any()
    assert solution.values[size] == pytest.approx(1e-40 / 0.55, rel=1e-6, abs=0)


def test_a_value_that_cancels_to_0_needs_tol():
    table = {"bet": [[(0.5, "up", 0), (0.5, "down", 0)]], "up": [], "down": []}
    model = mk.MDP.from_table(table, discount=0.9, terminals={"up": 0.1, "down": -0.1})
    with pytest.raises(mk.ConvergenceError, match=r"state 'bet' is worth .* Give tol too"):
        mk.solve(model, rtol=1e-6)
    assert_within(mk.solve(model, rtol=1e-6, tol=1e-12), 1e-6, 1e-12)


def arrival_table(table, goal, avoid, sign):
    """Pays `sign` for each arrival, even by a step that is done, and ends there."""
    return [
        [[(p, to, sign * (to in goal), done) for p, to, _, done in row] for row in own]
        * (state not in goal | avoid)
        for state, own in enumerate(table)
    ]


@settings(max_examples=300)
@given(seeds, st.booleans(), st.sampled_from([None, None, *METHODS]), st.sampled_from([None, 1e-8]))
def test_the_chance_of_arriving(seed, minimize, method, rtol):
    table, rng, sign = (
        tiny_table(seed, nasty=seed % 3 == 0),
        np.random.default_rng(seed),
        1 - 2 * minimize,
    )
    goal, avoid = ({*rng.integers(len(table), size=count).tolist()} for count in (1, seed % 2))
    rows, ahead = (
        exact.rows_of(arrival_table(table, goal, avoid, sign)),
        [sign * (s in goal) for s in range(len(table))],
    )

    def chances(policy):
        return [v + at for v, at in zip(exact.policy_values(rows, policy, 1), ahead, strict=True)]

    model = mk.MDP.from_table(table, discount=0.5)
    method = method if seed % 3 else None  # sweeps would take an age to feel a chance of 1e-9
    solution = mk.solve_reach(model, goal, avoid, minimize, method=method, rtol=rtol)
    best = exact.optimum(rows, chances)
    assert_promise_by_state(solution, best, chances(solution.policy), sign)
    assert_within(solution, rtol or 0, 0 if rtol else 1e-6)
    assert np.array_equal(solution.policy < 0, model.terminal)
    if method is None:
        assert all(
            v == sign * b for v, b in zip(solution.values, best, strict=True) if b in (0, sign)
        )


def test_goals_are_labels_lists_masks_or_functions():
    world = mk.example("classic")
    mask = np.zeros(world.shape, bool)
    mask[0, 3] = True
    forms = [(0, 3), [(0, 3)], [[0, 3]], {(0, 3)}, mask, mask.ravel().tolist(), np.argwhere(mask)]
    for goal in [*forms, lambda cell: cell == (0, 3)]:
        solution = mk.solve_reach(world, goal, avoid=[(0, 0), (2, 2)])
        assert solution.target.goal.tolist() == mask.ravel().tolist()
        assert solution.value((0, 2)) == solution.value((0, 3)) == 1
        assert solution.value((0, 0)) == solution.value((1, 0)) == 0
    assert solution.q_values[2].max() == 1
    for goal, cause in [((9, 9), r"no cell \(9, 9\)"), (mask[:2], "shape")]:
        with pytest.raises(mk.ModelError, match=cause):
            mk.solve_reach(world, goal)


def test_a_gymnasium_goal_is_entered_by_a_step_that_is_done():
    lake = mk.from_gymnasium("FrozenLake-v1", discount=0.9)
    assert mk.solve_reach(lake, 15).start_value == pytest.approx(14 / 17, abs=1e-9)
    with pytest.raises(mk.ModelError, match="mask of 0s and 1s"):
        mk.solve_reach(lake, [0] * 15 + [1])


def values_if_it_ends(rows, policy):
    chances, rewards = exact.chain_of(rows, policy)
    endless = set().union(*exact.loops_of(chances, rewards))
    values = exact.totals(chances, rewards, 1, dict.fromkeys(endless, 0))
    reach = exact.reach_of(chances)
    return [-exact.INF if seen & endless else v for seen, v in zip(reach, values, strict=True)]


@settings(max_examples=300)
@given(seeds, st.sampled_from([None, None, *METHODS]))
def test_only_policies_that_end_count(seed, method):
    table = tiny_table(seed)
    rows, model = exact.rows_of(table), mk.MDP.from_table(table, discount=1)
    best = exact.optimum(rows, lambda policy: values_if_it_ends(rows, policy))
    can_end = {state for state, value in enumerate(best) if value > -exact.INF}
    chains = [exact.chain_of(rows, each) for each in product(*(range(len(a) or 1) for a in rows))]
    if any(
        loop <= can_end and gain >= 0 and any(rewards[state] for state in loop)
        for chances, rewards in chains
        for loop, gain in exact.loops_of(chances, rewards).items()
    ):
        with pytest.raises(mk.UnboundedError):
            mk.solve(model, method, must_end=True)
        return
    solution = mk.solve(model, method, must_end=True)
    assert solution.error_bound <= 1e-6
    assert_promise_by_state(solution, best, values_if_it_ends(rows, solution.policy))


def platform(**settings):
    table = {
        "east": {"cross": [(1, "west", 0)], "ride": [(1, "home", 5)]},
        "west": {"cross": [(1, "east", 0)], "ride": [(1, "home", 3)]},
        "home": {},
    }
    return mk.MDP.from_table(table, minimize=True, start="east", **settings)


def test_the_summary_says_when_the_cheapest_trip_never_leaves():
    staying, leaving = (mk.solve(platform(discount=1), must_end=each) for each in (False, True))
    assert (staying.start_value, leaving.start_value) == (0, 3)
    assert "must_end=True" in str(staying)
    assert "never end" not in str(leaving)
    assert mk.evaluate(leaving.model, staying).start_value == np.inf
    assert "never end" in str(mk.solve(platform(discount=0.9)))
    assert "never end" not in str(mk.solve(platform(discount=1).replace(start="home")))
    walled = mk.GridWorld(np.zeros((2, 2)), walls=np.eye(2, k=1, dtype=bool), discount=0.9)
    assert "never end" not in str(mk.solve(walled))


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"must_end": True}, "applies at discount 1"),
        ({"rtol": 1}, "share of each value"),
        ({"rtol": 1e-6, "tol": -1}, "above 0"),
        ({"rtol": 1e-6, "average": True}, "rtol does not apply"),
    ],
)
def test_settings_that_make_no_sense(asked, cause):
    with pytest.raises(mk.ModelError, match=cause):
        mk.iterate(platform(discount=0.9), **asked)


def test_a_umb_files_cost_until_a_label_is_that_of_getting_there(tmp_path):
    umbi = pytest.importorskip("umbi")
    mk.save(platform(discount=1), tmp_path / "own.umb")
    umbi.ats.write(umbi.ats.read(tmp_path / "own.umb"), path := tmp_path / "plain.umb")
    model = mk.load(path, terminal="terminal", minimize=True, discount=1)
    assert (mk.solve(model).start_value, mk.solve(model, must_end=False).start_value) == (3, 0)
    assert not mk.load(path, terminal="terminal", discount=1).must_end
    mk.save(model, tmp_path / "again.umb")
    assert mk.load(tmp_path / "again.umb").must_end
    with pytest.raises(mk.ModelError, match="policies must end"):
        mk.save(model, tmp_path / "table.csv")


def test_the_command_takes_goals_and_a_relative_tolerance(tmp_path):
    asked = "classic --reach 0,3 --avoid 2,2 --avoid 0,0 --rtol 1e-9"
    answer = solved(asked)
    assert (answer["criterion"], answer["goal"], answer["avoid"]) == ("reach", [3], [0, 10])
    assert answer["values"][6] == pytest.approx(8 / 9, rel=1e-9)
    assert np.all(np.array(answer["error_bounds"]) <= 1e-9 * np.array(answer["values"]))
    assert solved("classic --reach 0,3 --minimize")["start_value"] == 0
    result = run(f"solve {asked} --plot", tmp_path / "reach.png", "--checkpoint", tmp_path / "ckpt")
    assert fact(result, "Question").endswith("1 state without passing any of 2 states")
    assert "another" in run("solve classic --checkpoint", tmp_path / "ckpt", status=2).stderr
    assert "--avoid does not apply" in run("solve classic --avoid 0,0", status=2).stderr


def test_the_command_prints_tiny_values_in_full(tmp_path):
    mk.save(ruin(74, 0.1), path := tmp_path / "ruin.umb")
    first = float(Fraction(8, 9**74 - 1))
    assert f"{first:.7g}" in run("solve --rtol 1e-9", path).stdout
    assert solved("--reach terminal", path)["values"] == [1] * 75


def test_the_command_can_insist_on_an_end(tmp_path):
    mk.save(platform(discount=1), path := tmp_path / "platform.umb")
    assert "--must-end" in fact(run("solve", path), "Ending")
    assert fact(run("solve --must-end", path), "Start value") == "3"
    assert solved("--must-end", path)["must_end"]
    assert "discount 1" in run("solve classic --must-end", status=2).stderr


def test_must_end_outlasts_new_rewards():
    world = mk.GridWorld.from_text("S . 1", discount=1)
    factored = mk.FactoredModel(lambda x: ({"x": x}, 0 * x), {"x": range(2)}, {}, discount=1)
    for model in world, factored:
        assert model.replace(must_end=True).replace(rewards=lambda state, action: 0.0).must_end
