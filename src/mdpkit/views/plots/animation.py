"""A solve as a GIF: its values beside its convergence curve."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from PIL import Image

from ... import palette
from ...formats.files import PathLike, atomic_write
from ...model import Model, ModelError
from ...model.base import ensure_model
from ...model.inputs import whole
from ...solvers import Method, Step, ValueIteration, iterate
from ...solvers.tolerance import bound_text
from ..conventions import step_title
from .canvas import Limits, finite_range
from .curves import Curve, draw_curves
from .results import values

MOST_FRAMES = 300

_SIZE, _DPI = (10.5, 4.6), 90
_PLAYING_MS, _LONGEST_FRAME_MS, _SHORTEST_FRAME_MS, _LAST_FRAME_MS = 9000, 700, 50, 2500


def save_animation(
    model: Model,
    path: PathLike,
    method: Method | None = None,
    *,
    frames: int = 60,
    xy: bool = False,
    where: Any = None,
) -> int:
    """Write a GIF of `method`, by default value iteration, and return how many frames it has.

    A solve with more steps than `frames` shows its first steps, and then ever fewer up to the last.
    It runs twice, for the scales and for the pictures, so that no history need be kept.
    """
    if Path(path).suffix.lower() != ".gif":
        raise ModelError(f"Cannot animate to {path}. End its name with .gif.")
    if whole("frames", frames, 2) > MOST_FRAMES:
        raise ModelError(f"frames can be at most {MOST_FRAMES}, not {frames}.")
    model = ensure_model(model).showing(where)
    method = ValueIteration() if method is None else method
    with atomic_write(path) as temporary:
        curve, limits, phases = _dry_run(model, method)
        drawn = _Frames(curve, limits, xy)
        pictures = [
            drawn.picture(step) for step in _thinned(iterate(model, method), phases, frames)
        ]
        pace = min(max(_PLAYING_MS // len(pictures), _SHORTEST_FRAME_MS), _LONGEST_FRAME_MS)
        durations = [pace] * (len(pictures) - 1) + [_LAST_FRAME_MS]
        first, *rest = pictures
        first.save(temporary, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return len(pictures)


def _dry_run(model: Model, method: Method) -> tuple[Curve, Limits, list[str]]:
    """The convergence curve, a scale for the values, and each step's phase."""
    phases, ends = [], []
    layout = model.layout
    counted = layout.states_in(np.flatnonzero(layout.floor)) if layout else slice(None)

    def steps() -> Iterator[Step]:
        for step in iterate(model, method):
            phases.append(step.phase)
            # A first policy can be so bad that its values would squeeze all the rest together.
            if len(phases) == 1 and step.phase != "evaluation":
                ends.append(step.values[counted])
            yield step
        ends.append(step.values[counted])

    curve = Curve.of(steps())
    return curve, finite_range(np.concatenate(ends)), phases


def _thinned(steps: Iterator[Step], phases: list[str], frames: int) -> Iterator[Step]:
    """`frames` of the steps. Most of the change comes early, so the gaps widen."""
    count = len(phases)
    order = np.arange(min(frames, count))
    skipped = (count - len(order)) * (order / max(len(order) - 1, 1)) ** 3
    wanted = order + skipped.astype(int)
    if (
        "reduction" in phases
        and len(wanted) > 2
        and (at := phases.index("reduction")) not in wanted
    ):
        wanted[1 + np.abs(wanted[1:-1] - at).argmin()] = at  # it explains a jump in the values
    return (step for number, step in enumerate(steps) if number in wanted)


class _Frames:
    def __init__(self, curve: Curve, limits: Limits, xy: bool) -> None:
        self._limits, self._xy = limits, xy
        self._figure = Figure(_SIZE, _DPI, layout=ConstrainedLayoutEngine(w_pad=0.12))
        self._canvas = FigureCanvasAgg(self._figure)
        self._map, chart = self._figure.subplots(
            1, 2, width_ratios=(3, 2), gridspec_kw={"wspace": 0.07}
        )
        draw_curves({None: curve}, chart)
        if legend := chart.get_legend():  # left to find its own place, it would dodge the cursor
            legend.set_loc("lower left")
        self._cursor = chart.axvline(curve.iterations[0], color=palette.AGENT, linewidth=2)
        self._chart, self._first = chart, True

    def picture(self, step: Step) -> Image.Image:
        self._map.clear()
        values(step, self._map, limits=self._limits, colorbar=self._first, xy=self._xy)
        fixed = self._map.get_title("left")
        self._map.set_title("", loc="left")
        self._map.set_title(step_title(step) + (f", where {fixed}" if fixed else ""))
        self._chart.set_title(f"Delta {step.delta:.2g}, error bound {bound_text(step.error_bound)}")
        self._cursor.set_xdata([step.iteration] * 2)
        self._canvas.draw()  # type: ignore[no-untyped-call]
        if self._first:  # from here on nothing may shift
            self._figure.set_layout_engine("none")
            self._first = False
        pixels = np.asarray(self._canvas.buffer_rgba())  # type: ignore[no-untyped-call]
        return Image.fromarray(pixels[..., :3]).quantize(dither=Image.Dither.NONE)
