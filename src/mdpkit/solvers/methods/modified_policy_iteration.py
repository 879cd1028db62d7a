"""Modified policy iteration: a greedy step, then a few sweeps that follow its policy."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from ...model.inputs import whole
from ..method import Method, Search, Trial
from ..operators.base import magnitude


@dataclass(frozen=True, kw_only=True)
class ModifiedPolicyIteration(Method):
    """Evaluate each policy by `sweeps` synchronous sweeps, until the tolerance is proven."""

    name = "modified policy iteration"
    sweeps: int = 20

    def __post_init__(self) -> None:
        whole("sweeps", self.sweeps, 1)

    def run(self, search: Search) -> Iterator[Trial]:
        operator, values = search.operator, search.first_values()
        choices = search.given_choices
        for round_ in count(1):
            old = values
            if choices is None:
                greedy = search.backup(values)
                values, choices = greedy.values, greedy.choices
            follow = operator.follower(choices)
            for _ in range(self.sweeps):
                values, least, most = follow(values)
            values = search.centred(values, least, most)
            delta = magnitude(operator, values - old)
            yield Trial(values, "evaluation", round_, delta, choices=choices)

            greedy, choices = search.backup(values), None
            yield Trial(values, "improvement", round_, greedy.delta, search.claim(greedy.excess))
