"""Show where the agent is, as text or as pixels. A large grid shows the part around the agent."""

import reprlib
import sys
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import palette
from ..kernels.arrays import Bytes
from ..kernels.grid.moves import EXIT, FLOOR, TELEPORT, WALL
from ..model import GridWorld, Model, ModelError
from ..model.errors import suggestion

RENDER_FPS = 4

_TEXT_CELLS, _PICTURE_CELLS = 21, 64
_PICTURE_PIXELS, _CELL_PIXELS = 512, 64


def checked_mode(mode: str | None, known: Sequence[str]) -> str | None:
    if mode is not None and mode not in known:
        raise ModelError(f"There is no render_mode {mode!r}. {suggestion(mode, known)}")
    return mode


def frame(model: Model, state: int, mode: str) -> str | Bytes:
    if isinstance(model, GridWorld):
        return _grid_text(model, state) if mode == "ansi" else _grid_picture(model, state)
    return _state_text(model, state) if mode == "ansi" else _state_picture(model, state)


class Screen:
    """Prints frames. On a terminal each replaces the last, at a pace that a person can follow."""

    def __init__(self) -> None:
        self._lines = 0

    def show(self, model: Model, state: int) -> None:
        text = str(frame(model, state, "ansi"))
        if self._lines and sys.stdout.isatty():
            time.sleep(1 / RENDER_FPS)
            print(f"\x1b[{self._lines}F\x1b[J", end="")  # up to the last frame, and erase it
        print(text, flush=True)
        self._lines = text.count("\n") + 1


def _view(world: GridWorld, state: int, span: int) -> tuple[Any, Any, tuple[int, int]]:
    """The kinds and rewards of the cells around the agent, and its place among them."""
    row, column = world.states[state]
    top, left = (
        max(0, min(at - span // 2, size - span))
        for at, size in zip((row, column), world.shape, strict=True)
    )
    window = np.s_[top : top + span, left : left + span]
    kinds = world.board.kinds.reshape(world.shape)
    return kinds[window], world.rewards[window], (row - top, column - left)


def _grid_text(world: GridWorld, state: int) -> str:
    kinds, rewards, agent = _view(world, state, _TEXT_CELLS)
    marks = {FLOOR: ".", WALL: "#", TELEPORT: "T"}
    tokens = np.array([marks.get(kind) for kind in range(4)], object)[kinds]
    tokens[kinds == EXIT] = [f"{reward:+.3g}" for reward in rewards[kinds == EXIT]]
    width = max(map(len, tokens.flat))
    tokens[agent] = "@"
    lines = [" ".join(token.rjust(width) for token in row) for row in tokens]
    return "\n".join([*lines, f"@ is at {world.states[state]}", ""])


def _state_text(model: Model, state: int) -> str:
    actions = reprlib.repr([model.actions[action] for action in model.actions_of(state)])
    offer = "terminal" if model.terminal[state] else f"actions {actions}"
    return f"State {reprlib.repr(model.states[state])}\n{offer}\n"


def _grid_picture(world: GridWorld, state: int) -> Bytes:
    from PIL import Image, ImageColor, ImageDraw, ImageFont

    kinds, rewards, agent = _view(world, state, _PICTURE_CELLS)
    size = min(_CELL_PIXELS, _PICTURE_PIXELS // max(kinds.shape))
    fills = (palette.FLOOR, palette.WALL, palette.RULE, palette.MUTED, palette.GOOD, palette.BAD)
    gains, exits = world.sign * rewards, kinds == EXIT
    fill = np.select(
        [kinds == WALL, kinds == TELEPORT, exits & (gains > 0), exits & (gains < 0), exits],
        [1, 2, 4, 5, 3],
    )
    colours = np.array([ImageColor.getrgb(each) for each in fills], np.uint8)
    pixels = colours[fill].repeat(size, axis=0).repeat(size, axis=1)
    pixels[size::size] = pixels[:, size::size] = ImageColor.getrgb(palette.RULE)
    image = Image.fromarray(pixels)
    pen = ImageDraw.Draw(image)
    if size >= _CELL_PIXELS // 2:
        font = ImageFont.load_default(size * 0.28)
        for row, column in np.argwhere(exits):
            centre = (column + 0.5) * size, (row + 0.5) * size
            pen.text(centre, f"{rewards[row, column]:+.3g}", palette.PAPER, font, anchor="mm")
    centre = (agent[1] + 0.5) * size, (agent[0] + 0.5) * size
    pen.circle(centre, max(3.5, size * 0.3), palette.AGENT, palette.INK, max(1, size // 30))
    return np.array(image)


def _state_picture(model: Model, state: int) -> Bytes:
    """The state's name over a line of all the states, with the agent on it."""
    from PIL import Image, ImageDraw, ImageFont

    image = Image.new("RGB", (_PICTURE_PIXELS, 128), palette.FLOOR)
    pen, margin = ImageDraw.Draw(image), 24
    pen.text((margin, 16), _state_text(model, state), palette.INK, ImageFont.load_default(18))
    pen.line((margin, 96, image.width - margin, 96), palette.RULE, 4)
    along = state / max(1, len(model.states) - 1) * (image.width - 2 * margin)
    pen.circle((margin + along, 96), 12, palette.AGENT, palette.INK, 2)
    return np.array(image)
