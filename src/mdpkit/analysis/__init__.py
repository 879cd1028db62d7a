"""Questions about a given policy, and about how the best one depends on a setting."""

from .evaluation import evaluate
from .judging import Verdict, judge
from .sensitivity import Sweep, sweep
from .simulation import Simulation, simulate

__all__ = ["Simulation", "Sweep", "Verdict", "evaluate", "judge", "simulate", "sweep"]
