"""A tabular Gymnasium environment as a model."""

import copy
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete

from ..model import MDP, ModelError
from ..model.errors import suggestion
from ..model.sparse.mdp import SETTINGS, ModelSettings

Env = gymnasium.Env[Any, Any]

# These limit, check or record episodes, and leave every transition as it is.
_HARMLESS_WRAPPERS = (
    *("TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "Autoreset"),
    *("RecordEpisodeStatistics", "RecordVideo", "RenderCollection", "HumanRendering"),
)
_TRIAL_STEPS, _TRIAL_EPISODE = 3000, 200
# By Chernoff's bound, a true P gives any one count this surprise less than once in 10^12 trials.
_MOST_SURPRISE = 29.0
_TRUST_P = "To solve P all the same, use MDP.from_table(env.unwrapped.P)."


def from_gymnasium(env: Env | str, *, discount: float, **settings: Unpack[ModelSettings]) -> MDP:
    """The model in a toy-text style environment's `P`, with its start distribution.

    `env` is an environment or an id. States and actions keep their numbers, so that
    `solution.policy[observation]` is the action to take. The model has no time limit.

    Raises:
        ModelError: `P` is missing, a wrapper changes what it describes, or a short trial on a copy
            of the environment contradicts it.
    """
    for unknown in settings.keys() - SETTINGS:
        raise ModelError(
            f"from_gymnasium has no setting {unknown!r}. {suggestion(unknown, SETTINGS)} "
            "An environment's own options go to gymnasium.make."
        )
    env = _opened(env)
    core = env.unwrapped
    name = type(core).__name__ if core.spec is None else core.spec.id
    if not hasattr(core, "P"):
        raise ModelError(
            f"{name} has no table of transitions, env.unwrapped.P. Choose a tabular environment, "
            "such as FrozenLake-v1, or describe this one with MDP.from_function."
        )
    _check_wrappers(env, name)
    if getattr(core, "fickle_passenger", False):
        raise ModelError(
            f"With fickle_passenger=True, {name} changes destinations in a way that its P leaves "
            "out. Make it with fickle_passenger=False."
        )
    states = _size(core.observation_space, f"{name}'s observation space")
    actions = _size(core.action_space, f"{name}'s action space")
    settings.setdefault("start", getattr(core, "initial_state_distrib", getattr(core, "isd", None)))
    model = MDP.from_table(_in_order(core.P, states, actions), discount=discount, **settings)
    _check_trial(model, _trial(core, model), name)
    return model


def time_limit(env: Env | str) -> int | None:
    """The number of steps after which an environment, or the one with this id, is truncated."""
    wrappers = _wrappers(_opened(env))
    limits = (w._max_episode_steps for w in wrappers if isinstance(w, gymnasium.wrappers.TimeLimit))
    return min(limits, default=None)


def _opened(env: Env | str) -> Env:
    if isinstance(env, str):
        try:
            return gymnasium.make(env.removeprefix("gym:"))  # as the command spells it
        except (gymnasium.error.Error, ImportError, ValueError) as error:
            raise ModelError(f"Gymnasium cannot make {env!r}. {error}") from None
    if not isinstance(env, gymnasium.Env):
        raise ModelError(
            f"Expected one environment or its id, not {type(env).__name__}. Use gymnasium.make."
        )
    return env


def _wrappers(env: Env) -> Iterator[Env]:
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env


def _check_wrappers(env: Env, name: str) -> None:
    known = [gymnasium.Wrapper, *(getattr(gymnasium.wrappers, each) for each in _HARMLESS_WRAPPERS)]
    harmless = {(each.step, each.reset) for each in known}
    for wrapper in (type(each) for each in _wrappers(env)):
        if (wrapper.step, wrapper.reset) not in harmless:
            raise ModelError(
                f"The wrapper {wrapper.__name__} can change the observations, actions or rewards "
                f"that {name}'s P describes. To solve it without the wrapper, pass env.unwrapped."
            )


def _size(space: gymnasium.Space[Any], name: str) -> int:
    if not isinstance(space, Discrete) or space.start != 0:
        raise ModelError(f"{name} must be Discrete and start at 0, but it is {space}. {_TRUST_P}")
    return int(space.n)


def _in_order(P: Any, states: int, actions: int) -> list[Any]:
    """`P` as lists, so that numbers mean what they do in the environment."""
    listed = _numbered(P, states, "P", "state")
    for state, row in enumerate(listed):
        if row is None:
            raise ModelError(
                f"P has no entry for state {state}. Give it one, if only an empty one."
            )
        given = _numbered(row, actions, f"P[{state}]", "action")
        unavailable = [(1.0, state, -math.inf)]
        listed[state] = [each or unavailable for each in given] if any(given) else []
    return listed


def _numbered(level: Any, count: int, name: str, kind: str) -> list[Any]:
    if not isinstance(level, Mapping | list | tuple):
        raise ModelError(
            f"{name} must be a dict or a list, as in P[state][action] = [(probability, next_state, "
            f"reward, done), ...], not {type(level).__name__}. For arrays, use MDP.from_arrays."
        )
    entries = dict(level.items() if isinstance(level, Mapping) else enumerate(level))
    listed = [entries.pop(number, None) for number in range(count)]
    for stray in entries:
        raise ModelError(
            f"{name} lists {kind} {stray!r}, outside the environment's 0 to {count - 1}."
        )
    return listed


def _trial(core: Any, model: MDP) -> dict[tuple[int, int], Counter[tuple[int, float, bool]]]:
    """What followed each state and action when a copy of the environment was played at random."""
    seen: dict[tuple[int, int], Counter[tuple[int, float, bool]]] = defaultdict(Counter)
    try:
        table = core.P
        env = copy.deepcopy(core, {id(table): table})
    except TypeError:  # it holds a window or a file, and playing the original would disturb it
        return seen
    if type(env).step is gymnasium.Env.step:  # only a table
        return seen
    env.render_mode, over = None, True
    for step, luck in enumerate(np.random.default_rng(0).random(_TRIAL_STEPS).tolist()):
        if over or step % _TRIAL_EPISODE == 0:
            state = model.states.number(env.reset(seed=None if step else 0)[0])
        available = model.actions_of(state)
        over = not available
        if available:
            action = available[int(luck * len(available))]
            observation, reward, terminated, truncated, _ = env.step(action)
            target, over = model.states.number(observation), terminated or truncated
            seen[state, action][target, float(reward), bool(terminated)] += 1
            state = target
    return seen


def _check_trial(
    model: MDP, seen: Mapping[tuple[int, int], Counter[tuple[int, float, bool]]], name: str
) -> None:
    for (state, action), counts in seen.items():
        outcomes, tries = model.outcomes(state, action), counts.total()
        for (target, reward, ended), count in counts.items():
            probability = sum(
                each.chance
                for each in outcomes
                if each.target == target
                and (each.done or model.terminal[target]) == ended
                and math.isclose(each.reward, reward, rel_tol=1e-6)
            )
            if _surprise(count, tries, probability) > _MOST_SURPRISE:
                raise ModelError(
                    f"{name} does not follow its P. In state {state}, action {action} led to state "
                    f"{target} with reward {reward:g}{' and ended' if ended else ''} in {count} of "
                    f"{tries} tries, but P gives that a probability of {probability:.3g}. "
                    f"{_TRUST_P}"
                )


def _surprise(count: int, tries: int, probability: float) -> float:
    """`tries` times the Kullback-Leibler divergence of the observed share from `probability`."""
    return sum(
        times * math.log(times / tries / probabilities) if probabilities > 0 else math.inf
        for times, probabilities in ((count, probability), (tries - count, 1 - probability))
        if times
    )
