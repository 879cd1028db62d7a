"""Watch a solve: on a local page, in a notebook, or in one HTML file. All share `static/`."""

from typing import TYPE_CHECKING

from ..model import Model

if TYPE_CHECKING:
    from .widget import Explorer


def explore(world: Model | None = None) -> "Explorer":
    """The explorer as a notebook widget, showing `world` or else the classic example."""
    try:
        from .widget import Explorer
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'The widget needs {error.name}. In mdpkit\'s folder, run: pip install ".[notebook]"',
            name=error.name,
        ) from None
    return Explorer(world)
