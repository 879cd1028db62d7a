"""Blackjack with an endless deck, one card at a time.

Sutton and Barto (2018), Reinforcement Learning: An Introduction, examples 5.3 and 5.4. By playing
100 million hands, they value a soft 13 against a 2 at -0.27726 for a player who sticks on 20.
"""

from collections import namedtuple

import matplotlib.pyplot as plt

import mdpkit as mk

CARDS = {card: 4 / 13 if card == 10 else 1 / 13 for card in range(1, 11)}  # an ace is 1
# A hand is soft if an ace may count 11. `player` is the best total, and `dealer` has aces at 1.
State = namedtuple("State", "player soft dealer dealer_has_ace turn")


def actions(state):
    return ["stick", "hit"] if state.turn == "player" else ["deal"]


def outcomes(state, action):
    player, soft, dealer, has_ace, _ = state
    total = dealer + 10 * (has_ace and dealer <= 11)
    if action == "stick":
        yield 1, state._replace(turn="dealer"), 0
    elif action == "deal" and total >= 17:
        yield 1, None, 1 if total > 21 else (player > total) - (player < total), True
    elif action == "deal":
        for card, chance in CARDS.items():
            yield chance, State(player, False, dealer + card, has_ace or card == 1, "dealer"), 0
    else:
        for card, chance in CARDS.items():
            hard = player - 10 * soft + card
            softer = (soft or card == 1) and hard <= 11
            drawn = state._replace(player=hard + 10 * softer, soft=softer)
            yield (chance, drawn, 0) if hard <= 21 else (chance, None, -1, True)


deals = {State(0, False, card, card == 1, "player"): chance for card, chance in CARDS.items()}
game = mk.MDP.from_function(deals, actions, outcomes, discount=1)


def stick_on_20(player, turn):
    return "deal" if turn == "dealer" else "stick" if player >= 20 else "hit"


value = mk.evaluate(game, stick_on_20).value(State(13, True, 2, False, "player"))
print(f"Sticking on 20, a soft 13 against a 2 is worth {value:.6f}")
assert round(value, 6) == -0.277204

best = mk.solve(game)
print(f"With the best play, a hand is worth {best.start_value:.4f}")
figure, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for ax, soft in zip(axes, [True, False], strict=True):
    shown = {"turn": "player", "soft": soft, "player": range(12, 22)}
    mk.plot.policy(best, ax, x="dealer", y="player", where=shown)
figure.savefig("blackjack.png")
