"""The error for bad input, and the phrases that such errors share."""

import difflib
from collections.abc import Iterable
from itertools import islice

from ..kernels.arrays import Mask

# What textbooks and other libraries call our settings.
_OTHER_NAMES = {
    "gamma": "discount",
    "beta": "discount",
    "noise": "slip",
    "living_reward": "step_reward",
}


class ModelError(ValueError):
    """A model, file, policy or setting is invalid. The message names the place and the cure."""


def suggestion(name: object, known: Iterable[object]) -> str:
    """A question that offers the nearest known name, or else a list of the first few."""
    names = {str(each).casefold(): each for each in islice(known, 2000)}
    typed = str(name).casefold()[:200]
    ours = _OTHER_NAMES.get(typed)
    near = [ours] if ours in names else difflib.get_close_matches(typed, names, n=1)
    if near:
        return f"Did you mean {names[near[0]]!r}?"
    listed = ", ".join(map(repr, islice(names.values(), 12)))
    return f"Choose from {listed}{', ...' if len(names) > 12 else '.'}"


def first_true(faults: Mask) -> int | None:
    """Where the first fault is, for an error to name, or None if there is none."""
    return int(faults.argmax()) if faults.any() else None


def missing_extra(feature: str, package: str | None, extra: str) -> ModelError:
    return ModelError(
        f'{feature} needs {package}. In mdpkit\'s folder, run: pip install ".[{extra}]"'
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
