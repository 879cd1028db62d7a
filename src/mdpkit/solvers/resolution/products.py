"""Resolution for any operator, by whole backups and expectations.

It branches only on numbers that the operator returns, so MPI ranks stay together.
"""

from functools import cached_property

import numpy as np

from ...kernels.arrays import Choices, Floats, Ints, Mask, owners_of, starts_of
from ...kernels.levels import (
    DEAD_END_STEPS,
    LEAST_CHANGE,
    OFF_ROUTE,
    UNROUTED,
    flat_drift,
    level_of,
    residual_allowed,
    rounded_gap,
    tie_window,
)
from ..tuning import RESOLUTION_BACKUPS
from .base import Resolver, Routes


class ProductResolver(Resolver):
    @cached_property
    def best_rewards(self) -> Floats:
        """The operator may know these without a number for every pair."""
        return np.where(self.operator.terminal, 0.0, self.operator.myopic()[0])

    def resolved(self, values: Floats, error: float, allowed: float) -> tuple[Floats, bool]:
        operator = self.operator
        for done in range(RESOLUTION_BACKUPS):
            new = operator.backup(values).values
            enough = residual_allowed(allowed, LEAST_CHANGE, self._drifts(values))
            if not self._any(np.abs(new - values) > enough + rounded_gap(values) / 8):
                return values, True
            if done == 0:
                levels = level_of(operator.discount, self.best_rewards)
                new = operator.pinned(
                    np.where(np.abs(values - levels) <= 2 * error, levels, values)
                )
            values = new
        return values, False

    def routes(self, values: Floats, choices: Choices, window: float) -> Routes:
        operator, owners, acting = self.operator, self._owners, ~self.operator.terminal
        advantages, _ = operator.advantages(values)
        best, drifts = self.operator.by_state(advantages), self._drifts(values)
        within = tie_window(window, drifts, values)
        tied = advantages >= (best - within)[owners]
        keeps = within == window
        keeps[acting] &= tied[operator.chosen_pairs(choices)]
        choices = np.where(keeps, choices, operator.first_choices(tied))
        # Routes begin at the flat states whose best action leads to something higher and not flat.
        is_flat = acting & (drifts <= flat_drift(values))
        rises = operator.expectation(values) - values[owners] > rounded_gap(values)[owners]
        rises &= operator.rewards >= (self.best_rewards - rounded_gap(self.best_rewards))[owners]
        rises &= operator.expectation((~is_flat).astype(float)) > 0
        greedy = operator.first_choices(rises & (advantages == best[owners]))
        steps = np.where(is_flat, np.where(greedy < 0, UNROUTED, 0), OFF_ROUTE).astype(np.int32)
        choices = np.where(steps == 0, greedy, choices)
        start = steps.copy()
        self._route(tied, np.zeros(len(tied)), steps, choices)
        risks = operator.expectation((steps < 0).astype(float))
        if self._any((risks > 0) & operator.chosen_mask(choices) & (steps > 0)[owners]):
            steps = np.where(steps < 0, OFF_ROUTE, start).astype(np.int32)
            self._route(tied, risks, steps, choices)
        return Routes(choices, steps)

    def _has_choice_near_level(self, values: Floats, margin: float) -> bool:
        operator, margins = self.operator, margin + flat_drift(values)
        is_near = (self._drifts(values) <= margins) & (np.diff(operator.state_starts) > 1)
        if not self._any(is_near):
            return False
        counts = np.diff(operator.state_starts)[is_near]
        (rewards, expectation), firsts = operator.pairs_of(is_near), starts_of(counts)[:-1]
        worth = rewards + operator.discount * expectation(values)
        rivals = worth >= np.repeat(np.maximum.reduceat(worth, firsts) - margins[is_near], counts)
        # Rivals that lead to the same places are one action under two names.
        marks = expectation(np.random.default_rng(0).random(operator.size))
        high, low = (
            np.maximum.reduceat(np.where(rivals, s * marks, -1.0), firsts) for s in (1, -1)
        )
        is_near[is_near] = high + low > 1e-12
        return self._any(is_near)

    def _route(self, tied: Mask, risks: Floats, steps: Choices, choices: Choices) -> None:
        """Breadth first: by safe and likely steps, or failing those by safe ones, or by any."""
        safe = risks == 0
        for depth in range(1, RESOLUTION_BACKUPS):
            onward = self.operator.expectation((steps >= 0).astype(float))
            leads = tied & (onward > 0) & (steps == UNROUTED)[self._owners]
            ranked = leads & safe & (onward > 0.5), leads & safe, leads
            usable = next(filter(self._any, ranked), None)
            if usable is None:
                return
            scores = np.where(usable, onward - DEAD_END_STEPS * risks, -np.inf)
            firsts = self.operator.first_choices(
                usable & (scores == self.operator.by_state(scores)[self._owners])
            )
            routed = firsts >= 0
            choices[routed], steps[routed] = firsts[routed], depth

    @cached_property
    def _owners(self) -> Ints:
        return owners_of(self.operator.state_starts)

    def _any(self, marks: Mask) -> bool:
        return self.operator.extremes(marks.astype(float))[1] > 0
