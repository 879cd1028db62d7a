"""Models in continuous time, against their generators."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mdpkit as mk


def queue(**settings):
    def events(waiting, action):
        if action == "admit":
            yield 0.9, waiting + 1, 50
        else:
            yield 0.9, waiting, 0, {"blocked": 1}
        if waiting:
            yield 1.0, waiting - 1, 0

    def actions(waiting):
        return ["admit", "refuse"] if waiting < 40 else ["refuse"]

    return mk.MDP.from_rates(0, actions, events, reward_rate=lambda n, action: -n, **settings)


def random_process(seed, discount_rate):
    """A model, and for each policy its generator and what accrues in a unit of time."""
    rng = np.random.default_rng(seed)
    rates = (rng.random((3, 2, 3)) + 0.05) * 10.0 ** rng.integers(-2, 3)
    lumps, accruing = rng.normal(size=(3, 2, 3)), rng.normal(size=(3, 2))
    model = mk.MDP.from_rates(
        *(2, lambda s: (1, 0), lambda s, a: zip(rates[s, a], range(3), lumps[s, a], strict=True)),
        reward_rate=lambda s, a: accruing[s, a],
        discount_rate=discount_rate,
    )
    chains = []
    for policy in product(range(2), repeat=3):
        own = rates[range(3), policy]
        earned = accruing[range(3), policy] + (own * lumps[range(3), policy]).sum(axis=1)
        chains.append((own - np.diag(own.sum(axis=1)), earned))
    return model, chains


def shares_of_time(generator):
    return np.linalg.solve(np.vstack([generator.T[1:], np.ones(3)]), [0, 0, 1])


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.sampled_from([0, 0.01, 3]), st.sampled_from([0.2, 7]))
def test_values_gains_and_bias_are_those_of_the_generator(seed, discount_rate, other):
    model, chains = random_process(seed, discount_rate)
    solution = mk.solve_average(model, tol=1e-9)
    generator, earned = max(chains, key=lambda each: shares_of_time(each[0]) @ each[1])
    gain = shares_of_time(generator) @ earned
    assert np.abs(solution.gain - gain).max() <= solution.error_bound + 1e-12 <= 1.1e-9
    assert earned + generator @ solution.bias == pytest.approx([gain] * 3, abs=1e-6)
    assert solution.q_values.max(axis=1) == pytest.approx(solution.bias, rel=1e-5, abs=1e-5)
    for rate, variant in (discount_rate, model), (other, model.replace(discount_rate=other)):
        if rate:
            best = np.max([np.linalg.solve(rate * np.eye(3) - q, r) for q, r in chains], axis=0)
            assert mk.solve(variant).values == pytest.approx(best, abs=2e-6)


def test_a_total_until_the_end():
    model = mk.MDP.from_rates(
        *("new", lambda state: ["run"], lambda state, action: [(0.25, "dead", 3)]),
        reward_rate=2,
        terminals={"dead": 5},
    )
    assert mk.solve(model).start_value == pytest.approx(4 * 2 + 3 + 5)
    assert mk.solve(model.replace(discount_rate=0.25)).start_value == pytest.approx(4 + 8 / 2)


@pytest.mark.parametrize("suffix", [".umb", ".csv"])
def test_it_stays_in_continuous_time_when_saved(tmp_path, suffix):
    model = queue(discount_rate=0.1).replace(measures={"busy": lambda n, action: n > 0})
    mk.save(model, tmp_path / f"queue{suffix}")
    loaded = mk.load(tmp_path / f"queue{suffix}")
    assert loaded.settings["discount_rate"] == 0.1
    assert mk.solve_average(loaded).start_gain == pytest.approx(38.755140, abs=1e-6)
    shares = 0.9 ** np.arange(12) / (0.9 ** np.arange(12)).sum()
    for variant in loaded, loaded.replace(discount_rate=0), model.replace(discount_rate=2):
        policy = mk.solve_average(variant).policy
        for name, due in ("busy", 1 - shares[0]), ("blocked", 0.9 * shares[11]):
            mean = variant.rate * shares @ variant.measure(name).under(policy)[:12]
            assert mean == pytest.approx(due)
    with pytest.raises(mk.ModelError, match="discount_rate"):
        mk.load(tmp_path / f"queue{suffix}", discount=0.9)


def test_new_rewards_are_for_a_unit_of_time():
    model = queue(discount_rate=0.5).replace(rewards=lambda waiting, action: 3)
    assert mk.solve(model).start_value == pytest.approx(6)
    assert mk.solve_average(model).start_gain == pytest.approx(3)


@pytest.mark.parametrize(
    ("events", "more", "message"),
    [
        (lambda s, a: [(-1, 0, 0)], {}, "State 0, action 'a': a rate is -1"),
        (lambda s, a: [(1, 0)], {}, r"\(rate, next_state, reward\)"),
        (lambda s, a: None, {}, "events must give a list"),
        (lambda s: [], {}, r"events\(state, action\)"),
        (lambda s, a: [], {"reward_rate": lambda s, a: None}, "reward_rate must give a number"),
        (lambda s, a: [], {"discount_rate": -1}, "0 or more"),
        (lambda s, a: [(1, 0, 0)], {"discount_rate": 1e-20}, "float64"),
    ],
)
def test_mistakes_are_explained(events, more, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.MDP.from_rates(0, lambda state: "a", events, **more)


@pytest.mark.parametrize("discount_rate", [0, 0.3])
def test_what_follows_a_solve_is_for_a_unit_of_time(discount_rate):
    model = queue(discount_rate=discount_rate).replace(measures={"waiting": lambda n, action: n})
    best = mk.solve_average(model)
    shares = 0.9 ** np.arange(12) / (0.9 ** np.arange(12)).sum()
    assert mk.evaluate(model, best, average=True).start_gain == pytest.approx(38.755140, abs=2e-6)
    assert best.chain().mean("blocked") == pytest.approx(0.9 * shares[11], abs=1e-6)
    assert best.chain().mean("waiting") == pytest.approx(shares @ np.arange(12), abs=1e-5)
    assert mk.solve_average(model, values=best).iterations <= 2
