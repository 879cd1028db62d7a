"""Grid worlds, drawn as text."""

from ..model import GridWorld

_FOUR_BY_THREE = """
    .  .  .  +1
    .  #  .  -1
    S  .  .  .
"""


def classic() -> GridWorld:
    """A reward belongs to the cell that the agent is in, so an exit is worth its own number."""
    return GridWorld.from_text(
        _FOUR_BY_THREE, step_reward=-0.02, slip=0.2, reward_on="leave", discount=0.99
    )


def trap() -> GridWorld:
    """A reward is paid on arrival, as in Gymnasium, so an exit itself is worth 0."""
    drawing = """
        S  .  .  .
        .  #  .  -10
        .  .  .  +10
    """
    return GridWorld.from_text(drawing, slip=0.2, discount=0.9)


def shortest() -> GridWorld:
    """Nothing slips and every step costs, so the best policies are the shortest paths."""
    return GridWorld.from_text(_FOUR_BY_THREE, step_reward=-0.1, discount=0.9)


def teleport() -> GridWorld:
    """A legend explains other cells. With no exit, only the discount keeps the values finite."""
    drawing = """
        .  A  .  B  .
        .  .  .  .  .
        .  .  .  .  .
        .  .  .  .  .
        S  .  .  .  .
    """
    legend = {"A": {"reward": 10, "teleport": (4, 1)}, "B": {"reward": 5, "teleport": (2, 3)}}
    return GridWorld.from_text(
        drawing, legend=legend, bump_reward=-1, reward_on="leave", discount=0.9
    )


def corners() -> GridWorld:
    """At discount 1 and -1 a step, a value is minus the expected number of steps to an exit."""
    drawing = """
        0  .  .  .
        .  .  .  .
        .  .  .  .
        S  .  .  0
    """
    return GridWorld.from_text(drawing, step_reward=-1, reward_on="leave", discount=1)
