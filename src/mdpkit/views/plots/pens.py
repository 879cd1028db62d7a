"""The colours and the legend of paths, which may be added to a plot call by call."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.colors import is_color_like

from ...model import ModelError
from .canvas import legend_above, plot_label

_PATH = "path"


class PathPen(NamedTuple):
    color: Any = None
    label: Any = None

    def styles(self, ax: Axes, count: int, colours: Sequence[str]) -> list[dict[str, Any]]:
        """Colours go on from those that `ax` has used. Paths with a label share one."""
        if self.color is not None and not is_color_like(self.color):
            raise ModelError(f"color must be one that Matplotlib knows, not {self.color!r}.")
        used = {str(line.get_color()) for line in ax.lines if line.get_gid() == _PATH}
        left = [each for each in colours if each not in used] or colours
        if self.color is not None or self.label is not None:
            left = [left[0] if self.color is None else self.color]
        styles = [{"color": left[at % len(left)], "gid": _PATH} for at in range(count)]
        if styles and self.label is not None:
            styles[0]["label"] = plot_label(self.label, 48)
        return styles

    def explain(self, ax: Axes) -> Axes:
        if self.label is not None and drawn_on(ax):
            legend_above(ax)
        return ax


def drawn_on(ax: Axes) -> int:
    return sum(line.get_gid() == _PATH for line in ax.lines)
