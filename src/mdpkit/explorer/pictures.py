"""What the front end draws of any history: its progress, a step's arrays and its other views."""

from typing import Any

import numpy as np

from ..analysis import chain
from ..kernels.arrays import Bytes, Choices, Floats, Mask
from ..model import Model
from ..solvers import UnboundedError
from ..solvers.results import at_start
from .history import Frame, History, Message

# Ties need every Q-value, which on a larger world would slow the sliders.
_MOST_STATES_WITH_TIES = 10_000


def progress(history: History[Any]) -> Message:
    """The numbers for the scrubber and the chart."""
    # In this order, as the recording may go on meanwhile.
    finished, frames = history.finished, list(history.frames)
    return {
        "discount": history.model.discount,
        "numbers": np.array([frame.number for frame in frames], np.int32),
        "curves": history.curves(frames),
        "stride": history.stride,
        "finished": finished,
    }


def problem(history: History[Any]) -> Message | None:
    error = history.error
    if error is None:
        return None
    if isinstance(error, UnboundedError):
        return {"loop": np.array([*map(history.model.states.number, error.loop)], np.int32)}
    return {"message": str(error)}


def common(frame: Frame[Any], model: Model, values: Floats, policy: Choices) -> Message:
    """What every picture has."""
    return {
        "number": frame.number,
        "phase": frame.phase,
        "startValue": at_start(model, values),
        "values": values,
        "policy": policy.astype(np.int8 if len(model.actions) < 128 else np.int32),
    }


def shows_ties(model: Model) -> bool:
    small = len(model.states) <= _MOST_STATES_WITH_TIES and len(model.actions) <= 8
    return small and model.layout is not None


def bits(ties: Mask) -> Bytes:
    return np.packbits(ties, axis=1, bitorder="little")


def view(history: History[Any], frame: Frame[Any], name: str) -> Message:
    """What a picture needs besides, for the view "q" or "visits"."""
    if name == "q":
        return {"q": history.q_values(frame)}
    return visits(history.model, history.policy(frame)) if name == "visits" else {}


def visits(model: Model, policy: Choices) -> Message:
    """Where a policy spends its time: the visits of an episode, unless one may never end."""
    if (policy < 0).all():
        return {}
    followed = chain(model, policy)
    expected = followed.visits()
    endless = bool(np.isinf(expected).any())
    return {"visits": followed.long_run() if endless else expected, "endless": endless}
