"""Worlds, values and policies as text: pictures for a grid, and a table for any other model."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...kernels.arrays import Choices, Floats, Mask
from ...kernels.grid.moves import MOVES
from ...model import GridWorld, Model
from ..conventions import special_floor
from ..wording import inert, numbers
from .layout import Page

_ASCII_ARROWS = ("^", "v", "<", ">", "NW", "NE", "SW", "SE")
_LONGEST_SIDE = 25
_MOST_STATES = 128


def draw_world(world: GridWorld) -> str:
    """The map, a token a cell.

    `#` is a wall, `S` a start, `T` a teleport and a number an exit. Floor is `.`, or its reward in
    brackets where that is not the step reward.
    """
    rewards = world.rewards.ravel()
    tokens = np.where(world.walls.ravel(), "#", ".").astype(object)
    special = special_floor(world).ravel()
    tokens[special] = [f"({reward:+zg})" for reward in rewards[special]]
    exits = world.terminals.ravel()
    tokens[exits] = [f"{reward:+g}" if reward else "0" for reward in rewards[exits]]
    if world.start_distribution is not None:
        starts = world.start_distribution.states
        tokens[starts[~exits[starts]]] = "S"
    tokens[world.board.teleports] = "T"
    width = max(map(len, tokens))
    rows = tokens.reshape(world.shape).tolist()
    return "\n".join(" ".join([token.rjust(width) for token in row]) for row in rows)


def fits(model: Model, page: Page) -> bool:
    """Whether the model is to be shown state by state."""
    if isinstance(model, GridWorld):
        return page.full or max(model.shape) <= _LONGEST_SIDE
    return page.full or len(model.states) <= _MOST_STATES


def draw_states(model: Model, columns: Mapping[str, Floats | Sequence[str]], page: Page) -> str:
    """Numbers or words for each state, under their titles."""
    texts = {
        title: numbers(column) if isinstance(column, np.ndarray) else column
        for title, column in columns.items()
    }
    aligns = "".join(">" if isinstance(each, np.ndarray) else "<" for each in columns.values())
    if isinstance(model, GridWorld):
        pictures = (
            _picture(model, cells, align, page)
            for cells, align in zip(texts.values(), aligns, strict=True)
        )
        return page.beside(map("\n".join, zip(texts, pictures, strict=True)))
    rows = zip(map(inert, model.states), *texts.values(), strict=True)
    return page.table([("State", *texts), *rows], "<" + aligns)


def draw_rewards(model: Model, page: Page) -> str:
    """Each cell's reward, or else each available action's expected reward."""
    title = "Cost" if model.minimize else "Reward"
    if isinstance(model, GridWorld):
        return draw_states(model, {title: model.rewards.ravel()}, page)
    rows = model.rows
    available = np.isfinite(rows.rewards)
    states = [inert(model.states[state]) for state in rows.owners()[available]]
    actions = [inert(model.actions[action]) for action in rows.row_actions()[available]]
    lines = zip(states, actions, numbers(rows.rewards[available]), strict=True)
    return page.table([("State", "Action", title), *lines], "<<>")


def action_name(model: Model, action: int, page: Page) -> str:
    """An arrow in a grid, and otherwise the label. A dot stands for no action."""
    if action < 0:
        return "."
    if isinstance(model, GridWorld):
        return _ASCII_ARROWS[action] if page.ascii_only else MOVES[action].arrow
    return inert(model.actions[action])


def action_names(model: Model, policy: Choices, page: Page, ties: Mask | None = None) -> list[str]:
    """For each state the policy's action, followed by any that tie with it."""
    names = [action_name(model, action, page) for action in policy.tolist()]
    if ties is not None:
        joint = "" if isinstance(model, GridWorld) else " | "
        for state, action in np.argwhere(ties).tolist():
            if action != policy[state]:
                names[state] += joint + action_name(model, action, page)
    return names


def _picture(world: GridWorld, cells: Sequence[str], align: str, page: Page) -> str:
    height, width = world.shape
    across = range(1, width + 1) if page.xy else range(width)
    down = range(height, 0, -1) if page.xy else range(height)
    walled = np.where(world.walls, "#", np.reshape(cells, world.shape)).tolist()
    rows = [[str(name), *row] for name, row in zip(down, walled, strict=True)]
    rows = [*rows, ["y/x", *map(str, across)]] if page.xy else [["", *map(str, across)], *rows]
    return page.table(rows, ">" + align * width)
