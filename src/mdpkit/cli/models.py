"""Turn MODEL and the setting flags into a model.

A subcommand asks for all of these flags with one parameter, `source: ModelOptions`, and then calls
`source.load()`.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import mdpkit as mk

from .. import examples
from ..model import GridWorld, Model, ModelError
from ..model.errors import suggestion
from .options import flag, given

_GYM = "gym:"
_DEFAULT_DISCOUNT = 0.99
_GRID_SETTINGS = ("slip", "moves", "reward_on", "step_reward", "bump_reward")


def _setting(*names: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="Model")


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    name: Annotated[
        str, typer.Argument(metavar="MODEL", help="A file, a built-in example's name, or gym:ID.")
    ]
    discount: Annotated[float | None, _setting(text="From 0 to 1.")] = None
    start: Annotated[
        str | None, _setting(text="The start: ROW,COL or a state's label.", metavar="STATE")
    ] = None
    goal: Annotated[
        list[str] | None, _setting(text="A map's goal. Repeat for several.", metavar="ROW,COL")
    ] = None
    xy: Annotated[
        bool, _setting("--xy", text="Name cells X,Y, from 1,1 at the bottom left, as textbooks do.")
    ] = False
    slip: Annotated[float | None, _setting(text="The chance that a move goes astray.")] = None
    moves: Annotated[int | None, _setting(text="4, or 8 with diagonals.")] = None
    step_reward: Annotated[float | None, _setting(text="The reward of a plain cell.")] = None
    bump_reward: Annotated[float | None, _setting(text="Paid when a move is blocked.")] = None
    reward_on: Annotated[
        Literal["enter", "leave"] | None, _setting(text="When a cell pays its reward.")
    ] = None
    minimize: Annotated[bool, _setting("--minimize", text="The numbers are costs.")] = False
    normalize: Annotated[
        bool, _setting("--normalize", text="Rescale a file's probabilities to sum to 1.")
    ] = False
    reward: Annotated[
        str | None, _setting(text="The reward structure of a UMB file.", metavar="NAME")
    ] = None
    terminal: Annotated[
        str | None, _setting(text="The label of a UMB file's terminal states.", metavar="LABEL")
    ] = None

    def load(self) -> Model:
        """The model, with every setting in force. One that does not apply to it is an error."""
        settings = given(
            **{name: getattr(self, name) for name in ("discount", "minimize", *_GRID_SETTINGS)}
        )
        for_files = given(
            goal=self.goal, normalize=self.normalize, reward=self.reward, terminal=self.terminal
        )
        if self.name in examples.NAMES or self.name.startswith(_GYM):
            for name in for_files:
                raise ModelError(f"{flag(name)} is for models read from a file. Leave it out.")
            model = self._ready_model()
            self._need_grid(model, *(name for name in settings if name in _GRID_SETTINGS))
            model = model.replace(**settings)
        else:
            if self.goal:
                for_files["goal"] = [_pair("--goal", cell) for cell in self.goal]
            model = mk.load(self._path(), **settings, **for_files)
        self._need_grid(model, *given(xy=self.xy))
        if self.start is not None:
            model = model.replace(start=self._start(model, self.start))
        return model

    def _ready_model(self) -> Model:
        if self.name in examples.NAMES:
            return examples.example(self.name)
        import gymnasium

        try:
            env = gymnasium.make(self.name.removeprefix(_GYM))
        except (gymnasium.error.Error, ImportError) as error:
            raise ModelError(f"Gymnasium cannot make {self.name}: {error}") from None
        with env:
            return mk.from_gymnasium(env, discount=_DEFAULT_DISCOUNT)

    def _path(self) -> Path:
        path = Path(self.name)
        if not path.suffix and not path.exists():
            near = suggestion(self.name, examples.NAMES)
            raise ModelError(f"There is no file or example {self.name!r}. {near}")
        return path

    def _need_grid(self, model: Model, *names: str) -> None:
        if names and not isinstance(model, GridWorld):
            raise ModelError(f"{flag(names[0])} is for grid worlds, and {self.name} is not one.")

    def _start(self, model: Model, text: str) -> Any:
        if isinstance(model, GridWorld):
            cell = _pair("--start", text)
            return model.from_xy(*cell) if self.xy else cell
        return next((label for label in model.states if str(label) == text), text)


def _pair(name: str, text: str) -> tuple[int, int]:
    found = re.fullmatch(r"[(\s]*(-?\d{1,18})\s*,\s*(-?\d{1,18})[)\s]*", text)
    if found is None:
        raise ModelError(f"{name} takes two whole numbers, as in {name} 2,3, not {text!r}.")
    return int(found[1]), int(found[2])
