"""Models as the front end sees them, and the way back from an edited world."""

from typing import Any

import numpy as np

from ..kernels.arrays import frozen
from ..kernels.grid.moves import MOVES
from ..model import GridWorld, Model, ModelError
from ..model.inputs import number, whole

MOST_CELLS = 1024 * 1024
LONGEST_SIDE = 4096
_MOST_LABELS = 20_000

# A cell's kind, as in `static/world.js`. A plain cell pays the step reward.
PLAIN, WALL, EXIT, PAYING = range(4)
_SETTINGS = ("discount", "slip", "moves", "reward_on", "bump_reward", "minimize")


def editable(model: Model) -> GridWorld:
    """The model, if the explorer can edit it."""
    if not isinstance(model, GridWorld):
        raise ModelError(
            "The explorer edits grid worlds, and this model is not one. To watch it being solved, "
            "run: mdpkit animate MODEL --output solve.html"
        )
    _check_size(*model.shape)
    return model


def describe(model: Model, title: str) -> dict[str, Any]:
    shared = {"title": title, "size": len(model.states), "settings": model.settings}
    if not isinstance(model, GridWorld):
        labelled = not model.states.plain and len(model.states) <= _MOST_LABELS
        return shared | {
            "actions": [str(action) for action in model.actions],
            "labels": [str(label) for label in model.states] if labelled else None,
        }
    kinds = np.select([model.walls, model.terminals, model.plain], [WALL, EXIT, PLAIN], PAYING)
    start = model.start_distribution
    return shared | {
        "actions": [move.name for move in MOVES],  # all eight, since the page may switch to them
        "height": model.shape[0],
        "width": model.shape[1],
        "kinds": kinds.astype(np.uint8),
        "rewards": model.rewards,
        "starts": [] if start is None else _pairs(start.states, start.probabilities),
        "teleports": model.layout.teleports.tolist(),
    }


def read_world(described: dict[str, Any]) -> GridWorld:
    """The reverse of `describe`."""
    shape = whole("The height", described["height"], 1), whole("The width", described["width"], 1)
    _check_size(*shape)
    kinds, settings = np.reshape(described["kinds"], shape), described["settings"]
    step_reward = number("The step reward", settings["step_reward"])
    starts = dict(described["starts"])
    total = sum(starts.values())
    world = GridWorld(
        np.where(kinds == PLAIN, step_reward, np.reshape(described["rewards"], shape)),
        walls=kinds == WALL,
        terminals=kinds == EXIT,
        start={state: probability / total for state, probability in starts.items()}
        if total
        else None,
        teleports=dict(described["teleports"]),
        **{name: settings[name] for name in _SETTINGS},
    )
    world._set(plain=frozen(kinds == PLAIN))  # which need not be the commonest floor
    return world


def _pairs(firsts: Any, seconds: Any) -> list[tuple[Any, Any]]:
    return list(zip(firsts.tolist(), seconds.tolist(), strict=True))


def _check_size(height: int, width: int) -> None:
    if height * width > MOST_CELLS or max(height, width) > LONGEST_SIDE:
        raise ModelError(
            f"This world is {height:,} x {width:,}, and the explorer takes up to {MOST_CELLS:,} "
            f"cells and {LONGEST_SIDE:,} a side. Make it smaller, or use mdpkit solve --plot."
        )
