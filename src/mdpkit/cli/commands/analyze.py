"""`mdpkit analyze`."""

from ... import analysis
from ...analysis.summary import ChainSummary
from ...formats.results import to_json
from ...views.progress import waiting
from ...views.text.chains import describe_chain, draw_chain
from ...views.text.solutions import describe_model
from ...views.wording import inert
from ..models import ModelOptions
from ..objectives import ObjectiveOptions
from ..options import given, refuse_with
from ..outputs import Full, Json, Plot, check_plot, write_plot
from ..scoring import PolicyOrBest, ScoringOptions
from ..terminal import Report


def analyze(
    source: ModelOptions,
    scoring: ScoringOptions,
    objective: ObjectiveOptions,
    policy: PolicyOrBest = None,
    json: Json = False,
    plot: Plot = None,
    full: Full = False,
) -> None:
    """Report where a policy spends its time, where it ends, after how long, and its measures."""
    if json:
        refuse_with("--json", given(full=full))
    if policy is not None:
        refuse_with("a policy that is given", given(average=scoring.average))
    check_plot(plot)
    model, report = scoring.load(source), Report(xy=source.xy, full=full)
    with waiting("Analysing"):
        followed = scoring.policy(model, policy, objective)
        found = ChainSummary(analysis.chain(model, followed, steps=scoring.horizon))
        if json:
            blocks = [to_json(found)]
        else:
            page = report.page
            heading = describe_model(source.name, model, page, omit=scoring.unused)
            blocks = [
                page.facts(heading | {"Policy": inert(policy or "optimal")}),
                *draw_chain(found, page, totals=not scoring.average),
                page.facts(describe_chain(found)),
            ]
    report.show(*blocks)
    write_plot(found.chain, plot, xy=source.xy)
