"""Write a solve as one HTML file that plays it, with no server and no network."""

import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..formats.files import PathLike, atomic_write
from ..model import Model, ModelError
from ..solvers import Method, ValueIteration
from . import assets, pictures, walks
from .catalogue import describe
from .history import Message
from .packets import pack
from .solving import Solving
from .sums import outcome_table

_MOST_FRAMES = 500
_MOST_STATES = 2_000_000
# Larger models are stored in single precision, and without each state's backup.
_MOST_DETAILED_STATES, _MOST_TRANSITIONS, _MOST_STORED_OUTCOMES = 10_000, 5_000_000, 500_000
_MOST_IN_VIEWS = 1_000_000  # the numbers of one view, over all the steps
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

    `where` picks the slices of a map that has several states to a cell.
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


def _record(model: Model, method: Method, title: str) -> Message:
    history, optimum = Solving(model, method, _MOST_FRAMES), Solving(model, None, most_frames=0)
    history.advance()
    if history.error is not None:
        raise history.error
    optimum.advance()
    world, table = describe(model, title), _table(model)
    has_moves = max(world.get("directions", ()), default=-1) >= 0
    views = _views(history, has_moves)
    shown = [history.picture(frame) for frame in history.frames]
    visits: dict[bytes, Message] = {}  # by policy, which seldom changes
    for frame, picture in zip(history.frames, shown, strict=True):
        policy = history.policy(frame)
        if table is not None:
            picture["read"] = history.read(frame)
        picture["views"] = {"q": pictures.view(history, frame, "q")} if "q" in views else {}
        if "visits" in views:
            if (key := policy.tobytes()) not in visits:
                visits[key] = pictures.visits(model, policy)
            picture["views"]["visits"] = visits[key]
        if len(model.states) > _MOST_DETAILED_STATES:
            picture["values"] = _single(picture["values"])
    rng, walking = np.random.default_rng(0), has_moves and model.start_distribution is not None
    about = {"name": method.name, "theta": getattr(method, "theta", None)}
    return {
        "world": world,
        "lane": pictures.progress(history) | about | {"optimum": optimum.answer()},
        "pictures": shown,
        "views": views,
        "table": table,
        "optimum": None if table is None else optimum.values(),
        "walks": [walks.walk(model, policy, rng) for _ in range(_WALKS if walking else 0)],
    }


def _views(history: Solving, has_moves: bool) -> list[str]:
    model = history.model
    if len(model.states) > _MOST_DETAILED_STATES:
        return []
    values = len(history.frames) * len(model.states)
    sizes = {"q": values * len(model.actions) if has_moves else np.inf, "visits": values}
    return [name for name, size in sizes.items() if size <= _MOST_IN_VIEWS]


def _table(model: Model) -> Message | None:
    count = len(model.states)
    with suppress(ModelError):  # from a model that cannot list its transitions
        if count <= _MOST_DETAILED_STATES and model.transitions_before(count) <= _MOST_TRANSITIONS:
            table = outcome_table(model, 0, count)
            return table if len(table["targets"]) <= _MOST_STORED_OUTCOMES else None
    return None


def _single(values: Any) -> Any:
    """In single precision, unless a value would overflow it."""
    largest = np.abs(values).max(where=np.isfinite(values), initial=0)
    return values.astype(np.float32) if largest < np.finfo(np.float32).max else values
