"""`mdpkit evaluate`."""

from typing import Annotated

import typer

from .. import analysis
from ..formats.results import to_json
from ..views.text.solutions import describe_model
from ..views.text.studies import describe_verdict, draw_verdict
from ..views.wording import inert
from .methods import Tolerance
from .models import POLICY_FORMS, ModelOptions, read_policy
from .options import given, refuse_with
from .outputs import Full, Json
from .progress import waiting
from .terminal import Report


def evaluate(
    source: ModelOptions,
    policy: Annotated[str, typer.Argument(metavar="POLICY", help=POLICY_FORMS)],
    tol: Tolerance = None,
    json: Json = False,
    full: Full = False,
) -> None:
    """Report what a policy earns, its loss against the optimum, and where it goes wrong."""
    if json:
        refuse_with("--json", given(full=full))
    model, report = source.load(), Report(xy=source.xy, full=full)
    with waiting("Evaluating"):
        verdict = analysis.judge(model, read_policy(model, policy), tol=tol)
    if json:
        report.show(to_json(verdict))
        return
    report.show(describe_model(source.name, model, report.page) | {"Policy": inert(policy)})
    report.show(*draw_verdict(verdict, report.page), describe_verdict(verdict, report.page))
