"""The gambler's problem, from Sutton and Barto. It shows actions that differ by state."""

from ..model import MDP

GOAL = 100
HEADS = 0.4


def build() -> MDP:
    """Only reaching the goal pays, and it pays 1, so a value is the probability of winning."""
    table = {
        capital: {
            stake: [
                (HEADS, capital + stake, 1 if capital + stake == GOAL else 0),
                (1 - HEADS, capital - stake, 0),
            ]
            # At 0 and at the goal this leaves no stake, which makes those states terminal.
            for stake in range(1, min(capital, GOAL - capital) + 1)
        }
        for capital in range(GOAL + 1)
    }
    return MDP.from_table(table, start=GOAL // 2, discount=1)
