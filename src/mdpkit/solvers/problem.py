"""A model as methods see it, and the way back to the user's states, signs and actions."""

import numpy as np

from ..kernels.arrays import Choices, Floats, frozen
from ..kernels.grid import stencil
from ..kernels.grid.moves import WALL, Board
from ..model import GridWorld, Model
from .linear.evaluator import SMALL
from .operators.base import Operator
from .operators.grid import GridOperator
from .operators.sparse import SparseOperator
from .policies import choices_to_policy
from .proof.loops import without_loops


class Problem:
    """An operator that stands for a model."""

    def __init__(self, model: Model, operator: Operator) -> None:
        self.model = model
        self.operator = operator

    def inner_values(self, values: Floats) -> Floats:
        """Starting values for the operator, from the user's. Infinite ones are replaced."""
        return self.operator.pinned(self._finite(values))

    def inner_choices(self, choices: Choices) -> Choices:
        return choices

    def user_values(self, values: Floats) -> Floats:
        return 0.0 - values if self.model.minimize else values

    def user_policy(self, choices: Choices) -> Choices:
        return choices

    def likely_steps(self) -> float:
        """How many times a residual counts in the bound. At discount 1 this is a guess."""
        discount = self.operator.discount
        return 1 / (1 - discount) if discount < 1 else 1000.0

    def _finite(self, values: Floats) -> Floats:
        return np.where(np.isfinite(values), self.model.sign * values, 0.0)


class SparseProblem(Problem):
    operator: SparseOperator

    def __init__(self, model: Model, *, endless: bool = True) -> None:
        self._whole = SparseOperator.of(model.rows, model.discount, model.sign)
        analyse = endless and model.discount == 1
        self._quotient = without_loops(self._whole, model) if analyse else None
        super().__init__(model, self._quotient.operator if self._quotient else self._whole)

    def inner_values(self, values: Floats) -> Floats:
        values = np.append(self._finite(values), 0.0)[: self._whole.size]
        return self.operator.pinned(self._quotient.project(values) if self._quotient else values)

    def inner_choices(self, choices: Choices) -> Choices:
        choices = np.append(choices, np.int32(-1))[: self._whole.size]
        return self._quotient.project_choices(choices) if self._quotient else choices

    def user_values(self, values: Floats) -> Floats:
        values = self._quotient.lift(values) if self._quotient else values
        return super().user_values(values[: len(self.model.states)])

    def user_policy(self, choices: Choices) -> Choices:
        choices = self._quotient.lift_choices(choices) if self._quotient else choices
        return choices_to_policy(self.model.rows, choices[: len(self.model.states)])


class GridProblem(Problem):
    """At discount 1, cells that cannot reach an exit are walled up, and are worth -inf."""

    operator: GridOperator

    def __init__(self, world: GridWorld, *, endless: bool = True) -> None:
        board = world.board
        if world.minimize:
            board = board._replace(rewards=frozen(0.0 - board.rewards), bump=0.0 - board.bump)
        super().__init__(world, GridOperator(board, world.discount))
        self._doomed = np.empty(0, np.int64)
        self.usable = not endless or world.discount < 1 or self._wall_up(board)

    def _wall_up(self, board: Board) -> bool:
        """Whether the stencil can take this world at discount 1."""
        if self.operator.step_cost is None:
            return False
        reached, queue = np.empty(len(board.kinds), np.uint8), np.empty(len(board.kinds) + 1, int)
        depth = stencil.flood(board, np.argsort(board.arrivals), queue, reached)
        if not reached[board.teleports].all():  # then cells that reach an exit may be doomed too
            return False
        self._doomed = np.flatnonzero((reached == 0) & self.operator.acting)
        if len(self._doomed):
            kinds = board.kinds.copy()
            kinds[self._doomed] = WALL
            self.operator = GridOperator(board._replace(kinds=frozen(kinds)), 1.0)
        self.operator.depth = depth
        return self.operator.step_cost is not None

    def user_values(self, values: Floats) -> Floats:
        if len(self._doomed):
            values = values.copy()
            values[self._doomed] = -np.inf
        return super().user_values(values)

    def user_policy(self, choices: Choices) -> Choices:
        if len(self._doomed):
            choices = choices.copy()
            choices[self._doomed] = 0
        return choices

    def likely_steps(self) -> float:
        return (
            3.0 * self.operator.depth + 10 if self.model.discount == 1 else super().likely_steps()
        )


def pose(model: Model, *, sparse: bool = False, endless: bool = True) -> Problem:
    """Choose the operator for a model. Loops need no analysis unless the horizon is `endless`."""
    if isinstance(model, GridWorld) and not sparse and len(model.states) > SMALL:
        problem = GridProblem(model, endless=endless)
        if problem.usable:
            return problem
    return SparseProblem(model, endless=endless)
