"""The methods that a page can choose. `static/methods.js` has the same keys."""

from collections.abc import Callable
from typing import Any

from ..learning import LEARNERS, MonteCarlo
from ..learning.losses import Scorer
from ..learning.training import Task
from ..model import Model, ModelError
from ..model.errors import suggestion
from ..model.inputs import whole
from ..solvers import Method, ModifiedPolicyIteration, PolicyIteration, ValueIteration
from .episodes import Episodes
from .history import History, Message
from .solving import Solving

SOLVERS: dict[str, Callable[[float], Method]] = {
    "value": lambda theta: ValueIteration(theta=theta),
    "value-in-place": lambda theta: ValueIteration(in_place=True, theta=theta),
    "policy": lambda theta: PolicyIteration(),
    "policy-by-sweeps": lambda theta: PolicyIteration(theta=theta),
    "modified": lambda theta: ModifiedPolicyIteration(),
}
# On a larger world, one step could keep a moving slider waiting.
QUICK_STATES = 10_000
_MOST_EPISODES, _MOST_STEPS = 100_000, 100_000


def history_for(model: Model, asked: Message, *, scored: bool) -> History[Any]:
    """With `scored`, a solver's steps get their loss too, as a learner's always do."""
    name = asked["method"]
    if name not in (known := [*SOLVERS, *LEARNERS]):
        raise ModelError(f"There is no method {name!r}. {suggestion(name, known)}")
    if len(model.states) > QUICK_STATES and (name == "policy-by-sweeps" or name in LEARNERS):
        raise ModelError(
            f"This method can take minutes on more than {QUICK_STATES:,} states. Choose another, "
            "or make the world smaller."
        )
    if name in SOLVERS:
        return Solving(
            model, SOLVERS[name](asked["theta"]), scorer=Scorer(model) if scored else None
        )
    kind = LEARNERS[name]
    step_size = {} if kind is MonteCarlo else {"alpha": asked["alpha"]}
    episodes, steps = whole("episodes", asked["episodes"]), whole("The limit", asked["steps"])
    if episodes > _MOST_EPISODES or steps > _MOST_STEPS:
        raise ModelError(
            f"The page plays up to {_MOST_EPISODES:,} episodes of {_MOST_STEPS:,} steps."
        )
    task = Task(model, kind(epsilon=asked["epsilon"], **step_size), episodes, steps)
    return Episodes(task, whole("The seed", asked["seed"]), Scorer(model))
