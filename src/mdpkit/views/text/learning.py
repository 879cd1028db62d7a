"""The report on a learner's runs."""

import numpy as np

from ...learning import Run, Runs
from ..wording import counted, duration, number, numbers
from .page import Facts, Page
from .states import action_names, draw_states, fits

_LINES = 10


def draw_learned(run: Run, page: Page) -> str:
    if not fits(run.model, page):
        return ""
    names = action_names(run.model, run.policy, page)
    return draw_states(run.model, {"Best Q-value": run.values, "Greedy policy": names}, page)


def _stretches(runs: Runs) -> tuple[list[int], list[int]]:
    """The first and last episodes, from 1, of ten even stretches."""
    episodes = runs[0].episodes
    lines = min(_LINES, episodes)
    lasts = [line * episodes // lines for line in range(1, lines + 1)]
    return [1, *(last + 1 for last in lasts[:-1])], lasts


def draw_progress(runs: Runs, page: Page) -> str:
    """Means over each stretch of episodes and over the seeds, and the loss after it."""
    firsts, lasts = _stretches(runs)
    returns, lengths = runs.returns.mean(axis=0), runs.lengths.mean(axis=0)
    spans = [slice(first - 1, last) for first, last in zip(firsts, lasts, strict=True)]
    losses = np.array([run.losses_at(lasts) for run in runs])
    columns = {
        "Episodes": [f"{first:,} to {last:,}" for first, last in zip(firsts, lasts, strict=True)],
        "Mean return": numbers(returns[span].mean() for span in spans),
        "Mean length": [f"{lengths[span].mean():,.1f}" for span in spans],
        "Loss" if len(runs) == 1 else "Median loss": numbers(np.median(losses, axis=0)),
    }
    return page.table([list(columns), *zip(*columns.values(), strict=True)], ">>>>")


def describe_learning(runs: Runs) -> Facts:
    first, losses = runs[0], np.array([run.losses_at(run.episodes) for run in runs])
    seeds = f"seed {first.seed}" if len(runs) == 1 else f"seeds {first.seed} to {runs[-1].seed}"
    lengths, final = runs.lengths, number(float(np.median(losses)))
    if len(runs) > 1:
        optimal = np.count_nonzero(losses == 0)
        final += f" in the median; {optimal:,} of the {len(runs):,} greedy policies are optimal"
    elif losses[0] == np.inf:
        final += ", since the greedy policy may never finish"
    facts = {
        "Episodes": f"{first.episodes:,}, with {seeds}; {counted(lengths.sum(), 'step')} in all"
    }
    if longest := np.count_nonzero(lengths == first.max_steps):
        facts["Step limit"] = f"{first.max_steps:,}, reached in {counted(int(longest), 'episode')}"
    return facts | {
        "Optimal value": number(first.optimal_value),
        "Final loss": final,
        "Time": f"{duration(sum(run.seconds for run in runs))} of learning",
    }
