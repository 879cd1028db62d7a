"""Which way each action points, from the steps that it leads to.

A step is a complex number: columns to the right, and `1j` for each row down.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.arrays import Floats, Ints
from ...kernels.grid.moves import DOWN, LENGTH, MOVES, RIGHT, Move

Steps = NDArray[Any]

_COMPASS = (RIGHT + 1j * DOWN)[: len(MOVES)] / LENGTH
_SIDES = 4
_NEGLIGIBLE = 1e-9
_DRIFTING = 0.35  # an action that goes less than this share as far as others is only carried along


def headings(
    states: Ints, actions: Ints, steps: Steps, probabilities: Floats, shape: tuple[int, int]
) -> list[Move | None]:
    """The arrays have an entry for each outcome, and `shape` counts the states and actions."""
    pairs = states * shape[1] + actions

    def by_pair(weights: Any) -> Floats:
        sums = np.bincount(pairs, probabilities * weights, shape[0] * shape[1])
        return np.asarray(sums, float).reshape(shape)

    listed = by_pair(1) > 0
    if (steps.real * steps.imag).any():
        return _by_vote(by_pair(steps.real) + 1j * by_pair(steps.imag), listed)
    ways = np.sign(steps)
    return _by_side(np.array([by_pair(ways == side) for side in _COMPASS[:_SIDES]]), listed)


def _by_side(going: Floats, listed: NDArray[np.bool_]) -> list[Move | None]:
    """From the probability of going to each side where that side is open, which walls cannot skew.

    `going` is by side, state and action.
    """
    most, least = going.max(axis=2), going.min(axis=2, where=listed, initial=1)
    forced = (most - least <= _NEGLIGIBLE).all(axis=0) & (listed.sum(axis=1) > 1)  # as a teleport
    counted = ((most > 0) & ~forced)[:, :, None] & listed
    shares = going.sum(axis=1, where=counted) / np.maximum(counted.sum(axis=1), 1)
    never_open = ~counted.any(axis=(1, 2))
    if never_open.sum() == 1 and len(shares.T) == _SIDES:
        shares[never_open] = 1 - shares.sum(axis=0)
    means, moving = _COMPASS[:_SIDES] @ shares, shares.any(axis=0)
    if moving.sum() >= _SIDES:  # what all the moves share, such as a current, is not theirs
        means[moving] -= means[moving].mean()
    return [
        MOVES[(mean * _COMPASS[:_SIDES].conj()).real.argmax()] if abs(mean) > _NEGLIGIBLE else None
        for mean in means
    ]


def _by_vote(means: Steps, listed: NDArray[np.bool_]) -> list[Move | None]:
    """The way that each action's mean step points in most states."""
    counted = np.abs(means) > _NEGLIGIBLE
    listed = listed & counted.any(axis=0)
    if listed.any(axis=0).sum() >= _SIDES:  # what all the moves share, such as wind, is not theirs
        shared = means.sum(axis=1) / np.maximum(listed.sum(axis=1), 1)
        means = np.where(listed, means - shared[:, None], 0)
        counted &= np.abs(means) > _NEGLIGIBLE
    own = [means[counted[:, action], action] for action in range(len(means.T))]
    reach = [np.median(np.abs(each)) if len(each) else 0.0 for each in own]
    moves = [_commonest(each) if len(each) else None for each in own]
    return [
        None if moves.count(move) > 1 and length < _DRIFTING * max(reach) else move
        for move, length in zip(moves, reach, strict=True)
    ]


def _commonest(means: Steps) -> Move:
    agreement = (means[:, None] * _COMPASS.conj()).real
    votes = np.bincount(agreement.argmax(axis=1), minlength=len(_COMPASS))
    return MOVES[int(np.lexsort((agreement.sum(axis=0), votes))[-1])]
