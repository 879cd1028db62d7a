"""Blackjack with an endless deck, from Sutton and Barto. It shows `done` and `on_grid`."""

from collections import defaultdict
from functools import cache
from itertools import product
from typing import NamedTuple

from ..model import MDP

CARDS = {card: 4 / 13 if card == 10 else 1 / 13 for card in range(1, 11)}  # an ace is 1
DEALER_STICKS = 17

Hand = tuple[int, bool]  # the total, and whether an ace counts 11 in it


class State(NamedTuple):
    total: int
    dealer: int  # the card that shows
    usable_ace: bool

    def __str__(self) -> str:
        return str(tuple(self))


def build() -> MDP:
    """The player chooses from 12 on, since no card can hurt before. A natural is just a 21."""
    table = {}
    for state in (State(*it) for it in product(range(12, 22), CARDS, (False, True))):
        stick = [
            (probability, state, 1 if total > 21 else _sign(state.total - total), True)
            for (total, _), probability in _drawn_to(DEALER_STICKS, _with((0, False), state.dealer))
        ]
        hit = []
        for card, probability in CARDS.items():
            total, usable_ace = _with((state.total, state.usable_ace), card)
            if total > 21:
                hit.append((probability, state, -1, True))
            else:
                hit.append((probability, State(total, state.dealer, usable_ace), 0, False))
        table[state] = {"stick": stick, "hit": hit}
    start = {
        State(total, dealer, usable_ace): probability * CARDS[dealer]
        for (total, usable_ace), probability in _drawn_to(12, (0, False))
        for dealer in CARDS
    }
    model = MDP.from_table(table, start=start, discount=1)
    return model.on_grid((10, 10), lambda state: (21 - state.total, state.dealer - 1), moves={})


def _with(hand: Hand, card: int) -> Hand:
    total, usable_ace = hand
    if card == 1 and total + 11 <= 21:
        return total + 11, True
    if usable_ace and total + card > 21:
        return total + card - 10, False
    return total + card, usable_ace


@cache
def _drawn_to(least: int, hand: Hand) -> list[tuple[Hand, float]]:
    """The hands that come of drawing until the total is at least so much, with probabilities."""
    if hand[0] >= least:
        return [(hand, 1.0)]
    hands: dict[Hand, float] = defaultdict(float)
    for card, probability in CARDS.items():
        for final, onward in _drawn_to(least, _with(hand, card)):
            hands[final] += probability * onward
    return [*hands.items()]


def _sign(lead: int) -> int:
    return (lead > 0) - (lead < 0)
