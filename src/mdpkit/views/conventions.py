"""What text and plots must show alike."""

from ..model import Model
from ..model.layout import Layout
from ..model.policy import Policy
from ..solvers import Step
from ..solvers.results import Optimum, Valuation
from .wording import inert, short

# Steps that are no sweep or round of the method.
_UNNUMBERED = {"reduction": "Reduction of loops", "extrapolation": "Extrapolation"}


MOST_SLICES = 4  # that are shown side by side


def first_policy(result: Valuation) -> Policy | None:
    """What to do now. A policy's valuation says nothing of that, nor does a horizon of 0."""
    if isinstance(result, Optimum) and result.rule.steps != 0:
        return result.shown_rule.at(0)
    return None


def step_title(step: Step) -> str:
    if step.phase in _UNNUMBERED:
        return _UNNUMBERED[step.phase]
    count = step.iteration
    return f"Sweep {count}" if step.phase == "sweep" else f"Round {count}, {step.phase}"


def slice_name(layout: Layout) -> str:
    return ", ".join(f"{inert(name)} = {short(value)}" for name, value in layout.fixed.items())


def action_word(model: Model, action: int) -> str:
    named = model.layout.action_names if model.layout else {}
    return named.get(action) or short(model.actions[action])
