"""Whatever a user's method edits, it can cost only time."""

from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from own_operators import Queue
from random_models import as_mdp

import mdpkit as mk
from mdpkit.solvers.method import Claim, Trial
from mdpkit.solvers.operators import OperatorModel
from mdpkit.solvers.operators.grid import GridOperator


def spoil(thing, depth=2):
    """Overwrite every public array and number that can be reached from it, as far as is allowed."""
    if isinstance(thing, np.ndarray):
        with suppress(ValueError):
            thing[...] = 0
    elif isinstance(thing, tuple):
        for part in thing:
            spoil(part, 0)
    elif depth and hasattr(thing, "__dict__") and not callable(thing):
        for name in dir(thing):
            if not name.startswith("_"):
                spoil(part := getattr(thing, name), depth - 1)
                if isinstance(part, float | np.ndarray):
                    with suppress(AttributeError):
                        setattr(thing, name, np.zeros_like(part)[()])


def edits_a_backup(search, best):
    backup = search.backup(best)
    backup.choices[backup.choices > 0] = 0
    yield Trial(best, "sweep", 1, 0.0, Claim.CHECK)


def edits_values_after_their_backup(search, best):
    view = best[:]
    search.backup(best)
    view[~search.operator.terminal] += 1
    yield Trial(best, "sweep", 1, 0.0, Claim.CHECK)


def edits_values_after_offering_them(search, best):
    view = best[:]
    try:
        yield Trial(best, "sweep", 1, 0.0)
        view += 1
        yield Trial(best - 1, "sweep", 2, 0.0, Claim.CHECK)
    finally:
        view += 1


def edits_choices_after_offering_them(search, best):
    choices = search.backup(best).choices.copy()
    view = choices[:]
    yield Trial(best, "evaluation", 1, 0.0, choices=choices)
    view[view > 0] = 0


def edits_the_operator(search, best):
    zeros = np.zeros_like(best)
    spoil(search)
    yield Trial(zeros, "sweep", 1, 0.0, Claim.CHECK)


def swaps_the_operator(search, best):
    search.operator = search.operator.with_rewards(np.zeros_like(search.operator.rewards))
    values = np.zeros_like(best)
    search.backup(values)
    yield Trial(values, "sweep", 1, 0.0, Claim.CHECK)


class Editing(mk.Method):
    name = "editing"

    def __init__(self, edit, best):
        self.edit, self.best = edit, best

    def run(self, search):
        return self.edit(search, self.best.copy())


def field(discount):
    return mk.GridWorld(-np.ones((2, 3)), terminals=[(1, 2)], slip=0.1, discount=discount)


BUILDERS = {
    "sparse": lambda discount: as_mdp(field(discount)),
    "stencil": lambda discount: OperatorModel(GridOperator(field(discount).board, discount)),
}
EDITS = [
    *(edits_a_backup, edits_values_after_their_backup, edits_values_after_offering_them),
    *(edits_choices_after_offering_them, edits_the_operator, swaps_the_operator),
]


@pytest.mark.parametrize("edit", EDITS)
def test_edits_on_a_tiny_model(edit):
    assert_harmless(lambda discount: OperatorModel(Queue(4, discount, closes=True)), 0.5, edit)


@pytest.mark.parametrize("build", BUILDERS.values(), ids=BUILDERS)
@pytest.mark.parametrize("discount", [0.9, 1])
@pytest.mark.parametrize("edit", EDITS)
def test_edits_on_the_packages_operators(build, discount, edit):
    assert_harmless(build, discount, edit)


def assert_harmless(build, discount, edit):
    model, best = build(discount), mk.solve(build(discount), tol=1e-10)
    steps = [(step, step.error_bound) for step in mk.iterate(model, Editing(edit, best.values))]
    for step, bound in steps[0], steps[-1]:
        earned = mk.evaluate(build(discount), step.policy).values
        assert np.all(best.values <= step.values + bound + 1e-9)
        assert bound == np.inf or np.all(earned >= step.values - bound - 1e-6)
    assert bound <= 1e-6
    assert_array_equal(mk.solve(model, tol=1e-10).values, best.values)


@pytest.mark.parametrize("choice", [-1, 4, 10**6])
def test_a_method_cannot_choose_an_action_that_a_state_lacks(choice):
    def offers(search, best):
        yield Trial(best, "evaluation", 1, 0.0, choices=np.full(len(best), choice))

    world = mk.example("trap")
    with pytest.raises(mk.ModelError, match=r"state 0 .* 0 to 3"):
        mk.solve(world, Editing(offers, mk.solve(world).values))
