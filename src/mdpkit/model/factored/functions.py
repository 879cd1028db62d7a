"""Call the user's NumPy functions, and read what they return."""

import contextlib
import inspect
import math
import traceback
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from ..errors import ModelError, suggestion
from ..portable import Portable
from .variables import Array

_USE_NUMPY = (
    " It is given arrays that broadcast, so write np.where for if, np.minimum for min, np.log for "
    "math.log, & for and, and x = x + y for x += y."
)
_SIGNS_OF_SCALAR_CODE = ("truth value", "scalar", "read-only", "broadcastable output", "unhashable")
# The files between the place that catches an error and the user's own code.
_CALLERS = (str(Path(__file__).parents[2]), "<frozen", contextlib.__file__)


class Output(NamedTuple):
    """One of the arrays that the user's functions return."""

    role: Literal["next", "reward", "measure", "probability", "terminal"]
    name: str  # empty for a reward that has no parts

    def __str__(self) -> str:
        return {
            "next": f"the next {self.name}",
            "reward": f"the reward {self.name!r}" if self.name else "the reward",
            "measure": f"the measure {self.name!r}",
            "probability": f"the probability of {self.name}",
            "terminal": "terminal",
        }[self.role]


class Function:
    """A function of the user's, which gets the variables that it names."""

    def __init__(self, title: str, function: Callable[..., Any], known: Collection[str]) -> None:
        self.title, self._function = title, Portable(function)
        try:
            parameters = inspect.signature(function).parameters.values()
        except (TypeError, ValueError):
            raise ModelError(
                f"{title} must be a function whose arguments name variables, not {function!r}."
            ) from None
        takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters)
        for each in parameters:
            if each.kind in (each.POSITIONAL_ONLY, each.VAR_POSITIONAL, each.VAR_KEYWORD):
                if not takes_all:
                    raise ModelError(f"{title} must take its arguments by name, unlike {each}.")
            elif each.default is each.empty and each.name not in known:
                raise ModelError(
                    f"{title} takes {each.name!r}, which is not a variable that it can be given. "
                    + suggestion(each.name, known)
                )
        named = {each.name for each in parameters}
        self.names = [name for name in known if takes_all or name in named]

    @staticmethod
    def takes_a_pair(function: Callable[..., Any], known: Collection[str]) -> bool:
        """Whether its arguments are a state and an action, and not the names of variables."""
        try:
            signature = inspect.signature(function)
            names = [*signature.bind("state", "action").arguments]
        except (TypeError, ValueError):
            return False
        return names == ["state", "action"] or not any(name in known for name in names)

    def __call__(self, arguments: Mapping[str, Array]) -> Any:
        try:
            # Forbidden actions may well divide by 0. A NaN that matters is reported later.
            with np.errstate(all="ignore"):
                return self._function(**{name: arguments[name] for name in self.names})
        except Exception as error:
            cure = _USE_NUMPY * any(sign in str(error) for sign in _SIGNS_OF_SCALAR_CODE)
            raise ModelError(f"{self.title} {failure(error)}{cure}") from error


def failure(error: Exception) -> str:
    """What a function of the user's raised, and on which of its own lines."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(_CALLERS)
    ]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    place = f" at {Path(own[-1].filename).name}, line {own[-1].lineno}" if own else ""
    return f"raised {type(error).__name__}{place}: {str(error).strip().rstrip('.')}."


def read_step(returned: Any, moving: Collection[str], states: Collection[str]) -> dict[Output, Any]:
    """The outputs of `step`, which must give the next value of each variable that is `moving`."""
    if not (
        isinstance(returned, tuple | list)
        and len(returned) in (2, 3)
        and all(isinstance(each, Mapping) for each in returned[::2])
    ):
        example = ", ".join(f'"{name}": ...' for name in moving)
        raise ModelError(
            f"step must return a dict of next values and the reward, as in {{{example}}}, reward. "
            "It may add a dict of measures."
        )
    following, reward = returned[:2]
    measures = returned[2] if len(returned) == 3 else {}
    for name in following:
        if name in states and name not in moving:
            raise ModelError(f"step returns a next {name}, which is Exogenous. Leave it out.")
        if name not in moving:
            raise ModelError(
                f"step returns a next {name!r}, which is not a state variable. "
                + suggestion(name, states)
            )
    for name in moving:
        if name not in following:
            raise ModelError(f'step returns no next {name}. To keep it, return "{name}": {name}.')
    parts = reward if isinstance(reward, Mapping) else {}
    for name in (*parts, *measures):
        if not (isinstance(name, str) and name):
            raise ModelError(f"Name the reward's parts and the measures with text, not {name!r}.")
        if name in parts and name in measures:
            raise ModelError(f"{name!r} names both a part of the reward and a measure. Rename one.")
    if not parts:
        parts = {"": 0.0 if isinstance(reward, Mapping) else reward}
    return (
        {Output("next", name): following[name] for name in moving}
        | {Output("reward", name): part for name, part in parts.items()}
        | {Output("measure", name): measure for name, measure in measures.items()}
    )


def read_array(output: Output, given: Any, shape: tuple[int, ...]) -> Array:
    """An output with as many axes as `shape`, of length 1 along those that it does not vary on."""
    try:
        array = np.asarray(given)
        if array.dtype.kind == "O":
            array = np.array(array.tolist())
    except ValueError:
        array = np.array(None)
    if array.dtype.kind not in ("biufU" if output.role == "next" else "biuf"):
        found = f"an array of {given.dtype}" if isinstance(given, np.ndarray) else repr(given)[:80]
        raise ModelError(f"Expected an array of numbers for {output}, not {found}.")
    if array.size == 1:
        array = array.reshape((1,) * len(shape))
    if array.ndim != len(shape) or any(
        length not in (1, full) for length, full in zip(array.shape, shape, strict=True)
    ):
        raise ModelError(
            f"For arguments that broadcast to shape {shape}, {output} has shape {array.shape}. "
            "Compute it from the arguments, element by element, and do not reshape them."
        )
    if 0 in array.strides and array.size > 1:  # it was broadcast, so repeats itself
        array = array[tuple(slice(None if stride else 1) for stride in array.strides)]
    return array.astype(np.int64, copy=False) if array.dtype.kind in "biu" else array


def agree(one: Array, other: Array) -> bool:
    """Whether two results are the same, but for the last digits, which SIMD code may change."""
    if np.array_equal(one, other):
        return True
    if "U" in (one.dtype.kind, other.dtype.kind):
        return bool(np.all(one == other))
    precision = max(np.finfo(np.result_type(each, np.float16)).eps for each in (one, other))
    return bool(np.allclose(one, other, math.sqrt(precision), 1e-12, equal_nan=True))
