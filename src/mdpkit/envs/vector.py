"""Many copies of one environment, stepped together in compiled code."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ..kernels.arrays import Floats, Ints, Mask
from ..model import Model, ModelError
from ..model.errors import suggestion
from ..model.inputs import whole
from ..model.starts import Starts
from .dynamics import Dynamics, chosen_world
from .rendering import RENDER_FPS, checked_mode, frame

Info = dict[str, Any]


class ModelVectorEnv(VectorEnv[Ints, Ints, Any]):
    """What `gymnasium.make_vec("mdpkit/GridWorld-v0", num_envs)` returns.

    Args:
        world, settings: As for `ModelEnv`.
        max_episode_steps: Truncate episodes at this length.
        autoreset_mode: One of Gymnasium's three. By default an episode that has ended is reset by
            the next step, which ignores its action and pays 0.
    """

    metadata = {  # noqa: RUF012
        "render_modes": ["ansi", "rgb_array"],
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        world: Model | str = "trap",
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **settings: Any,
    ) -> None:
        self._dynamics = Dynamics(chosen_world(world, settings))
        self.model = self._dynamics.model
        self.num_envs = whole("num_envs", num_envs, 1)
        self.render_mode = checked_mode(render_mode, self.metadata["render_modes"])
        self.autoreset_mode = _read_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.max_episode_steps = (
            None
            if max_episode_steps in (None, -1)  # as in `gymnasium.make`
            else whole("max_episode_steps", max_episode_steps, 1)
        )
        self.single_observation_space = Discrete(len(self.model.states))
        self.single_action_space = Discrete(self._dynamics.action_count)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._everyone = np.ones(self.num_envs, bool)
        self._states = np.full(self.num_envs, -1)
        self._elapsed = np.zeros(self.num_envs, np.int64)
        self._over = np.zeros(self.num_envs, bool)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Ints, Info]:
        """Reset all the environments, or those in `options["reset_mask"]`.

        They share one generator, so a list of seeds is mixed into one. None in it adds nothing.
        """
        if not isinstance(seed, Sequence | np.ndarray):
            super().reset(seed=seed)
        elif seeds := [whole("A seed", each) for each in seed if each is not None]:
            self.np_random = np.random.default_rng(seeds)
        chosen = np.asarray((options or {}).get("reset_mask", self._everyone))
        if chosen.dtype != bool or chosen.shape != (self.num_envs,):
            raise ModelError(f"reset_mask must be an array of {self.num_envs} booleans.")
        if not chosen.all():
            self._require_reset()
        self._restart(chosen, self._dynamics.starts_for(options))
        self._over = self._over & ~chosen
        return self._states.copy(), self._info(chosen, np.zeros(self.num_envs, bool))

    def step(self, actions: Ints) -> tuple[Ints, Floats, Mask, Mask, Info]:
        self._require_reset()
        resting, mode = self._over, self.autoreset_mode
        if mode is AutoresetMode.DISABLED and resting.any():
            raise ResetNeeded(
                f"Environment {resting.argmax()} has ended and autoreset is disabled. "
                'Call reset(options={"reset_mask": terminated | truncated}).'
            )
        rewards, terminated, replaced = self._move(actions, resting)
        if self.max_episode_steps is None:
            truncated = np.zeros(self.num_envs, bool)
        else:
            self._elapsed += 1
            truncated = (self._elapsed >= self.max_episode_steps) & ~resting
        over, final = terminated | truncated, {}
        if mode is AutoresetMode.SAME_STEP:
            final, replaced = self._final_info(over, replaced), replaced & ~over
            self._restart(over, self._dynamics.starts)
        else:
            self._restart(resting, self._dynamics.starts)
            self._over = over
        info = self._info(self._everyone, replaced) | final
        return self._states.copy(), rewards, terminated, truncated, info

    def render(self) -> tuple[Any, ...] | None:
        self._require_reset()
        if self.render_mode is None:
            return None
        return tuple(frame(self.model, state, self.render_mode) for state in self._states.tolist())

    def _require_reset(self) -> None:
        if self._states[0] < 0:
            raise ResetNeeded("Call envs.reset() first.")

    def _move(self, given: Any, resting: Mask) -> tuple[Floats, Mask, Mask]:
        count, dynamics, actions = self.num_envs, self._dynamics, np.asarray(given)
        if actions.shape != (count,) or actions.dtype.kind not in "iu":
            raise ModelError(
                f"Give {count} whole numbers, one action for each environment, "
                f"not {actions.dtype} of shape {actions.shape}."
            )
        before, uniforms = self._states.copy(), self.np_random.random(count)
        rewards, terminated = dynamics.step_all(self._states, actions, resting, uniforms)
        return rewards, terminated, dynamics.replaced(before, actions, resting)

    def _restart(self, chosen: Mask, starts: Starts) -> None:
        (envs,) = chosen.nonzero()
        self._states[envs] = starts.draw(self.np_random, len(envs))
        self._elapsed[envs] = 0

    def _info(self, present: Mask, replaced: Mask) -> Info:
        masks = self._dynamics.masks(self._states)
        if present is not self._everyone:
            masks[~present] = 0
        return {
            "action_mask": masks,
            "_action_mask": present.copy(),
            "action_replaced": replaced,
            "_action_replaced": present.copy(),
        }

    def _final_info(self, over: Mask, replaced: Mask) -> Info:
        if not over.any():
            return {}
        observations = np.full(self.num_envs, None)
        observations[over] = self._states[over]
        return {
            "final_obs": observations,
            "_final_obs": over.copy(),
            "final_info": self._info(over, replaced & over),
            "_final_info": over.copy(),
        }


def _read_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        hint = suggestion(mode, (each.value for each in AutoresetMode))
        raise ModelError(f"There is no autoreset_mode {mode!r}. {hint}") from None
