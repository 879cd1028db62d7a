"""Step many episodes of one policy, in compiled code."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels import sampling
from ..kernels.arrays import Floats, Ints, frozen
from ..kernels.sampling import Episodes, Streams, Trail
from ..kernels.threads import even_cuts, spread
from ..model import Model
from ..model.base import Sampler
from ..model.policy import Policy
from .paths import Path

# About this many steps are played between looks for Ctrl-C.
_STEPS_PER_ROUND = 30_000_000


def play(
    rule: Policy, starts: Ints, streams: Streams, limit: int, trail: Trail | None = None
) -> Episodes:
    """Until they end or have taken `limit` steps. The first few are recorded in `trail`."""
    model, count = rule.model, len(starts)
    ended = model.terminal[starts]
    returns = np.zeros(count)
    if ended.any():
        returns[ended] = model.terminal_values()[starts[ended]]
    episodes = Episodes(
        starts.copy(), streams.copy(), np.zeros(count, np.int64), returns, np.ones(count), ended
    )
    running, step, trail = np.flatnonzero(~ended), 0, trail or _trail(np.empty(0, np.int64))
    for player, until in _players(rule, limit):
        while len(running) and step < until:
            step = player.advance(episodes, running, step, until, trail)
            if model.steps is not None and step < model.steps:
                _arrive(player.model, model.at(step), episodes, running, trail)
            running = running[~ended[running]]
        if not len(running):
            break
    return episodes


def retrace(rule: Policy, starts: Ints, streams: Streams, lengths: Ints) -> list[Path]:
    """Play some episodes again, now that their lengths are known, and record them."""
    trail = _trail(lengths)
    play(rule, starts, streams, int(lengths.max(initial=0)), trail)
    states, actions = (np.split(each, trail.firsts[1:]) for each in (trail.states, trail.actions))
    rewards = np.split(trail.rewards, trail.firsts[1:])
    return [
        Path(rule.model, np.append(start, states[at]), actions[at], rewards[at], int(streams[at]))
        for at, start in enumerate(starts)
    ]


def _arrive(now: Model, then: Model, episodes: Episodes, running: Ints, trail: Trail) -> None:
    """A step has paid for arriving as its own model would. But that is the next one's to say."""
    states = episodes.states[running]
    differ = (now.terminal != then.terminal)[states]
    episodes.ended[running[differ]] = then.terminal[states[differ]]
    more = (then.terminal_values() - now.terminal_values())[states]
    episodes.returns[running] += episodes.weights[running] * more
    if len(trail.firsts):
        trail.rewards[trail.firsts[running] + episodes.lengths[running] - 1] += now.discount * more


def _trail(lengths: Ints) -> Trail:
    states, actions = np.empty((2, int(lengths.sum())), np.int64)
    return Trail(np.cumsum(lengths) - lengths, states, actions, np.empty(len(states)))


def _players(rule: Policy, limit: int) -> Iterator[tuple["_Player", int]]:
    """Each with the step up to which it holds."""
    if not rule.varies:
        yield _Player.of(rule), limit
        return
    for step in range(limit):
        yield _Player.of(rule.at(step)), step + 1


class _Player(NamedTuple):
    """One of `actions` and the cumulative `probabilities` is empty."""

    model: Model
    actions: NDArray[np.int32]
    probabilities: Floats
    sampler: Sampler | None

    @classmethod
    def of(cls, policy: Policy) -> "_Player":
        model = policy.model
        if not policy.is_random:
            return cls(model, frozen(policy.actions), frozen(np.empty((0, 0))), model.sampler())
        totals = np.cumsum(policy.probabilities, axis=1)
        totals /= np.where(totals[:, -1:] > 0, totals[:, -1:], 1)  # the last must be exactly 1
        return cls(model, frozen(np.empty(0, np.int32)), frozen(totals), model.sampler())

    def advance(
        self, episodes: Episodes, running: Ints, step: int, until: int, trail: Trail
    ) -> int:
        """Play one round of steps. Returns how many have then been taken."""
        if self.sampler is not None:
            self._step_together(self.sampler, episodes, running, step, trail)
            return step + 1
        steps, model = min(until - step, _STEPS_PER_ROUND // len(running)), self.model
        spread(
            sampling.play.compiled,
            even_cuts(len(running), len(running) * steps),
            *model.sampling_arrays(),
            model.discount,
            self.actions,
            self.probabilities,
            episodes,
            running,
            step + steps,
            trail,
        )
        return step + steps

    def _step_together(
        self, sampler: Sampler, episodes: Episodes, running: Ints, step: int, trail: Trail
    ) -> None:
        """What the kernel does, for a model that is too large for it to read."""
        states, streams = episodes.states[running], episodes.streams[running]
        if len(self.probabilities):
            draws = sampling.uniforms(streams)[:, None]
            actions = np.count_nonzero(self.probabilities[states] <= draws, axis=1)
        else:
            actions = self.actions[states]
        targets, paid, episodes.ended[running] = sampler(states, actions, streams)
        episodes.states[running], episodes.streams[running] = targets, streams
        episodes.lengths[running] = step + 1
        episodes.returns[running] += episodes.weights[running] * paid
        episodes.weights[running] *= self.model.discount
        if len(trail.firsts):
            places = trail.firsts[running] + step
            trail.states[places], trail.actions[places] = targets, actions
            trail.rewards[places] = paid
