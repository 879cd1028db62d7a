"""Write a solve as one HTML file that plays it, with no server and no network."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ..formats.files import PathLike, atomic_write
from ..model import GridWorld, Model, ModelError
from ..solvers import Method, ValueIteration
from ..views.conventions import slice_name
from . import assets, pictures
from .history import History
from .packets import pack
from .placed import Renumbering
from .worlds import describe

_MOST_FRAMES = 500
_MOST_STATES = 2_000_000
# Larger models are stored in single precision, and without each state's backup.
_MOST_DETAILED_STATES, _MOST_OUTCOMES = 10_000, 150_000
_WALKS = 8


def export_html(
    model: Model,
    path: PathLike,
    method: Method | None = None,
    *,
    title: str | None = None,
    where: Any = None,
) -> None:
    """Record `method`, by default value iteration. The title defaults to the file's name.

    `where` picks the slice of a map that has several states to a cell.
    """
    if len(model.states) > _MOST_STATES:
        raise ModelError(
            f"A page can play a model of up to {_MOST_STATES:,} states, and this one has "
            f"{len(model.states):,}. Plot its solution instead."
        )
    model = model.showing(where)
    title = Path(path).stem if title is None else title
    with atomic_write(path) as temporary:
        recording = zlib.compress(pack(_record(model, method or ValueIteration(), title)), 3)
        temporary.write_text(assets.page("start-recording.js", title, recording), encoding="utf-8")


def _record(model: Model, method: Method, title: str) -> dict[str, Any]:
    history = History(model, method, _MOST_FRAMES)
    history.advance()
    if history.error is not None:
        raise history.error
    detailed = len(model.states) <= _MOST_DETAILED_STATES
    shown = [pictures.picture_at(history, frame.number) for frame in history.frames]
    if not detailed:
        shown = [each | {"values": _single(each["values"])} for each in shown]
    solution, walks = history.frames[-1].solution, []
    if isinstance(model, GridWorld) and model.start_distribution is not None:
        rng = np.random.default_rng(0)
        walks = [pictures.walk(model, solution.policy, rng) for _ in range(_WALKS)]
    about = {"name": method.name, "theta": getattr(method, "theta", None)}
    world, choices = describe(model, title), _all_backup_terms(model) if detailed else None
    if (layout := model.layout) and not isinstance(model, GridWorld) and any(layout.moves):
        board = Renumbering(model, layout)
        title += f", where {slice_name(layout)}" if layout.fixed else ""
        world = board.world(title, labelled=detailed)
        shown, choices = [*map(board.picture, shown)], choices and board.choices(choices)
    return {
        "world": world,
        "lane": pictures.progress(history) | about,
        "pictures": shown,
        "choices": choices,
        "walks": walks,
    }


def _single(values: Any) -> Any:
    """In single precision, unless a value would overflow it."""
    largest = np.abs(values).max(where=np.isfinite(values), initial=0)
    return values.astype(np.float32) if largest < np.finfo(np.float32).max else values


def _all_backup_terms(model: Model) -> list[Any] | None:
    if len(model.rows.targets) > _MOST_OUTCOMES:
        return None
    return [pictures.backup_terms(model, state) for state in range(len(model.states))]
