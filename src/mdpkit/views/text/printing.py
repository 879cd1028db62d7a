"""What `print` shows of a world or a solution: a picture if it is small."""

from ...model import Model
from ...solvers.results import Optimum
from ..conventions import slice_name
from .page import Page
from .solutions import draw_solution
from .states import draw_world, fits

# `print` may be writing to a file or a console in any encoding.
_PAGE = Page(ascii_only=True)


def world_text(model: Model) -> str:
    layout = model.layout
    if layout is None or not any(layout.moves) or not fits(model, _PAGE):
        return repr(model)
    return (f"Where {slice_name(layout)}\n" if layout.fixed else "") + draw_world(model, layout)


def solution_text(solution: Optimum) -> str:
    remark = solution.facts.get("Ending", "")
    lines = draw_solution(solution, _PAGE), repr(solution), remark and f"Note: {remark}."
    return "\n".join(filter(None, lines))
