"""What a problem is, and how it is built and checked. Nothing here knows about solving."""

from .base import Model
from .errors import ModelError
from .grid import GridWorld
from .mdp import MDP

__all__ = ["MDP", "GridWorld", "Model", "ModelError"]
