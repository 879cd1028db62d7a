"""What `print` shows of a world or a solution: a picture if it is small."""

from ...model import GridWorld
from ...solvers.results import Optimum
from .page import Page
from .solutions import draw_solution
from .states import draw_world, fits

# `print` may be writing to a file or a console in any encoding.
_PAGE = Page(ascii_only=True)


def world_text(world: GridWorld) -> str:
    return draw_world(world, world.layout) if fits(world, _PAGE) else repr(world)


def solution_text(solution: Optimum) -> str:
    remark = solution.facts.get("Ending", "")
    lines = draw_solution(solution, _PAGE), repr(solution), remark and f"Note: {remark}."
    return "\n".join(filter(None, lines))
