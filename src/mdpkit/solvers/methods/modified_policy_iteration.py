"""Modified policy iteration: a greedy step, then a few sweeps that follow its policy."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from ...model.inputs import whole
from ..method import Method, Search, Trial
from .extrapolation import extrapolate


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
        old = values
        if choices is None:
            greedy = search.backup(values)
            values, choices = greedy.values, greedy.choices
        for round_ in count(1):
            follow = operator.follower(choices)
            for _ in range(self.sweeps):
                values, *_ = follow(values)
            delta = operator.magnitude(values - old)
            yield Trial(values, "evaluation", round_, delta, choices=choices)

            old, greedy = values, search.backup(values)
            yield Trial(values, "improvement", round_, greedy.delta, search.claim(greedy.excess))
            choices = search.choices_to_follow(values)
            values = yield from extrapolate(search, greedy.values, greedy, round_)
