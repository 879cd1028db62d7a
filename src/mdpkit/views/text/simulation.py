"""The report on a simulation."""

from ...analysis.simulation import Simulation
from ...analysis.statistics import CONFIDENCE
from ..wording import counted, number
from .page import Facts, Page

_MOST_EXITS = 10
_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_PATH_ENDS = 8  # of a long path, this many states are shown at each end


def describe_simulation(run: Simulation) -> Facts:
    low, high = run.interval
    interval = f"{CONFIDENCE:.0%} interval {number(low)} to {number(high)}"
    mean, exact = ("Mean reward", "Exact gain") if run.average else ("Mean return", "Exact value")
    facts = {
        mean: f"{number(run.mean)} ({interval})",
        exact: "none: the total has no limit" if run.exact is None else number(run.exact),
        "Quantiles": ", ".join(f"{at:.0%} {number(run.quantile(at))}" for at in _QUANTILES),
    }
    if run.unearned and abs(run.unearned) > max(high - low, run.error_bound) / 100:
        facts["Unearned"] = f"{number(run.unearned)}, which the mean lacks as episodes were cut off"
    shortest, longest = run.lengths.min(), run.lengths.max()
    facts["Length"] = (
        f"{run.lengths.mean():,.1f} steps on average, from {shortest:,} to {longest:,}"
    )
    return facts


def draw_exits(run: Simulation, page: Page) -> str:
    """How often episodes ended in each state."""
    model = run.model
    exits = list(run.exits.items())
    shown, rest = (exits, []) if page.full else (exits[:_MOST_EXITS], exits[_MOST_EXITS:])
    shares = [(page.state(model, model.states.number(label)), share) for label, share in shown]
    if rest:
        shares.append((counted(len(rest), "other"), sum(share for _, share in rest)))
    if run.truncated.any():
        shares.append((f"cut off at {counted(run.max_steps, 'step')}", run.truncated.mean()))
    rows = [(name, f"{100 * share:.4g}%") for name, share in shares]
    return page.table([("Exit", "Episodes"), *rows], "<>")


def draw_paths(run: Simulation, page: Page) -> str:
    """The states of the first few episodes."""
    facts = {}
    arrow = " > " if page.ascii_only else " → "
    for episode, path in enumerate(run.paths):
        whole = page.full or len(path) <= 2 * _PATH_ENDS + 1
        parts = [path] if whole else [path[:_PATH_ENDS], path[-_PATH_ENDS:]]
        route = " ... ".join(
            arrow.join(page.state(run.model, state) for state in part.tolist()) for part in parts
        )
        outcome = f"{counted(len(path) - 1, 'step')}, return {number(run.returns[episode])}"
        facts[f"Episode {episode + 1}"] = f"{outcome}: {route}"
    return page.facts(facts)
