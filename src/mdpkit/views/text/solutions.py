"""Reports on a model and on its solution, under any of the three criteria."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from ...kernels.arrays import Floats
from ...model import Model
from ...model.sparse.lazy import LazyModel
from ...solvers import AverageSolution, HorizonSolution, Solution, Step
from ...solvers.tolerance import bound_text
from ..conventions import close_ties, step_title
from ..wording import counted, duration, inert, number
from .page import Facts, Page
from .states import action_names, draw_states, fits

Answer = Solution | HorizonSolution | AverageSolution

_UNSAID_IF_ZERO = ("bump_reward",)


def describe_model(name: str, model: Model, page: Page, *, omit: str | None = None) -> Facts:
    """Its size and the settings in force, apart from one to `omit` because it plays no part."""
    sizes = [counted(count, noun) for noun, count in model.sizes.items()]
    if layout := model.layout:
        sizes.insert(0, "{} x {} grid".format(*layout.shape))
    words = [
        f"{key.replace('_', ' ')} {str(value).removesuffix('.0')}"
        for key, value in model.settings.items()
        if key not in (omit, "minimize") and (value or key not in _UNSAID_IF_ZERO)
    ]
    words += ["minimizing costs"] * model.minimize
    facts = {"Model": f"{inert(name)}: {', '.join(sizes)}"}
    if words:
        facts["Settings"] = ", ".join(words)
    if model.start_distribution is not None:
        starts = model.start_distribution.states
        facts["Start"] = (
            page.state(model, int(starts[0]))
            if len(starts) == 1
            else f"one of {len(starts):,} states, at random"
        )
    # Finding a lazy model's terminals may take all its rows, which no MPI rank may read.
    if not layout and not isinstance(model, LazyModel) and model.terminal.any():
        names = page.states(model, np.flatnonzero(model.terminal))
        facts["Terminal"] = f"{names} (no rows, so no actions)"
    return facts


def draw_answer(answer: Answer, page: Page) -> str:
    """The values and the policy, state by state."""
    model = answer.model
    if isinstance(answer, AverageSolution):
        policy = action_names(model, answer.policy, page)
        return draw_states(
            model, {"Gain": answer.gain, "Bias": answer.bias, "Policy": policy}, page
        )
    if isinstance(answer, HorizonSolution):
        policy = action_names(model, answer.policy_at(0), page)
        return draw_states(model, {"Value": answer.values, "First action": policy}, page)
    policy = action_names(model, answer.policy, page, close_ties(answer))
    return draw_states(model, {"Value": answer.values, "Policy": policy}, page)


def describe_answer(answer: Answer, page: Page, loading: float) -> Facts:
    """What the start is worth, how sure that is, and how it was found."""
    if isinstance(answer, AverageSolution):
        facts = describe_values(answer.model, "gain", answer.gain, answer.start_gain, page)
        method = "average reward a step, by end components"
    else:
        facts = describe_values(answer.model, "value", answer.values, answer.start_value, page)
        if isinstance(answer, HorizonSolution):
            method = f"backward induction over {counted(answer.steps, 'step')}"
        else:
            method = f"{answer.method}, because {answer.reason}"
    facts |= {"Error bound": bound_text(answer.error_bound), "Method": method}
    if isinstance(answer, Solution):
        facts["Iterations"] = f"{answer.iterations:,}"
    return facts | {"Time": f"{duration(answer.seconds)}, after {duration(loading)} to load"}


def describe_time_limit(best: HorizonSolution) -> Facts:
    if best.start_value is None:
        return {}
    total = f"the best expected total, undiscounted, is {number(best.start_value)}"
    return {"Time limit": f"within {counted(best.steps, 'step')}, {total}"}


def describe_values(
    model: Model, noun: str, values: Floats, at_start: float | None, page: Page
) -> Facts:
    """The start's share, and a summary of the rest if they are too many to show."""
    facts = {} if at_start is None else {f"Start {noun}": number(at_start)}
    if not fits(model, page):
        counts = np.isfinite(values)
        if infinite := len(values) - int(np.count_nonzero(counts)):
            facts["No way out"] = f"{counted(infinite, 'state')}, worth {-model.sign * np.inf}"
        if layout := model.layout:
            counts[layout.wall_states] = False
        if counts.any():
            least, most = number(values[counts].min()), number(values[counts].max())
            facts[f"All {noun}s"] = f"from {least} to {most} (--full lists them)"
    return facts


def draw_step(step: Step, model: Model, page: Page) -> str:
    """One step of a method: a line, and then its values and policy if they fit."""
    line = f"{step_title(step)}: delta {step.delta:.7g}, error bound {bound_text(step.error_bound)}"
    if not fits(model, page):
        return line
    policy = action_names(model, step.policy, page)
    return f"{line}\n{draw_states(model, {'Value': step.values, 'Policy': policy}, page)}"


def draw_schedule(solution: HorizonSolution, page: Page) -> Iterator[str]:
    """The policy for each run of steps over which it stays the same."""
    model = solution.model
    for _, run in groupby(range(solution.steps), lambda step: solution.policy_at(step).tobytes()):
        first, *later = run
        steps = f"Steps {first} to {later[-1]}" if later else f"Step {first}"
        if fits(model, page):
            policy = action_names(model, solution.policy_at(first), page)
            yield f"{steps}\n{draw_states(model, {'Policy': policy}, page)}"
        else:
            yield f"{steps}: a policy of its own (--full shows it)"
