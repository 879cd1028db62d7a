"""A named method shows the textbook's iterates on the model as stated, and names any other step."""

from itertools import takewhile

import numpy as np
import pytest
from command_line import run
from numpy.testing import assert_allclose
from random_models import as_mdp

import mdpkit as mk
from mdpkit.explorer.solving import Solving
from mdpkit.views.plots import animation

OWN_PHASES = {"sweep", "evaluation", "improvement"}


def world(side, floor, discount=1, exits=True, **more):
    rng = np.random.default_rng(side)
    rewards = floor * (rng.random((side, side)) + 0.5)
    ends = {(0, side - 1): 1.0, (side - 1, 1): -1.0} if exits else {}
    for cell, paid in ends.items():
        rewards[cell] = paid
    return mk.GridWorld(rewards, terminals=list(ends), slip=0.2, discount=discount, **more)


def pocket(side):
    return [(0, 2), (1, 0), (1, 1), (1, 2), (side - 2, side - 2)]


MODELS = {
    "free steps": world(4, 0),
    "free steps on the stencil": world(13, 0),
    "costly steps": world(4, -0.1, reward_on="leave"),
    "a pocket": world(5, -0.1, walls=pocket(5)),
    "a pocket on the stencil": world(13, -0.1, walls=pocket(13)),
    "costs": as_mdp(world(4, 0.1, minimize=True)),
    "no exit": world(4, 1, 0.95, exits=False),
    "no exit on the stencil": world(13, 1, 0.9, exits=False, walls=[(3, 3)]),
    "gambler": mk.example("gambler", discount=1),
}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


class Naive:
    def __init__(self, model):
        shape = len(model.states), len(model.actions)
        self.model, self.acting = model, np.flatnonzero(~model.terminal)
        self.moves, self.rewards = (
            np.zeros((*shape, shape[0])),
            np.full(shape, -model.sign * np.inf),
        )
        for state in self.acting.tolist():
            for action in model.actions_of(state):
                self.rewards[state, action] = 0
                for probability, target, reward, done in model.outcomes(state, action):
                    self.moves[state, action, target] += model.discount * probability * (not done)
                    self.rewards[state, action] += probability * reward

    def best(self, values, states):
        sign = self.model.sign
        return sign * (sign * (self.rewards[states] + self.moves[states] @ values)).max(axis=-1)

    def sweep(self, values, in_place=False):
        new = values.copy()
        for states in self.acting if in_place else [self.acting]:
            new[states] = self.best(new, states)
        return new

    def follow(self, values, policy):
        new, pairs = values.copy(), (self.acting, policy[self.acting])
        new[self.acting] = self.rewards[pairs] + self.moves[pairs] @ values
        return new


def own_steps(model, method):
    """The steps up to the first that is not the method's own, and the phases from there on."""
    steps = list(mk.iterate(model, method))
    own = list(takewhile(lambda step: step.phase in OWN_PHASES, steps))
    assert_allclose(steps[-1].values, mk.solve(model).values, atol=2e-6)
    assert steps[-1].solution.method == method.name
    return own, [step.phase for step in steps[len(own) :]]


@each_model
@pytest.mark.parametrize("in_place", [False, True])
def test_value_iteration(model, in_place):
    naive, values = Naive(model), model.terminal_values()
    steps, _ = own_steps(model, mk.ValueIteration(in_place=in_place))
    assert len(steps) > 5
    for sweep, step in enumerate(steps[:60] if in_place else steps, 1):
        before, values = values, naive.sweep(values, in_place)
        assert step.iteration == sweep
        assert_allclose(step.values, values, rtol=1e-12, atol=1e-13)
        assert step.delta == pytest.approx(np.abs(values - before).max(), abs=1e-12)


@each_model
def test_modified_policy_iteration(model):
    naive, values = Naive(model), model.terminal_values()
    steps, _ = own_steps(model, mk.ModifiedPolicyIteration(sweeps=3))
    assert len(steps) > 2
    for evaluation in (step for step in steps if step.phase == "evaluation"):
        greedy = naive.sweep(values)
        assert_allclose(naive.follow(values, evaluation.policy), greedy, atol=1e-6)
        for _ in range(3):
            greedy = naive.follow(greedy, evaluation.policy)
        assert_allclose(values := evaluation.values, greedy, rtol=1e-12, atol=1e-13)


@each_model
def test_policy_iteration(model):
    naive, (steps, later) = Naive(model), own_steps(model, mk.PolicyIteration())
    if np.isinf(mk.solve(model).values).any():  # no policy's equations have a solution
        assert (steps, later[:3]) == ([], ["reduction", "evaluation", "improvement"])
        return
    for evaluation, improvement in zip(steps[::2], steps[1::2], strict=True):
        values = evaluation.values
        assert_allclose(naive.follow(values, evaluation.policy), values, atol=1e-9)
        assert_allclose(naive.follow(values, improvement.policy), naive.sweep(values), atol=1e-9)
    assert later == []


@pytest.mark.parametrize("method", [mk.ValueIteration(), mk.ModifiedPolicyIteration(sweeps=2)])
def test_the_other_steps_have_names_of_their_own(method):
    assert own_steps(MODELS["no exit"], method)[1] == ["extrapolation"]
    assert own_steps(MODELS["a pocket"], method)[1][0] == "reduction"
    assert own_steps(MODELS["costly steps"], method)[1] == []


def test_staying_for_ever_beats_every_policy_that_policy_iteration_can_evaluate():
    model = mk.MDP.from_table([[[(1, 1, -1)], [(1, 0, 0)]], []], discount=1)
    steps, later = own_steps(model, mk.PolicyIteration())
    assert (steps[0].values[0], later[0]) == (-1, "reduction")


@pytest.mark.parametrize(
    ("name", "phase", "title"),
    [
        ("no exit", "extrapolation", "Extrapolation"),
        ("a pocket", "reduction", "Reduction of loops"),
    ],
)
def test_the_trace_animations_and_the_explorer_name_them_too(
    name, phase, title, tmp_path, monkeypatch
):
    model, method, titles = MODELS[name], mk.ValueIteration(), []
    mk.save(model, tmp_path / "world.toml")
    lines = run("solve --trace --method value", tmp_path / "world.toml").stdout.splitlines()
    shown = [line.split(":")[0] for line in lines if ": delta" in line]
    assert shown.count(title) == 1
    assert shown[: shown.index(title)] == [f"Sweep {n + 1}" for n in range(shown.index(title))]

    def picture(frames, step):
        titles.append(animation.step_title(step))
        return animation.Image.new("P", (1, 1))

    monkeypatch.setattr(animation._Frames, "picture", picture)
    animation.save_animation(model, tmp_path / "solve.gif", method, frames=5)
    assert title in titles

    history = Solving(model, method, most_frames=16)
    history.advance()
    pictures = [history.picture(frame) for frame in history.frames]
    assert phase in [each["phase"] for each in pictures]
    assert_allclose(pictures[1]["values"], Naive(model).sweep(model.terminal_values()))
