"""What a given policy earns."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..kernels.arrays import EPS, Floats, Ints, frozen, owners_of, starts_of
from ..model import MDP, Model
from ..model.labels import Labels
from ..model.rows import Rows, mean_rewards
from ..solvers.policies import policy_to_choices, read_policy
from ..solvers.solution import Valuation
from ..solvers.solving import solve


def evaluate(model: Model, policy: Any, *, tol: float | None = None) -> Valuation:
    """The values of a policy, each within a proven `error_bound`.

    `policy` is an action's number for each state, probabilities of shape (states, actions), a dict
    by labels, a solution, or "uniform". `tol` and the errors are those of `solve`.
    """
    solution = solve(policy_chain(model, policy), tol=tol)
    return Valuation(model, solution.values, solution.error_bound)


def policy_chain(model: Model, policy: Any) -> MDP:
    """The model whose one action in each state is to follow `policy`."""
    read, rows = read_policy(model, policy), model.rows
    starts = starts_of(~model.terminal)
    if read.ndim == 1:
        choices = policy_to_choices(model, read.astype(np.int64))
        chain = rows.select((rows.state_starts[:-1] + choices)[~model.terminal], starts)
    else:
        chain = _mixed(rows, read[rows.owners(), rows.row_actions()].astype(float), starts)
    return MDP(
        *(replace(chain, actions=None), model.states, Labels("action", range(1))),
        discount=model.discount,
        start=model.start_distribution,
        minimize=model.minimize,
    )


def _mixed(rows: Rows, probabilities: Floats, state_starts: Ints) -> Rows:
    """Join each state's rows into one, weighted by their `probabilities`."""
    taken = np.flatnonzero(probabilities)
    firsts = starts_of(probabilities > 0)[rows.state_starts]
    picked, probabilities = rows.select(taken, firsts), frozen(probabilities[taken])
    firsts = np.unique(firsts)
    mixtures = frozen(firsts.astype(picked.row_starts.dtype))
    rewards = mean_rewards(mixtures, probabilities, picked.rewards)
    # The actions' rewards were rounded, which shows where they all but cancel.
    sizes = mean_rewards(mixtures, probabilities, frozen(np.abs(picked.rewards)))
    rewards = frozen(np.where(np.abs(rewards) <= 2 * EPS * sizes, 0.0, rewards))
    error = 4 * EPS * sizes.max(where=sizes > 2 * np.abs(rewards), initial=0)
    return replace(
        picked,
        state_starts=frozen(state_starts),
        row_starts=frozen(picked.row_starts[firsts]),
        probabilities=frozen(picked.probabilities * probabilities[owners_of(picked.row_starts)]),
        rewards=rewards,
        outcome_rewards=None,
        reward_error=rows.reward_error + float(error),
    )
