"""Call a user's function of a state, which takes its label or names its variables."""

import inspect
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from .by_variable import stated_names
from .errors import ModelError
from .inputs import takes
from .labels import Cells, Labels


def called_on(
    title: str, function: Callable[..., Any], states: Labels, labels: Iterable[Any]
) -> list[Any]:
    """What `function` gives for each of these labels of `states`."""
    labels, is_unary = list(labels), takes(function, 1)
    names = _variables(states)
    places = _places(function, names)

    def by_label() -> list[Any]:
        return [*map(function, labels)]

    def by_name() -> list[Any]:
        return [function(**{name: label[at] for name, at in places.items()}) for label in labels]

    if not places and not is_unary:
        named = f", or name any of its variables: {', '.join(names)}" if names else ""
        raise ModelError(f"The function for {title} must take a state{named}.")
    if not places or not is_unary:
        return by_name() if places else by_label()
    # `lambda x: x == 0` means the variable x, and `lambda x: x == (0, 0)` the label. The reading
    # that was not meant fails, gives every state the same, or just gives the label back.
    try:
        found = by_label()
    except (TypeError, ValueError, LookupError, AttributeError):
        return by_name()
    with suppress(TypeError, ValueError, LookupError, AttributeError):
        if found == labels or all(each == found[0] for each in found):
            return by_name()
    return found


def _variables(states: Labels) -> tuple[str, ...]:
    if isinstance(states, Cells):
        return "row", "column"
    return stated_names(states) if len(states) and isinstance(states[0], tuple) else ()


def _places(function: Callable[..., Any], names: tuple[str, ...]) -> dict[str, int]:
    """Where a label holds each argument, if they all name variables."""
    try:
        signature = inspect.signature(function)
        takes_all = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
        places = {it: at for at, it in enumerate(names) if takes_all or it in signature.parameters}
        signature.bind(**places)
    except (TypeError, ValueError):
        return {}
    return places
