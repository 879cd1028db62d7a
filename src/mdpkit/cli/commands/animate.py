"""`mdpkit animate`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ...model import ModelError
from ...views.progress import waiting
from ...views.wording import counted, inert
from ..methods import MethodOptions
from ..models import ModelOptions
from ..options import given, refuse_with
from ..outputs import check_target


def animate(
    source: ModelOptions,
    how: MethodOptions,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="FILE", help="A .gif, or an .html page with a scrubber."
        ),
    ],
    frames: Annotated[
        int | None, typer.Option(help="The most frames in a GIF. By default 60.")
    ] = None,
) -> None:
    """Show a method's steps, by default value iteration's, beside its convergence curve."""
    suffix = output.suffix.lower()
    if suffix not in (".gif", ".html"):
        raise ModelError(f"Cannot animate to {output}. End its name with .gif or .html.")
    if how.method == "auto":
        raise ModelError("Choose a method to animate: --method value, policy or modified.")
    check_target(output)
    method = replace(how, method=how.method or "value").build()
    if suffix == ".html":
        from ...explorer.export import export_html

        refuse_with("an HTML page", given(frames=frames, xy=source.xy))
        model = source.load()
        with waiting("Recording"):
            export_html(model, output, method, title=Path(source.name).stem)
        print(f"Wrote {inert(output)}")
    else:
        from ...views.plots import save_animation

        model = source.load()
        with waiting("Drawing"):
            count = save_animation(model, output, method, xy=source.xy, **given(frames=frames))
        print(f"Wrote {inert(output)}: {counted(count, 'frame')}")
