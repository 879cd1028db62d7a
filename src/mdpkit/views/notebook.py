"""The picture that a world or a result shows in a notebook."""

import io
from typing import Any

_DPI, _SHOWN_SCALE = 180, 0.5  # twice the pixels, for sharp screens


def as_png(thing: Any) -> tuple[bytes, dict[str, int]]:
    from PIL import Image

    from .plots import figure

    file = io.BytesIO()
    figure(thing).savefig(file, format="png", dpi=_DPI, bbox_inches="tight")
    return file.getvalue(), {"width": round(Image.open(file).width * _SHOWN_SCALE)}
