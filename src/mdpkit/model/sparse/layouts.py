"""The orders in which other tools keep the axes of a transition array."""

from itertools import permutations
from typing import Any

import numpy as np

from ..errors import ModelError

LAYOUTS = {
    "asn": "P[action][state, next]",
    "san": "P[state][action, next]",
    "sna": "P[state, next, action]",
}
# Narrow, since a wrong axis may well sum to about 1.
_SUM_LEEWAY = 0.011
_AXES = {"s": "states", "n": "states", "a": "actions"}


def check_shape(shape: tuple[int, ...], layout: str) -> None:
    if not isinstance(layout, str) or layout not in LAYOUTS:
        raise ModelError(f"layout must be {_listed(list(LAYOUTS))}, not {layout!r}.")
    if not _has_shape(shape, layout):
        wanted = ", ".join(_AXES[letter] for letter in layout)
        raise ModelError(f"With layout={layout!r}, P must have shape ({wanted}), not {shape}.")


def refuse_if_another_fits(P: Any, shape: tuple[int, ...], layout: str) -> None:
    """Name the order of axes in which `P` sums to 1, if that is not `layout`."""
    fitting = [order for order in map("".join, permutations("asn")) if _fits(P, shape, order)]
    if not fitting or layout in fitting:
        return
    problem = f"P, of shape {shape}, does not fit layout={layout!r}."
    if named := [order for order in fitting if order in LAYOUTS]:
        raise ModelError(f"{problem} Its probabilities sum to 1 with layout={_listed(named)}.")
    axes = ", ".join(str(fitting[0].index(letter)) for letter in "asn")
    turned = f"np.transpose(P, ({axes}))" if isinstance(P, np.ndarray) else "each matrix's .T"
    raise ModelError(
        f"{problem} It sums to 1 along axis {fitting[0].index('n')}, which must then be the next "
        f'state. Give {turned} with layout="asn".'
    )


def _listed(layouts: list[str]) -> str:
    return ", or ".join(f'"{layout}", for {LAYOUTS[layout]}' for layout in layouts)


def _has_shape(shape: tuple[int, ...], order: str) -> bool:
    return len(shape) == 3 and 0 not in shape and shape[order.index("s")] == shape[order.index("n")]


def _fits(P: Any, shape: tuple[int, ...], order: str) -> bool:
    """Whether each pair's probabilities sum to 1, or to 0 as an unavailable action's may."""
    axis = order.index("n")
    if not _has_shape(shape, order) or (axis == 0 and not isinstance(P, np.ndarray)):
        return False
    with np.errstate(all="ignore"):
        if isinstance(P, np.ndarray):
            sums = P.sum(axis)
        else:
            sums = np.array([np.ravel(np.sum(matrix, axis - 1)) for matrix in P])
    return bool(sums.any() and np.all((sums == 0) | (np.abs(sums - 1) <= _SUM_LEEWAY)))
