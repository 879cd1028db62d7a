"""Play a copy of an environment, to see whether it does what its `P` says."""

import copy
import inspect
import math
import pickle
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from ..model import MDP, ModelError
from ..model.rows import Outcome

TRUST_P = "To solve P all the same, use MDP.from_table(env.unwrapped.P)."

_STEPS, _EPISODE, _RESETS = 3000, 200, 200
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
# By Chernoff's bound, a true P gives any one count this surprise less than once in 10^12 trials.
_MOST_SURPRISE = 29.0

# The next state, or None where the episode ended, and the reward.
Result = tuple[int | None, float]


def check_follows(env: Any, model: MDP, name: str) -> None:
    """Raise a `ModelError` if what happens in `env` is all but impossible in `model`."""
    seen: dict[tuple[int, int], Counter[Result]] = defaultdict(Counter)
    try:
        with _global_generators_borrowed():
            for state, action, result in _play(_copy(env), model):
                seen[state, action][result] += 1
    except ModelError:
        raise
    except Exception:  # it cannot be copied or played, which says nothing against its P
        pass
    for (state, action), counts in seen.items():
        outcomes, tries = model.outcomes(state, action), counts.total()
        for (target, reward), count in counts.items():
            probability = _probability(model, outcomes, (target, reward))
            if _surprise(count, tries, probability) > _MOST_SURPRISE:
                led = "ended" if target is None else f"led to state {model.states[target]!r}"
                raise ModelError(
                    f"{name} does not follow its P. In state {model.states[state]!r}, action "
                    f"{model.actions[action]!r} {led} with reward {reward:g} in {count} of {tries} "
                    f"tries, but P gives that a probability of {probability:.3g}. {TRUST_P}"
                )


def fixed_start(env: Any, model: MDP) -> Any:
    """The state that `reset` always gives, or None. Trials cannot tell a start's probabilities.

    Nor can they rule out a rare start, so `reset` must also draw nothing and count nothing.
    """
    # If it cannot be copied or played, or starts in what is no state, the start stays unknown.
    with suppress(Exception), _global_generators_borrowed():
        trial, starts = _copy(env), set[int]()
        for seed in range(_RESETS):
            starts.add(start := model.states.number(_reset(trial, seed)))
            if len(starts) > 1:
                return None
            if available := model.actions_of(start):  # the start may depend on the last episode
                trial.step(model.actions[available[seed % len(available)]])
        _reset(trial, None)
        before = _memory(trial)
        if model.states.number(_reset(trial, None)) == start and _memory(trial) == before:
            return model.states[start]
    return None


def _copy(env: Any) -> Any:
    copied = copy.deepcopy(env, {id(env.P): env.P})
    getattr(copied, "unwrapped", copied).render_mode = None
    return copied


def _memory(env: Any) -> list[bytes]:
    """What a `reset` would change by drawing or counting: attributes, and generators in reach."""
    held: list[Any] = [random.getstate(), np.random.get_state()]  # noqa: NPY002
    memory = []
    while env is not None:
        held += [value for name, value in vars(env).items() if name not in ("P", "env")]
        reach = inspect.getclosurevars(env.reset)
        outside = (*reach.nonlocals.values(), *env.reset.__globals__.values())
        held += [it for it in outside if isinstance(it, _GENERATORS)]
        env = vars(env).get("env")
    for value in held:
        with suppress(pickle.PicklingError, AttributeError, TypeError):  # such as a lambda
            memory.append(pickle.dumps(value))
    return memory


@contextmanager
def _global_generators_borrowed() -> Iterator[None]:
    """Older environments draw from these. Seed them, and then put the user's streams back."""
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002


def _play(env: Any, model: MDP) -> Iterator[tuple[int, int, Result]]:
    """Random steps, through either the present `reset` and `step` or the old ones."""
    state = None
    for step, uniform in enumerate(np.random.default_rng(0).random(_STEPS).tolist()):
        if state is None or step % _EPISODE == 0:
            observation = _reset(env, None if step else 0)
            if observation is None:
                return
            state = model.states.number(observation)
        available = model.actions_of(state)
        if not available:
            state = None
            continue
        action = available[int(uniform * len(available))]
        observation, reward, ended, *rest = env.step(model.actions[action])
        is_old = len(rest) < 2
        cut_short = not is_old and rest[0]
        result = None if ended else model.states.number(observation), float(reward)
        if is_old and ended and not _probability(model, model.outcomes(state, action), result):
            # The old `done` also stands for a time limit.
            result, cut_short = (model.states.find(observation), float(reward)), True
        yield state, action, result
        state = None if cut_short else result[0]


def _reset(env: Any, seed: int | None) -> Any:
    takes_seed = "seed" in inspect.signature(env.reset).parameters
    returned = env.reset(seed=seed) if takes_seed else env.reset()
    has_info = isinstance(returned, tuple) and len(returned) == 2 and isinstance(returned[1], dict)
    return returned[0] if has_info else returned


def _probability(model: MDP, outcomes: list[Outcome], result: Result) -> float:
    return sum(
        probability
        for probability, target, reward, done in outcomes
        if result[0] == (None if done or model.terminal[target] else target)
        and math.isclose(reward, result[1], rel_tol=1e-6)
    )


def _surprise(count: int, tries: int, probability: float) -> float:
    """`tries` times the Kullback-Leibler divergence of the observed share from `probability`."""
    return sum(
        times * math.log(times / tries / share) if share > 0 else math.inf
        for times, share in ((count, probability), (tries - count, 1 - probability))
        if times
    )
