"""A model as sparse rows, with its states and actions in another order."""

import numpy as np

from ..base import Model
from ..labels import Labels
from ..measures import with_measures
from ..sparse.mdp import MDP
from ..sparse.numbering import renumbered


def renumbered_model(model: Model, states: Labels, actions: Labels) -> MDP:
    """`states` are the model's own, and `actions` include its own."""
    numbers = (
        np.array([*map(new.number, old)], np.int64)
        for old, new in ((model.states, states), (model.actions, actions))
    )
    return MDP(
        renumbered(with_measures(model.rows, model.measures), *numbers),
        states,
        actions,
        discount=model.discount,
        start=model.start,
        minimize=model.minimize,
        rate=model.rate if model.continuous_time else None,
    )
