"""Ready models. Each is short enough to read as a lesson in modelling."""

import inspect
from collections.abc import Callable
from typing import Any

from ..model import Model, ModelError
from ..model.errors import suggestion
from . import blackjack, car_rental, gambler, grids, inventory, machine, perishable, savings

_EXAMPLES: dict[str, tuple[Callable[..., Model], str]] = {
    "classic": (grids.classic, "Russell and Norvig's slippery 3 x 4 grid, with exits of +1 and -1"),
    "trap": (grids.trap, "A slippery 3 x 4 grid with a trap beside the goal"),
    "shortest": (grids.shortest, "A 3 x 4 grid with no slip and two shortest paths"),
    "teleport": (grids.teleport, "Sutton and Barto's 5 x 5 grid with two teleports and no exit"),
    "corners": (grids.corners, "Sutton and Barto's 4 x 4 grid with exits in two corners"),
    "windy": (grids.windy, "Sutton and Barto's 7 x 10 grid with a wind up its middle columns"),
    "cliff": (grids.cliff, "Sutton and Barto's 4 x 12 cliff walk, where a fall leads to the start"),
    "four-rooms": (grids.four_rooms, "Four slippery rooms joined by doors, with the goal in one"),
    "bridge": (grids.bridge, "A slippery bridge between a small exit and a large one"),
    "gambler": (gambler.build, "Stake money on an unfair coin, to reach 100 before 0"),
    "blackjack": (blackjack.build, "Hit or stick at blackjack, with an endless deck"),
    "car-rental": (car_rental.build, "Jack moves cars overnight between two rental lots"),
    "inventory": (inventory.build, "Order stock to meet a random demand at the least cost"),
    "perishable": (perishable.build, "Order stock that keeps for only a few days"),
    "savings": (savings.build, "Spend or save an income that comes and goes"),
    "machine": (machine.build, "Run, repair or replace a machine that wears out"),
}

NAMES = tuple(_EXAMPLES)
BUILDERS = {name: build for name, (build, _) in _EXAMPLES.items()}
SUMMARIES = {name: summary for name, (_, summary) in _EXAMPLES.items()}


def example(name: str, **settings: Any) -> Model:
    """The built-in model of that name, with any `settings` that its `build` or `replace` takes."""
    if name not in _EXAMPLES:
        raise ModelError(f"There is no example {name!r}. {suggestion(name, NAMES)}")
    own = inspect.signature(BUILDERS[name]).parameters
    arguments = {key: settings.pop(key) for key in own if key in settings}
    return BUILDERS[name](**arguments).replace(**settings)
