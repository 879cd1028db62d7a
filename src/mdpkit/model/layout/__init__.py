"""Where a model's states lie on a map, and what marks its cells."""

from .layout import Layout

__all__ = ["Layout"]
