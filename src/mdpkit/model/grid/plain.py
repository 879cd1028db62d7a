"""Which floor cells are plain: they pay the step reward, and follow it when it changes."""

from typing import Protocol

import numpy as np

from ...kernels.arrays import Floats, Mask, frozen
from ..errors import ModelError, first_true


class World(Protocol):
    walls: Mask
    terminals: Mask
    rewards: Floats

    @property
    def plain(self) -> Mask: ...

    @property
    def step_reward(self) -> float: ...


def floor_of(world: World) -> Mask:
    return ~(world.walls | world.terminals)


def paying_commonest(rewards: Floats, among: Mask) -> Mask:
    """Those of these cells that pay what the most of them do."""
    paid, counts = np.unique(rewards[among], return_counts=True)
    return frozen(among & (rewards == paid[counts.argmax()] if len(counts) else False))


def ensure_alike(rewards: Floats, plain: Mask) -> None:
    paid = rewards[plain]
    if (other := first_true(paid != paid[:1])) is not None:
        raise ModelError(
            f"Plain cells all pay the step reward, but these pay {paid[0]:g} and {paid[other]:g}. "
            "Give a step_reward, or leave some out of plain."
        )


def still_plain(old: World, new: World) -> tuple[Mask, float]:
    """The plain cells and the step reward after a change of rewards, walls or exits.

    A cell that is given a reward of its own stops being plain, however many others are. Only if
    that leaves none does the step reward change, to what the most of them now pay.
    """
    floor, step_reward = floor_of(new), old.step_reward
    were_plain, pays_it = old.plain & floor, new.rewards == step_reward
    if were_plain.any() and not (were_plain & pays_it).any():
        plain = paying_commonest(new.rewards, were_plain)
        return plain, new.rewards.item(plain.argmax())
    had_own = floor_of(old) & ~old.plain & (new.rewards == old.rewards)
    return frozen(floor & pays_it & ~had_own), step_reward
