"""Let worlds and results draw themselves in a notebook, without models knowing of plots."""

import io
from typing import Any

from ..analysis import Sweep
from ..solvers import AverageSolution, Valuation

_DPI, _SHOWN_SCALE = 180, 0.5  # twice the pixels, for sharp screens


def teach_to_display() -> None:
    for kind in Valuation, AverageSolution, Sweep:
        kind._repr_png_ = as_png  # type: ignore[union-attr]


def as_png(thing: Any) -> tuple[bytes, dict[str, int]]:
    from PIL import Image

    from .plots import figure

    file = io.BytesIO()
    figure(thing).savefig(file, format="png", dpi=_DPI, bbox_inches="tight")
    return file.getvalue(), {"width": round(Image.open(file).width * _SHOWN_SCALE)}
