"""Step many episodes of one policy, in compiled code."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels import sampling
from ..kernels.arrays import Floats, Ints, frozen
from ..kernels.sampling import Episodes
from ..kernels.threads import even_cuts, spread
from ..model import Model
from ..model.base import Sampler
from ..model.policy import Policy

# About this many steps are played between looks for Ctrl-C.
_STEPS_PER_ROUND = 30_000_000


class Player(NamedTuple):
    model: Model
    plan: NDArray[np.int32]
    probabilities: Floats

    @classmethod
    def of(cls, policy: Policy) -> "Player":
        return cls(policy.model, *_tables(policy))

    def play(
        self, starts: Ints, streams: NDArray[np.uint64], limit: int, path: Ints | None = None
    ) -> Episodes:
        model, count = self.model, len(starts)
        ended = model.terminal[starts]
        returns = np.zeros(count)
        if ended.any():
            returns[ended] = model.terminal_values()[starts[ended]]
        episodes = Episodes(
            starts.copy(), streams.copy(), np.zeros(count, np.int64), returns, np.ones(count), ended
        )
        running, until, sampler = np.flatnonzero(~ended), 0, model.sampler()
        while sampler and len(running) and until < limit:
            self._step_together(sampler, episodes, running, until)
            until += 1
            if path is not None:
                path[until] = episodes.states[0]
            running = running[~ended[running]]
        while len(running) and until < limit:
            steps = min(limit - until, _STEPS_PER_ROUND // len(running))
            until += steps
            spread(
                sampling.play.compiled,
                even_cuts(len(running), len(running) * steps),
                *(*model.sampling_arrays(), model.discount, self.plan, self.probabilities),
                *(episodes, running, until, np.empty(0, np.int64) if path is None else path),
            )
            running = running[~ended[running]]
        return episodes

    def _step_together(
        self, sampler: Sampler, episodes: Episodes, running: Ints, step: int
    ) -> None:
        """What the kernel does, for a model that is too large for it to read."""
        states, streams = episodes.states[running], episodes.streams[running]
        if len(self.probabilities):
            draws = sampling.uniforms(streams)[:, None]
            actions = np.count_nonzero(self.probabilities[states] <= draws, axis=1)
        else:
            actions = self.plan[min(step, len(self.plan) - 1), states]
        episodes.states[running], paid, episodes.ended[running] = sampler(states, actions, streams)
        episodes.streams[running], episodes.lengths[running] = streams, step + 1
        episodes.returns[running] += episodes.weights[running] * paid
        episodes.weights[running] *= self.model.discount

    def retrace(self, start: int, stream: np.uint64, length: int) -> Ints:
        """Play one episode again, now that its length is known, and record its states."""
        path = np.full(length + 1, start)
        self.play(np.array([start]), np.array([stream]), int(length), path)
        return path


def _tables(policy: Policy) -> tuple[NDArray[np.int32], Floats]:
    """The policy as the kernel's `plan` and `probabilities`."""
    if policy.steps is not None:
        return frozen(policy.actions_by_step()), frozen(np.empty((0, 0)))
    if not policy.is_random:
        return frozen(policy.actions[None]), frozen(np.empty((0, 0)))
    totals = np.cumsum(policy.probabilities, axis=1)
    totals /= np.where(totals[:, -1:] > 0, totals[:, -1:], 1)  # the last must be exactly 1
    return frozen(np.empty((0, 0), np.int32)), frozen(totals)
