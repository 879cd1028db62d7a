"""What the readers of nested tables, functions and tables with columns have in common."""

import reprlib
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from .errors import ModelError
from .inputs import number
from .labels import Labels
from .rows import Rows

Terminals = Mapping[Any, float] | Iterable[Hashable] | None
Parts = tuple[Rows, Labels, Labels]


def fixed_values(terminals: Any) -> dict[Hashable, float]:
    if terminals is None:
        return {}
    if isinstance(terminals, str) or not isinstance(terminals, Iterable):
        raise ModelError(
            "terminals takes a list of states, or a dict of states and their values, "
            f"not {reprlib.repr(terminals)}. A state with no actions is terminal too."
        )
    if not hasattr(terminals, "items"):  # as a dict has, and a pandas Series
        listed = list(terminals)
        check_hashable("The terminal", listed)
        return dict.fromkeys(listed, 0.0)
    return {key: number(f"The value of terminal {key!r}", each) for key, each in terminals.items()}


def check_hashable(name: str, states: Iterable[Any]) -> None:
    for state in states:
        try:
            hash(state)
        except TypeError:
            raise ModelError(
                f"{name} {reprlib.repr(state)} cannot label a state. Use a tuple, not a list."
            ) from None
