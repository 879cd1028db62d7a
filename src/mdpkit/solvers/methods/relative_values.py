"""Relative values for average reward, from discounted problems with ever less discount.

Periodic chains, which defeat relative value iteration, do not disturb these.
"""

from collections.abc import Iterator

import numpy as np

from ...kernels.arrays import Floats
from ..method import Claim, Method, Search, Trial
from ..proof.gains import Bracket, EndComponents
from ..tuning import LEAKS, SOLVES_A_LEAK
from .automatic import approximate


class VanishingDiscount(Method):
    """`search.allowed` is how near each end component's gain must be."""

    name = "vanishing discount"
    is_textbook = False

    def __init__(self, components: EndComponents) -> None:
        self._components = components

    def run(self, search: Search) -> Iterator[Trial]:
        search.choose(self.name, "the reward is averaged")
        for round_, (relative, bracket) in enumerate(self.rounds(search), 1):
            claim = Claim.CHECK if bracket.bound <= search.allowed else Claim.NOTHING
            yield Trial(relative, "improvement", round_, bracket.bound, claim)
        yield Trial(relative, "improvement", round_, bracket.bound, Claim.CHECK, settled=True)

    def rounds(self, search: Search) -> Iterator[tuple[Floats, Bracket]]:
        """The first values, and then each that brackets the gains more closely."""
        components, relative = self._components, search.first_values()
        bracket = components.bracket(relative, search.allowed / 4)
        yield relative, bracket
        for leak in LEAKS:
            for _ in range(SOLVES_A_LEAK):
                before = bracket.bound
                if not 0 < before < np.inf:
                    return
                trial = relative + self._change(bracket, leak, search.allowed)
                if (found := components.bracket(trial, search.allowed / 4)).bound < before:
                    relative, bracket = trial, found
                    yield relative, bracket
                if not bracket.bound < before / 10:
                    break

    def _change(self, bracket: Bracket, leak: float, allowed: float) -> Floats:
        """The discounted values of what the advantages still have beyond the gain."""
        components = self._components
        inner, members, labels = components.inner, components.members, components.labels
        gains = np.repeat(bracket.gains[labels], np.diff(inner.state_starts)[members])
        shaped = inner.with_rewards(bracket.advantages - gains, 1 - leak)
        change = approximate(shaped, max(allowed / 4, bracket.bound * leak / 100)).copy()
        if not components.may_end:
            change[members] -= change[members][components.leaders][labels]
        return change


def relative_values(
    components: EndComponents, start: Floats, allowed: float
) -> tuple[Floats, Bracket]:
    """Values that bracket the gains this closely, or the best to be had."""
    search = Search(components.operator, start, None, allowed)
    for found in VanishingDiscount(components).rounds(search):
        if found[1].bound <= allowed:
            break
    return found
