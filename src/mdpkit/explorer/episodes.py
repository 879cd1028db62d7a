"""The history of a learner: its Q-values after each episode, and the updates that made them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Choices, Floats, Ints
from ..learning.losses import Scorer
from ..learning.training import Task, Training, Update
from ..solvers.results import tied_for_best
from . import pictures
from .history import MOST_FRAMES, Frame, History, Message

_REWARD, _NEXT = Update._fields.index("reward"), Update._fields.index("next_state")


class Episode(NamedTuple):
    q_values: Floats
    policy: Choices
    loss: float
    states: Ints
    updates: Floats  # a row for each, laid out like an `Update`
    earned: float


class Episodes(History[Episode]):
    def __init__(self, task: Task, seed: int, scorer: Scorer) -> None:
        self._training, self._scorer = Training(task, seed), scorer
        self._ends = task.model.terminal_values()
        numbers = task.initial.size + len(self._ends) + task.max_steps * (len(Update._fields) + 1)
        super().__init__(task.model, self._shot(), 8 * numbers, MOST_FRAMES)

    def _steps(self) -> Iterator[tuple[str, Callable[[], Episode]]]:
        for _ in range(self._training.task.episodes):
            self._training.advance(1)
            yield "episode", self._shot

    def _shot(self) -> Episode:
        training = self._training
        updates = np.array(training.updates, float).reshape(-1, len(Update._fields))
        # A learner is paid an exit's value with the last reward. The page shows the two apart.
        arrivals = updates[:, _NEXT].astype(int)
        updates[:, _REWARD] -= training.task.model.discount * self._ends[arrivals]
        policy, returns = training.policy, training.history[0]
        earned = float(returns[-1]) if len(returns) else np.nan
        loss, states = self._scorer.loss(policy), training.last_episode[0]
        return Episode(training.q_values, policy, loss, states, updates, earned)

    def picture(self, frame: Frame[Episode]) -> Message:
        model, shot = self.model, frame.shot
        best = np.take_along_axis(shot.q_values, shot.policy[:, None], axis=1)[:, 0]
        values = np.where(model.terminal, self._ends, best)
        episode = {"states": shot.states.astype(np.int32), "updates": shot.updates}
        picture = pictures.common(frame, model, values, shot.policy) | {
            "iteration": frame.number,
            "loss": shot.loss,
            "episode": episode | {"earned": shot.earned, "q": shot.q_values},
            "stop": "episodes" if self.is_last(frame) else None,
        }
        if pictures.shows_ties(model):
            picture["ties"] = pictures.bits(tied_for_best(model.sign * shot.q_values, 0.0))
        return picture

    def curves(self, frames: list[Frame[Episode]]) -> dict[str, Floats]:
        return {"loss": np.array([frame.shot.loss for frame in frames])}

    def policy(self, frame: Frame[Episode]) -> Choices:
        return frame.shot.policy

    def q_values(self, frame: Frame[Episode]) -> Floats:
        return frame.shot.q_values
