"""The likeliest path of a policy."""

from typing import Any

import numpy as np

from ..kernels.arrays import Floats, Ints
from ..model import Model, ModelError
from ..model.base import watching
from ..model.policy import read_policy
from ..model.subsets import read_states
from ..solvers.operators.flow import Endings, Flow

_A_STEP = 1e-12  # so that of two certain paths the shorter wins


def path(
    model: Model, policy: Any, start: Any = None, to: Any = None, metres: bool = False
) -> list[Any] | Floats:
    """`likeliest_path` as labels, or as an `(x, y)` row for each cell."""
    frame = model.layout.frame if model.layout else None
    if metres and frame is None:
        raise ModelError("This model is not in metres. Load a ROS map with metres=True.")
    if metres and frame and start is not None:
        start = frame.cell(start)
    labels = [model.states[state] for state in likeliest_path(model, policy, start, to).tolist()]
    return frame.metres(labels) if metres and frame else labels


@watching
def likeliest_path(model: Model, policy: Any, start: Any = None, to: Any = None) -> Ints:
    """The states of the most probable of all the episodes that end, or that arrive in `to`.

    It is a shortest path where a step's length is -log of its probability. With several starts,
    it is from the likeliest.
    """
    from scipy.sparse.csgraph import dijkstra

    starts = (model if start is None else model.replace(start=start)).start_distribution
    if starts is None:
        raise ModelError("A path needs a start. Give one with --start or, in Python, start=.")
    first, count = int(starts.states[starts.probabilities.argmax()]), len(model.states)
    endings = Endings(model)
    ends = endings.terminal if to is None else np.resize(read_states(model, to, "to"), endings.size)
    links = Flow(endings.operator, read_policy(model, policy), lambda: np.empty(0)).matrix()
    links.data = _A_STEP - np.log(np.minimum(links.data, 1))
    found, previous = dijkstra(links, indices=[first], return_predecessors=True)
    lengths = np.where(ends, found[0], np.inf)
    states = [int(lengths.argmin())]
    if lengths[states[0]] == np.inf:
        aim = "ends, so it has no path" if to is None else "arrives there"
        raise ModelError(f"From {model.states[first]!r} this policy never {aim}.")
    while states[-1] != first:
        states.append(int(previous[0, states[-1]]))
    return np.array([state % count for state in reversed(states)])
