"""Machine replacement. It shows a table written by hand, with names for states and actions."""

from ..model import MDP


def build() -> MDP:
    """Each outcome is (probability, next week's condition, this week's profit). The machine is
    never retired, so this also suits average reward."""
    replace = [(1.0, "new", -150)]
    table = {
        "new": {
            "run": [(0.7, "new", 100), (0.3, "good", 100)],
        },
        "good": {
            "run": [(0.7, "good", 80), (0.2, "worn", 80), (0.1, "broken", 40)],
            "replace": replace,
        },
        "worn": {
            "run": [(0.6, "worn", 50), (0.4, "broken", 10)],
            "repair": [(0.9, "good", -10), (0.1, "worn", -10)],
            "replace": replace,
        },
        "broken": {
            "repair": [(0.6, "worn", -60), (0.4, "broken", -60)],
            "replace": replace,
        },
    }
    return MDP.from_table(table, start="new", discount=0.95)
