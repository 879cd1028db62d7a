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


def windy() -> GridWorld:
    """A step is the move plus the push of the column that it starts in. The best takes 15."""
    drawing = """
        .  .  .  .  .  .  .  .  .  .
        .  .  .  .  .  .  .  .  .  .
        .  .  .  .  .  .  .  .  .  .
        S  .  .  .  .  .  . -1  .  .
        .  .  .  .  .  .  .  .  .  .
        .  .  .  .  .  .  .  .  .  .
        .  .  .  .  .  .  .  .  .  .
    """
    return GridWorld.from_text(drawing, wind="up:0,0,0,1,1,1,2,2,1,0", step_reward=-1, discount=1)


def cliff() -> GridWorld:
    """A step into a portal pays its reward and ends where it leads, so a fall goes on from S."""
    drawing = """
        .  .  .  .  .  .  .  .  .  .  .  .
        .  .  .  .  .  .  .  .  .  .  .  .
        .  .  .  .  .  .  .  .  .  .  .  .
        S  C  C  C  C  C  C  C  C  C  C -1
    """
    legend = {"C": {"reward": -100, "portal": "S"}}
    return GridWorld.from_text(drawing, legend=legend, step_reward=-1, discount=1)


def four_rooms() -> GridWorld:
    """A move goes as meant two times in three, and otherwise in any of the other directions."""
    drawing = """
        #############
        #S....#.....#
        #.....#.....#
        #...........#
        #.....#.....#
        #.....#.....#
        ##.####.....#
        #.....###G###
        #.....#.....#
        #.....#.....#
        #...........#
        #.....#.....#
        #############
    """
    return GridWorld.from_text(drawing, slip={"side": 2 / 9, "back": 1 / 9}, discount=0.9)


def bridge() -> GridWorld:
    """The far exit pays more, but crossing is worth the risk only if moves hardly ever slip."""
    drawing = """
         #  -100  -100  -100  -100  -100    #
        +1     S     .     .     .     .  +10
         #  -100  -100  -100  -100  -100    #
    """
    return GridWorld.from_text(drawing, numbers="exits", slip=0.2, reward_on="leave", discount=0.9)
