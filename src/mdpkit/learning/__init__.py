"""Learn from episodes, one learner a file, with the exact loss beside what was learned."""

from .dyna_q import DynaQ
from .expected_sarsa import ExpectedSarsa
from .learner import Learner
from .monte_carlo import MonteCarlo
from .q_learning import QLearning
from .runs import Run, Runs, learn
from .sarsa import Sarsa

# By the names that the command and the explorer use.
LEARNERS: dict[str, type[Learner]] = {
    "q-learning": QLearning,
    "sarsa": Sarsa,
    "expected-sarsa": ExpectedSarsa,
    "monte-carlo": MonteCarlo,
    "dyna-q": DynaQ,
}

__all__ = [
    "LEARNERS",
    "DynaQ",
    "ExpectedSarsa",
    "Learner",
    "MonteCarlo",
    "QLearning",
    "Run",
    "Runs",
    "Sarsa",
    "learn",
]
