"""Continuous time, as steps that come at one rate (uniformisation; Serfozo 1979).

With `most` the greatest total rate of a pair's events, the discount is most / (most + discount
rate), and a model's `rate` is that denominator. A step pays 1 / `rate` of what accrues in a unit of
time, so values need no scaling, and a gain is `rate` times the amount for a step.
"""

import math
import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from ..kernels.arrays import Floats, frozen, owners_of
from .errors import ModelError, first_true
from .inputs import number, takes
from .labels import Labels
from .rows import Amounts, Rows

Events = Callable[[Any, Any], Iterable[Sequence[Any]]]


def read_discount_rate(given: Any) -> float:
    if (rate := number("discount_rate", given)) < 0:
        raise ModelError(f"discount_rate must be 0 or more, not {given!r}.")
    return rate


def refuse_discount() -> NoReturn:
    raise ModelError(
        "This model runs in continuous time, so a discount for each step does not apply. In "
        "Python, use model.replace(discount_rate=...)."
    )


def events_then_rest(events: Events, reward_rate: Any) -> Events:
    """Each pair's events, and last one at rate 0 that stays put and holds the reward rate."""
    for name, function in ("events", events), ("reward_rate", reward_rate):
        if (name == "events" or callable(function)) and not takes(function, 2):
            raise ModelError(f"{name} must be a function, called as {name}(state, action).")
    constant = 0.0 if callable(reward_rate) else number("reward_rate", reward_rate)

    def listed(state: Any, action: Any) -> Iterator[Sequence[Any]]:
        accruing = reward_rate(state, action) if callable(reward_rate) else constant
        if not isinstance(accruing, int | float) and not hasattr(accruing, "__float__"):
            raise _fault(state, action, f"reward_rate must give a number, not {accruing!r}.")
        if not isinstance(found := events(state, action), Iterable):
            wanted = "events must give a list of (rate, next_state, reward), which may be empty"
            raise _fault(state, action, f"{wanted}, not {reprlib.repr(found)}.")
        yield from found
        yield 0.0, state, accruing

    return listed


def uniformised(
    rows: Rows, states: Labels, actions: Labels, discount_rate: float
) -> tuple[Rows, float, float]:
    """Rows of `events_then_rest` as rows of probabilities. Also returns the discount and rate."""
    assert rows.outcome_rewards is not None
    rates, row_of = rows.probabilities, owners_of(rows.row_starts)
    if (entry := first_true(~((rates >= 0) & (rates < math.inf)))) is not None:
        row = int(row_of[entry])
        fault = f"a rate is {rates[entry]:g}. Each must be finite, and 0 or more."
        raise _fault(states[rows.owner(row)], actions[rows.action(row)], fault)
    rests = rows.row_starts[1:].astype(np.int64) - 1
    accruing, totals = rows.outcome_rewards[rests], np.bincount(row_of, rates, len(rests))
    most = float(totals.max(where=np.isfinite(accruing), initial=0)) or 1.0
    discount, rate = discounting(most, discount_rate)
    probabilities = rates / most
    probabilities[rests] = np.maximum(1 - totals / most, 0.0)

    def by_step(by_event: Floats, by_time: Floats | float) -> Amounts:
        """An event comes at the end of its step, and so is discounted."""
        paid = discount * by_event
        paid[rests] = 0.0
        return Amounts.of_outcomes(rows.row_starts, frozen(probabilities), paid + by_time / rate)

    rewards, paid = by_step(rows.outcome_rewards, accruing[row_of])
    measures = {
        name: by_step(each.by_outcome, 0.0)
        for name, each in rows.measures.items()
        if each.by_outcome is not None
    }
    rows = replace(rows, rewards=rewards, outcome_rewards=paid, measures=measures)
    return replace(rows, probabilities=frozen(probabilities)), discount, rate


def discounting(most: float, discount_rate: float) -> tuple[float, float]:
    """The discount and the model's `rate`."""
    rate = most + discount_rate
    if not (rate < math.inf and most / rate > 0) or (discount_rate > 0 and most / rate == 1):
        raise ModelError(
            f"discount_rate is {discount_rate:g} and events come at a rate of up to {most:g}, "
            "which float64 cannot hold together. Bring them closer, or make discount_rate 0."
        )
    return most / rate, rate


def _fault(state: object, action: object, fault: str) -> ModelError:
    return ModelError(f"State {state!r}, action {action!r}: {fault}")
