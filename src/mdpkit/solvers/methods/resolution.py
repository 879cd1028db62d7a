"""The last step of a solve whose tolerance cannot tell some state's actions apart."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from ...kernels.arrays import Choices, Floats
from ..errors import EndlessLoopError
from ..method import Claim, Method, Search, Trial
from ..resolution import resolver_for
from ..tuning import RESOLUTION_ROUNDS
from .improvement import improve


class Resolution(Method):
    """Goes on from values and choices that are proven to within `error`."""

    name = "resolution"
    is_textbook = False

    def __init__(self, values: Floats, choices: Choices, error: float) -> None:
        self._values, self._choices, self._error = values, choices, error

    def run(self, search: Search) -> Iterator[Trial]:
        operator, resolver = search.operator, resolver_for(search.operator)
        values, choices, error = self._values, self._choices, self._error
        for share in (1.0, 1e-3):  # the second is for a first that the proof turns down
            allowed = share * search.allowed
            values, finished = resolver.resolved(values, error, 0.45 * allowed)
            if not finished and operator.has_every_state:  # the model mixes too slowly for sweeps
                start = resolver.routes(values, choices, 0.0).choices
                with suppress(EndlessLoopError):
                    rounds = improve(operator, values, start, 0.0, exact=True)
                    for values, backup in islice(rounds, RESOLUTION_ROUNDS):  # noqa: B007
                        choices = backup.choices
            choices, error = resolver.routes(values, choices, allowed / 2).choices, 0.0
            choices = operator.made_to_end(choices)
            # No value has moved by much more than the bound, which spares a pass to measure it.
            yield Trial(values, "resolution", 0, self._error, Claim.CHECK, choices)
        yield Trial(self._values, "resolution", 0, 0.0, Claim.STOP, self._choices)
