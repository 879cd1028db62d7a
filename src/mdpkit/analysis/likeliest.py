"""The likeliest path of a policy."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..kernels.arrays import Floats, Ints, Mask
from ..model import Model, ModelError
from ..model.base import watching
from ..model.policy import Policy, read_policy_by_step
from ..model.reading.subsets import read_states
from ..solvers.operators.flow import Endings, Flow

if TYPE_CHECKING:
    from scipy.sparse import csr_array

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
    starts = (model if start is None else model.replace(start=start)).start_distribution
    if starts is None:
        raise ModelError("A path needs a start. Give one with --start or, in Python, start=.")
    first, count = int(starts.states[starts.probabilities.argmax()]), len(model.states)
    goal = None if to is None else read_states(model, to, "to")
    rule = read_policy_by_step(model, policy)
    states = (
        _until_the_end(rule, first, goal) if rule.steps is None else _by_step(rule, first, goal)
    )
    if not states:
        aim = "ends, so it has no path" if to is None else "arrives there"
        raise ModelError(f"From {model.states[first]!r} this policy never {aim}.")
    return np.array([state % count for state in reversed(states)])


def _lengths(endings: Endings, rule: Policy) -> "csr_array":
    links = Flow(endings.operator, rule, lambda: np.empty(0)).matrix()
    links.data = _A_STEP - np.log(np.minimum(links.data, 1))
    return links


def _until_the_end(rule: Policy, first: int, goal: Mask | None) -> list[int]:
    """From the last state back to the first, or empty if there is no way."""
    from scipy.sparse.csgraph import dijkstra

    endings = Endings(rule.model)
    ends = endings.terminal if goal is None else np.resize(goal, endings.size)
    found, previous = dijkstra(_lengths(endings, rule), indices=[first], return_predecessors=True)
    lengths = np.where(ends, found[0], np.inf)
    states = [int(lengths.argmin())]
    if lengths[states[0]] == np.inf:
        return []
    while states[-1] != first:
        states.append(int(previous[0, states[-1]]))
    return states


def _by_step(rule: Policy, first: int, goal: Mask | None) -> list[int]:
    """Likewise within a horizon, by Viterbi's algorithm. Running out of steps is an end too."""
    model, steps = rule.model, rule.steps or 0
    states, lengths = np.array([first]), np.zeros(1)
    layers = [(states, states)]  # each step's states, and where each was in the step before
    done, shortest, end = np.zeros(1, bool), np.inf, None
    for step in range(steps + 1):
        over = done | model.at(min(step, steps - 1)).terminal[states] | (step == steps)
        arrived = np.where(over if goal is None else goal[states], lengths, np.inf)
        if arrived.min() < shortest:
            shortest, end = arrived.min(), (step, int(arrived.argmin()))
        going = np.flatnonzero(~over & (lengths < shortest))
        if not len(going):
            break
        links = _lengths(Endings(model.at(step)), rule.at(step))[states[going]].tocoo()
        sources, targets = going[links.row], links.col
        totals = lengths[sources] + links.data
        order = np.lexsort((totals, targets))
        best = order[np.unique(targets[order], return_index=True)[1]]
        copies, states = np.divmod(targets[best], len(model.states))
        done, lengths = copies > 0, totals[best]
        layers.append((states, sources[best]))
    if end is None:
        return []
    (last, at), route = end, []
    for states, previous in layers[last::-1]:
        route.append(int(states[at]))
        at = previous[at]
    return route
