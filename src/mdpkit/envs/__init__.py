"""Gymnasium in both directions. Importing this registers the environment."""

import gymnasium

from .importing import from_gymnasium, time_limit
from .single import ENV_ID, ModelEnv, make_env
from .vector import ModelVectorEnv

__all__ = [
    "ModelEnv",
    "ModelVectorEnv",
    "from_gymnasium",
    "make_env",
    "time_limit",
]

# The environment checks its own order of calls, and a time limit would change what is optimal.
gymnasium.register(
    ENV_ID,
    entry_point="mdpkit.envs:ModelEnv",
    vector_entry_point="mdpkit.envs:ModelVectorEnv",
    order_enforce=False,
    disable_env_checker=True,
)
