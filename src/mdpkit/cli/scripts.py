"""Get a model from a Python file that the command line names. Nothing else runs a user's file."""

import ast
import inspect
import runpy
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any

from ..model import Model, ModelError
from ..model.errors import suggestion
from ..model.factored.functions import failure
from ..model.horizon.by_step import ModelByStep

_STEP_NAMES = ("step", "t")


def names_a_script(text: str) -> bool:
    return text.lower().endswith(".py") or text.rpartition(":")[0].lower().endswith(".py")


def literal(text: str) -> Any:
    """A number, list or other Python literal, or else the text itself."""
    with suppress(ValueError, SyntaxError, TypeError, RecursionError):
        return ast.literal_eval(text.strip())
    return {"true": True, "false": False}.get(text, text)


def read_arguments(assignments: Sequence[str]) -> dict[str, Any]:
    """The values of `--set`."""
    arguments = {}
    for assignment in assignments:
        name, equals, value = (part.strip() for part in assignment.partition("="))
        name = name.replace("-", "_")
        if not (equals and name.isidentifier()):
            raise ModelError(f"--set takes NAME=VALUE, as in --set cost=2.5, not {assignment!r}.")
        if name in arguments:
            raise ModelError(f"--set gives {name} twice. Keep one.")
        arguments[name] = literal(value)
    return arguments


def build(
    title: str, builder: Callable[..., Any], arguments: dict[str, Any], steps: int | None = None
) -> Model:
    """Call a function that builds a model, with the arguments from `--set`.

    With `steps`, one that needs an argument named step is called for each of them.
    """
    parameters = inspect.signature(builder).parameters.values()
    named = [
        each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    names = [each.name for each in named]
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)
    for name in arguments:
        if name not in names and not takes_any:
            cure = suggestion(name, names) if names else "It has none, so leave --set out."
            raise ModelError(f"{title} has no argument {name!r}. {cure}")
    lacking = [it.name for it in named if it.default is it.empty and it.name not in arguments]
    step_name = next((it for it in lacking if it in _STEP_NAMES and steps is not None), None)
    if unset := [name for name in lacking if name != step_name]:
        name, cure = unset[0], ""
        if name in _STEP_NAMES:
            cure = " Or give --horizon N for a model at each step."
        elif steps is not None and step_name is None:
            cure = " If it is the step, name it step."
        raise ModelError(f"{title} needs {name}. Give it as --set {name}=VALUE.{cure}")
    if step_name is not None and steps is not None:
        return _by_step(title, lambda step: builder(**arguments, **{step_name: step}), steps)
    with _running(title):
        model = builder(**arguments)
    if callable(model) and steps is not None:
        return _by_step(title, model, steps)
    if not isinstance(model, Model):
        cure = " For a model at each step, give --horizon N." if callable(model) else ""
        raise ModelError(f"{title} must return a model, not {type(model).__name__}.{cure}")
    return model


def _by_step(title: str, function: Callable[[int], Model], steps: int) -> Model:
    def model_at(step: int) -> Model:
        with _running(title):
            return function(step)

    return ModelByStep(model_at, steps)


def model_from(text: str, found: Any, arguments: dict[str, Any], steps: int | None = None) -> Model:
    """The model that what `text` names is, or builds."""
    if callable(found):
        return build(text, found, arguments, steps)
    if not isinstance(found, Model):
        raise ModelError(f"{text} must be a model or a function, not {type(found).__name__}.")
    if arguments:
        raise ModelError(f"{text} is already built. For --set, name a function that builds it.")
    return found


def run_script(text: str) -> Any:
    """What `FILE.py:NAME` names."""
    file, _, name = text.rpartition(":")
    if text.lower().endswith(".py") or not name:
        raise ModelError(
            "To run a Python file, add the name of its model or of a function that builds one, "
            f"as in {text.removesuffix(':')}:model."
        )
    path = Path(file).expanduser()
    if not path.is_file():
        raise ModelError(f"There is no file {file!r}.")
    sys.path.insert(0, str(path.resolve().parent))  # as Python does, for the files beside it
    with _running(file):
        namespace = runpy.run_path(str(path), run_name="__model__")
    if name not in namespace:
        own = [
            key
            for key, each in namespace.items()
            if isinstance(each, Model) or getattr(each, "__module__", None) == "__model__"
        ]
        cure = suggestion(name, own) if own else 'Define it outside if __name__ == "__main__".'
        raise ModelError(f"{file} defines no {name!r}. {cure}")
    return namespace[name]


@contextmanager
def _running(title: str) -> Iterator[None]:
    """What the code prints stays out of the report, and what it raises becomes one line."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (ModelError, MemoryError):
        raise
    except SystemExit:
        raise ModelError(
            f'{title} exited. Put what it does as a script under if __name__ == "__main__".'
        ) from None
    except Exception as error:
        raise ModelError(f"{title} {failure(error)}") from error
