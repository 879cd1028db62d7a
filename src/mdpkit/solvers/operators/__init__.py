"""The Bellman operator, and its form for each kind of model."""

from .backup import NO_CHOICES, Backup
from .base import Operator
from .registry import OperatorModel, operator_for

__all__ = ["NO_CHOICES", "Backup", "Operator", "OperatorModel", "operator_for"]
