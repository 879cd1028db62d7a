"""What a Bellman backup reports. An advantage is a pair's backed-up value less its state's."""

from typing import NamedTuple

import numpy as np

from ...kernels.arrays import EPS, Choices, Floats, Ints, Mask, frozen
from ...kernels.rounding import NO_STATES, NOISE, TIE, UNPROVEN, Summary

NO_CHOICES: Choices = frozen(np.empty(0, np.int32))
NO_VALUES: Floats = np.empty(0)


class Backup(NamedTuple):
    values: Floats
    choices: Choices
    high: float  # proven: no action's advantage is above this
    low: float  # proven: no chosen action's advantage is below this
    least: float  # the range of the changes in value
    most: float
    excess: float  # the largest change, not counting what rounding explains
    slack: float  # proven: a new value is this near to both the best and the chosen action's
    changed: int  # how many choices differ from the incumbent's

    @property
    def delta(self) -> float:
        return max(self.most, -self.least, 0.0)

    @property
    def residual(self) -> float:
        return max(self.high, -self.low, 0.0)


def combine(
    values: Floats, choices: Choices, parts: list[Summary], reward_error: float = 0.0
) -> Backup:
    """The backup whose states were shared among `parts`, given how far rewards may be off."""
    if len(parts) == 1 and not reward_error:
        return Backup(values, choices, *map(float, parts[0][:-1]), parts[0][-1])  # type: ignore[call-arg,arg-type]
    high, low, least, most, excess, slack, changed = zip(*parts, strict=True)
    return Backup(
        values,
        choices,
        float(max(high)) + reward_error,
        float(min(low)) - reward_error,
        float(min(least)),
        float(max(most)),
        float(max(excess)),
        float(max(slack)) + reward_error,
        sum(changed),
    )


def first_choices(state_starts: Ints, pairs: Mask) -> Choices:
    """Each state's first pair among these, or -1."""
    listed = np.append(np.flatnonzero(pairs), len(pairs))
    first = listed[listed.searchsorted(state_starts[:-1])]
    return np.where(first < state_starts[1:], first - state_starts[:-1], -1).astype(np.int32)


def choose(
    state_starts: Ints,
    values: Floats,
    advantages: Floats,
    errors: Floats,
    window: float,
    incumbent: Choices,
) -> Backup:
    """A backup from every pair's advantage, for an operator with no kernel that fuses the two."""
    counts = np.diff(state_starts)
    acting, out, choices = counts > 0, values.copy(), np.full(len(values), -1, np.int32)
    if not acting.any():
        return Backup(out, choices, *NO_STATES)
    firsts, here = state_starts[:-1][acting], values[acting]
    best = np.maximum.reduceat(advantages, firsts)
    ceilings = np.maximum.reduceat(advantages + errors, firsts)
    if not np.isfinite(ceilings).all():
        choices[acting] = 0
        return Backup(out, choices, *UNPROVEN)
    tied = advantages + errors >= np.repeat(best - window - TIE * np.abs(here), counts[acting])
    choices, changed = first_choices(state_starts, tied & (advantages > -np.inf)), 0
    if len(incumbent):
        kept = tied[firsts + incumbent[acting]]
        choices[acting] = np.where(kept, incumbent[acting], choices[acting])
        changed = int(np.count_nonzero(~kept))
    chosen = firsts + choices[acting]
    floors = advantages[chosen] - errors[chosen]
    out[acting] += best
    return Backup(
        out,
        choices,
        high=float(ceilings.max()),
        low=float(floors.min()),
        least=float(best.min()),
        most=float(best.max()),
        excess=float((np.abs(best) - 2 * errors[chosen] - NOISE * np.abs(here)).max(initial=0)),
        slack=float((ceilings - floors + EPS * np.abs(out[acting])).max()),
        changed=changed,
    )
