"""`mdpkit evaluate`."""

from typing import Annotated

import typer

from .. import solvers
from ..views.text_layout import inert
from ..views.text_solutions import describe_model
from ..views.text_studies import describe_verdict, draw_verdict
from .methods import Tolerance
from .models import POLICY_FORMS, ModelOptions, read_policy
from .outputs import Full
from .progress import waiting
from .terminal import Report


def evaluate(
    source: ModelOptions,
    policy: Annotated[str, typer.Argument(metavar="POLICY", help=POLICY_FORMS)],
    tol: Tolerance = None,
    full: Full = False,
) -> None:
    """Report what a policy earns, its loss against the optimum, and where it goes wrong."""
    model, report = source.load(), Report(xy=source.xy, full=full)
    with waiting("Evaluating"):
        verdict = solvers.judge(model, read_policy(model, policy), tol=tol)
    report.show(describe_model(source.name, model, report.page) | {"Policy": inert(policy)})
    report.show(*draw_verdict(verdict, report.page), describe_verdict(verdict, report.page))
