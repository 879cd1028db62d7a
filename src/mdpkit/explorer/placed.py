"""A model with a layout, in the numbering that the page's board expects.

There a cell's number is its state's, and the first eight actions are the moves. The states that
the map does not show come after the cells, and the other actions after the moves.
"""

from typing import Any

import numpy as np

from ..kernels.grid.moves import MOVES
from ..model import Model
from ..model.layout import Layout
from .worlds import EXIT, PAYING, PLAIN, WALL


class Renumbering:
    def __init__(self, model: Model, layout: Layout) -> None:
        self._model, self._layout = model, layout
        shown = layout.states_in(np.arange(layout.walls.size))
        self._states = np.append(shown, np.setdiff1d(np.arange(len(model.states)), shown))
        self._places = np.empty(len(model.states), np.int64)
        self._places[self._states[self._states >= 0]] = np.flatnonzero(self._states >= 0)
        moves = list(layout.moves)
        self._actions = np.array(
            [
                MOVES.index(move) if move and moves.index(move) == at else len(MOVES) + at
                for at, move in enumerate(moves)
            ]
        )
        self._is_move = self._actions < len(MOVES)

    def world(self, title: str, *, labelled: bool) -> dict[str, Any]:
        model, layout = self._model, self._layout
        names = [""] * (len(MOVES) + len(model.actions))
        for at, move, label in zip(self._actions, layout.moves, model.actions, strict=True):
            names[at] = f"{label}, {move.name}" if move and model.actions.plain else str(label)
        start, rewards = model.start_distribution, layout.rewards
        starts = np.empty(0, np.int64) if start is None else layout.shown(start.states)
        if 1 < len(starts) >= np.count_nonzero(layout.floor):
            starts = starts[:0]
        masks = [layout.walls, layout.exits, layout.special_floor]
        return {
            "title": title,
            "size": layout.walls.size,
            "settings": model.settings | {"moves": int(self._is_move.sum())},
            "actions": names,
            "labels": [str(model.states[at]) for at in self._states.tolist()] if labelled else None,
            "height": layout.shape[0],
            "width": layout.shape[1],
            "kinds": np.select(masks, [WALL, EXIT, PAYING], PLAIN).astype(np.uint8),
            "rewards": np.zeros(layout.shape) if rewards is None else rewards,
            "starts": [(cell, 1 / len(starts)) for cell in starts.tolist()],
            "teleports": [],
        }

    def picture(self, picture: dict[str, Any]) -> dict[str, Any]:
        acts = (self._states >= 0) & (picture["policy"][self._states] >= 0)
        acts[: self._layout.walls.size] &= (self._layout.floor & ~self._layout.vacant).ravel()
        policy = np.where(acts, self._actions[picture["policy"][self._states]], -1)
        moved = {
            "values": np.where(self._states >= 0, picture["values"][self._states], 0),
            "policy": policy.astype(np.int32),
        }
        if "changed" in picture:
            moved["changed"] = self._places[picture["changed"]].astype(np.int32)
        if "ties" in picture:
            tied = np.unpackbits(picture["ties"], 1, len(self._actions), "little")
            bits = tied[:, self._is_move] @ (1 << self._actions[self._is_move])
            moved["ties"] = bits[self._states].astype(np.uint8)
        return picture | moved

    def choices(self, by_state: list[Any]) -> list[Any]:
        """Those of the cells, from each state's `backup_terms`."""
        places, actions = self._places.tolist(), self._actions.tolist()
        return [
            [
                (actions[action], [it._replace(target=places[it.target]) for it in outcomes])
                for action, outcomes in (by_state[state] if state >= 0 else ())
            ]
            for state in self._states[: self._layout.walls.size].tolist()
        ]
