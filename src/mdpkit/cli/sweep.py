"""`mdpkit sweep`."""

from typing import Annotated, Literal

import typer

from .. import analysis
from ..views.text.solutions import describe_model
from ..views.text.studies import describe_sweep, draw_sweep
from .models import ModelOptions
from .options import given, refuse_with
from .outputs import Full, Plot, check_plot, write_plot
from .progress import waiting
from .terminal import Report


def sweep(
    source: ModelOptions,
    over: Annotated[
        Literal["discount", "step-reward", "slip", "theta"],
        typer.Option(help="The setting to vary. theta is where value iteration stops."),
    ],
    low: Annotated[float, typer.Option("--from", help="Its first value.")],
    high: Annotated[float, typer.Option("--to", help="Its last value.")],
    resolution: Annotated[
        float | None, typer.Option(help="How closely to place each break (discount, slip).")
    ] = None,
    in_place: Annotated[
        bool, typer.Option("--in-place", help="Let value iteration sweep in place (theta).")
    ] = False,
    plot: Plot = None,
    full: Full = False,
) -> None:
    """Find the ranges of a setting over which the optimal policy stays the same."""
    setting = over.replace("-", "_")
    unused = {setting: getattr(source, setting, None)}
    if setting in ("step_reward", "theta"):  # their breaks are exact
        unused["resolution"] = resolution
    if setting != "theta":
        unused["in_place"] = in_place
    refuse_with(f"--over {over}", given(**unused))
    check_plot(plot)

    model, report = source.load(), Report(xy=source.xy, full=full)
    with waiting("Sweeping"):
        result = analysis.sweep(model, setting, low, high, resolution=resolution, in_place=in_place)
    report.show(describe_model(source.name, model, report.page, omit=setting))
    report.show(*draw_sweep(result, report.page), describe_sweep(result))
    write_plot(result, plot, xy=source.xy)
