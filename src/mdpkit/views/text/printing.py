"""Let `print` draw a small world or solution, without models and solvers knowing of views."""

from ...model import GridWorld
from ...solvers import Solution
from .page import Page
from .solutions import draw_answer
from .states import draw_world, fits

# `print` may be writing to a file or a console in any encoding.
_PAGE = Page(ascii_only=True)


def teach_to_print() -> None:
    Solution.__str__ = solution_text  # type: ignore[method-assign, assignment]


def world_text(world: GridWorld) -> str:
    return draw_world(world, world.layout) if fits(world, _PAGE) else repr(world)


def solution_text(solution: Solution) -> str:
    if not fits(solution.model, _PAGE):
        return repr(solution)
    return f"{draw_answer(solution, _PAGE)}\n{solution!r}"
