"""`mdpkit simulate`."""

from typing import Annotated

import typer

from ... import analysis
from ...views.progress import waiting
from ...views.text.simulation import describe_simulation, draw_exits, draw_paths
from ...views.text.solutions import describe_model
from ...views.wording import inert
from ..models import ModelOptions
from ..objectives import ObjectiveOptions
from ..outputs import Full
from ..scoring import PolicyOrBest, ScoringOptions
from ..terminal import Report


def simulate(
    source: ModelOptions,
    scoring: ScoringOptions,
    objective: ObjectiveOptions,
    policy: PolicyOrBest = None,
    episodes: Annotated[int, typer.Option(min=1, help="How many episodes to play.")] = 10_000,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same episodes.")] = 0,
    max_steps: Annotated[
        int | None, typer.Option(min=1, help="Cut each episode off after this many steps.")
    ] = None,
    paths: Annotated[int, typer.Option(min=0, help="How many episodes to show.")] = 3,
    full: Full = False,
) -> None:
    """Play a policy for many episodes, and compare the mean return with the exact value."""
    model, report = scoring.load(source), Report(xy=source.xy, full=full)
    with waiting("Simulating"):
        played = scoring.policy(model, policy, objective)
        run = analysis.simulate(
            model,
            played,
            episodes=episodes,
            seed=seed,
            max_steps=max_steps,
            paths=paths,
            **scoring.asked(),
        )
    page = report.page
    report.show(
        describe_model(source.name, model, page, omit=scoring.unused)
        | {"Policy": inert(policy or "optimal")},
        draw_paths(run, page),
        draw_exits(run, page),
        {"Episodes": f"{episodes:,}, with seed {seed}"} | describe_simulation(run),
    )
