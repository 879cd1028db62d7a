"""The default method, and its accelerators."""

from .method import Automatic, approximate

__all__ = ["Automatic", "approximate"]
