"""A grid's `slip`: the probabilities of going aside, backwards and nowhere, perhaps by cell."""

import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...kernels.arrays import EPS, Floats, frozen
from ..errors import ModelError, suggestion
from ..inputs import held, number
from .inputs import row_numbers

PARTS = ("side", "back", "stay")

_FORMS = "slip must be a number from 0 to 1, or name its parts, as in side=0.2,back=0.1,stay=0.1"


def read_slips(given: Any, shape: tuple[int, int] = (1, 1)) -> Floats:
    """The three parts on a last axis, after the grid's shape or, if all cells agree, (1, 1)."""
    if isinstance(given, int | float):  # the usual case, which a tiny solve would feel
        return frozen(np.array([[[number("slip", given, 0, 1), 0.0, 0.0]]]))
    if isinstance(given, str):
        given = _from_text(given)
    parts = dict(given) if isinstance(given, Mapping) else {"side": given}
    for name in parts.keys() - {*PARTS}:
        raise ModelError(f"slip has no part {name!r}. {suggestion(name, PARTS)}")
    titles = {it: f"slip's {it}" if isinstance(given, Mapping) else "slip" for it in PARTS}
    arrays = [_read_part(titles[name], parts.get(name, 0.0), shape) for name in PARTS]
    slips = np.stack(np.broadcast_arrays(*arrays), axis=-1)
    totals = slips.sum(axis=-1)
    if totals.max() > 1 + 2 * EPS:
        place = f" in cell {divmod(int(totals.argmax()), shape[1])}" if totals.size > 1 else ""
        raise ModelError(
            f"slip's parts sum to {totals.max():.10g}{place}, which is over 1. Leave out the "
            "probability of going as meant: it is what remains."
        )
    return frozen(slips[:1, :1].copy() if (slips == slips[0, 0]).all() else slips)


def stated(slips: Floats) -> Any:
    """The simplest `slip` that `read_slips` turns into these."""
    parts = {
        name: float(part[0, 0]) if (part == part[0, 0]).all() else part
        for name, part in zip(PARTS, np.moveaxis(slips, -1, 0), strict=True)
    }
    return parts if slips[..., 1:].any() else parts["side"]


def slip_setting(slips: Floats) -> float | str:
    """One number, or a few words."""
    slip = stated(slips)
    if slips.size > len(PARTS):
        return "by cell"
    if isinstance(slip, float):
        return slip
    return ",".join(f"{name}={part:.6g}" for name, part in slip.items() if part)


def commonest(slips: Floats) -> Floats:
    """The three parts that the most cells have."""
    keys = slips.reshape(-1, len(PARTS))
    _, examples, counts = np.unique(row_numbers(keys), return_index=True, return_counts=True)
    return np.array(keys[examples[counts.argmax()]])


def scaled(slips: Floats, total: float) -> Any:
    """The `slip` with these proportions whose slipperiest cell has this `total`."""
    most = slips.sum(axis=-1).max()
    return stated(slips / most * total) if most else total


def branch_probabilities(slips: Floats) -> Floats:
    """A row a cell, as `DIRECTIONS` lists the branches, without the last two if none has them."""
    if slips.size == len(PARTS) and not (slips.item(1) or slips.item(2)):  # for a tiny solve's sake
        half = slips.item(0) / 2
        return frozen(np.array([[1 - slips.item(0), half, half]]))
    side, back, stay = slips.reshape(-1, len(PARTS)).T
    meant = 1 - side - back - stay
    meant[(meant < 2 * EPS) & (back + stay > 0)] = 0.0  # 1 - 0.7 - 0.2 - 0.1 is not quite 0
    others = [back, stay] if back.any() or stay.any() else []
    return frozen(np.column_stack([meant, side / 2, side / 2, *others]))


def _read_part(name: str, given: Any, shape: tuple[int, int]) -> Floats:
    if not isinstance(given, list | tuple) and not np.ndim(given):
        return np.full((1, 1), number(name, given, 0, 1))
    part = held(name, given)
    if part.shape != shape:
        raise ModelError(
            f"{name} has shape {part.shape}, but takes one number, or one for each of the grid's "
            f'{shape} cells. To name its parts, write {{"side": 0.2, "back": 0.1, "stay": 0.1}}.'
        )
    for row, column in np.argwhere(~((part >= 0) & (part <= 1)))[:1].tolist():
        number(f"{name} in cell {row, column}", part.item(row, column), 0, 1)
    return part


def _from_text(text: str) -> Any:
    try:
        if "=" not in text:
            return float(text)
        pairs = [piece.split("=") for piece in text.lower().split(",")]
        parts = {name.strip(): float(value) for name, value in pairs}
    except ValueError:
        raise ModelError(f"{_FORMS}, not {reprlib.repr(text)}.") from None
    if len(parts) < len(pairs):
        raise ModelError(f"slip names a part twice in {reprlib.repr(text)}. Keep one.")
    return parts
