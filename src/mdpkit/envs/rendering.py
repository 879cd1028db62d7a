"""Show where the agent is, as text or as pixels. A large grid shows the part around the agent."""

import reprlib
import sys
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import palette
from ..kernels.arrays import Bytes, Floats, Ints, Mask
from ..model import Model, ModelError
from ..model.errors import suggestion
from ..model.layout import Layout
from ..model.layout.signs import Signs

RENDER_FPS = 4

_TEXT_CELLS, _PICTURE_CELLS = 21, 64
_PICTURE_PIXELS, _CELL_PIXELS = 512, 64
_FILLS = (
    palette.FLOOR,
    palette.WALL,
    palette.HAZARD,
    palette.RULE,
    palette.GOOD,
    palette.BAD,
    palette.MUTED,
)


def checked_mode(mode: str | None, known: Sequence[str]) -> str | None:
    if mode is not None and mode not in known:
        raise ModelError(f"There is no render_mode {mode!r}. {suggestion(mode, known)}")
    return mode


def frame(model: Model, state: int, mode: str) -> str | Bytes:
    layout = model.layout and model.layout.slice_with(state)
    if layout and (cell := layout.cells_of(np.array([state])).item()) >= 0:
        if mode == "ansi":
            text = _map_text(_window(layout, cell, _TEXT_CELLS))
            fixed = "".join(f", {name} = {reprlib.repr(it)}" for name, it in layout.fixed.items())
            return f"{text}\n@ is at {reprlib.repr(model.states[state])}{fixed}\n"
        window = _window(layout, cell, _PICTURE_CELLS)
        return _map_picture(window, _fills(layout, window, model.sign))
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


class _Window(NamedTuple):
    """The cells around the agent."""

    walls: Mask
    exits: Mask
    teleports: Mask
    rewards: Floats | None
    agent: tuple[int, int]
    barriers: Ints  # the (row, column) of the cells on both sides of each thin wall
    names: dict[tuple[int, int], str]
    signs: Signs | None
    signed: dict[tuple[int, int], int]  # the cells that have a sign, by their place in the window
    part: tuple[slice, slice]  # of the whole map


def _window(layout: Layout, cell: int, span: int) -> _Window:
    row, column = divmod(cell, layout.shape[1])
    top, left = (
        max(0, min(at - span // 2, size - span))
        for at, size in zip((row, column), layout.shape, strict=True)
    )
    part = np.s_[top : top + span, left : left + span]
    rewards = None if layout.rewards is None else layout.rewards[part]
    masks = layout.walls[part], layout.exits[part], layout.vacant[part]
    corner = np.array([top, left])
    barriers = np.stack(np.divmod(layout.barriers, layout.shape[1]), axis=-1) - corner
    barriers = barriers[((barriers >= 0) & (barriers < span)).all(axis=(1, 2))]
    named = ((*divmod(at, layout.shape[1]), name) for at, name in layout.names.items())
    names = {(y - top, x - left): name for y, x, name in named}
    names = {at: name for at, name in names.items() if min(at) >= 0 and max(at) < span}
    places = np.argwhere(layout.signs.marked[part]).tolist() if layout.signs else []
    signed = {(y, x): (top + y) * layout.shape[1] + left + x for y, x in places}
    agent = row - top, column - left
    return _Window(*masks, rewards, agent, barriers, names, layout.signs, signed, part)


def _map_text(window: _Window) -> str:
    walls, exits, teleports, rewards, agent, barriers, names, signs, signed, _ = window
    tokens = np.select([walls, exits, teleports], ["#", "E", "T"], ".").astype(object)
    if rewards is not None:
        tokens[exits] = [f"{reward:+.3g}" for reward in rewards[exits]]
    for at, name in names.items():
        tokens[at] = name
    if signs:
        for at, cell in signed.items():
            tokens[at] = tokens[at].removeprefix(".") + signs.text(cell)
    width = max(map(len, tokens.flat))
    tokens[agent] = "@"
    gaps = np.full(tokens.shape, " ", object)
    gaps[tuple(barriers[:, 0].T)] = "|"
    rows = np.vectorize(str.rjust, [object])(tokens, width) + gaps
    return "\n".join("".join(row).rstrip() for row in rows)


def _state_text(model: Model, state: int) -> str:
    actions = reprlib.repr([model.actions[action] for action in model.actions_of(state)])
    offer = "terminal" if model.terminal[state] else f"actions {actions}"
    return f"State {reprlib.repr(model.states[state])}\n{offer}\n"


def _fills(layout: Layout, window: _Window, sign: float) -> Ints:
    """Each cell's place in `_FILLS`."""
    exits, rewards = layout.exit_signs(sign)[window.part], window.rewards
    costly = rewards is not None and sign * (rewards - layout.step_reward) < 0
    kinds = [window.walls, window.teleports & costly, window.teleports, exits > 0, exits < 0]
    return np.asarray(np.select([*kinds, window.exits], [*range(1, len(_FILLS))]))


def _map_picture(window: _Window, fills: Ints) -> Bytes:
    from PIL import Image, ImageColor, ImageDraw, ImageFont

    walls, exits, _, rewards, agent, barriers, names, signs, signed, _ = window
    size = min(_CELL_PIXELS, _PICTURE_PIXELS // max(walls.shape))
    colours = np.array([ImageColor.getrgb(each) for each in _FILLS], np.uint8)
    pixels = colours[fills].repeat(size, axis=0).repeat(size, axis=1)
    pixels[size::size] = pixels[:, size::size] = ImageColor.getrgb(palette.RULE)
    image = Image.fromarray(pixels)
    pen = ImageDraw.Draw(image)
    for top, left in (size * barriers[:, 1]).tolist():
        pen.line((left, top, left, top + size), palette.WALL, max(1, size // 12))
    if signs and size >= _CELL_PIXELS // 4:
        for (row, column), cell in signed.items():
            for line in signs.lines(cell):
                ends = size * (line + complex(column + 0.5, row + 0.5))
                pen.line(ends.view(float).tolist(), palette.MUTED, max(1, size // 24))
    if size >= _CELL_PIXELS // 2:
        font = ImageFont.load_default(size * 0.28)
        words = [(at, name, palette.INK) for at, name in names.items()]
        if rewards is not None:
            cells = zip(*exits.nonzero(), strict=True)
            words += [(at, f"{rewards[at]:+.3g}", palette.PAPER) for at in cells]
        for (row, column), word, ink in words:
            pen.text(((column + 0.5) * size, (row + 0.5) * size), word, ink, font, anchor="mm")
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
