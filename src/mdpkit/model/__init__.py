"""What a problem is, and how it is built and checked. Nothing here knows about solving."""

from .base import Model
from .errors import ModelError
from .grid.world import GridWorld
from .sparse.mdp import MDP

__all__ = ["MDP", "GridWorld", "Model", "ModelError"]
