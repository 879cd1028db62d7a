"""Estimate a model from observed steps, or from counts of them, by maximum likelihood."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...kernels.arrays import Floats, Ints, Mask, frozen
from ..errors import ModelError, first_true
from ..parts import Parts
from .assembly import Arguments, assemble, label_reading, with_named_terminals
from .columns import BLANK, Columns
from .lines import Lines, read_columns, refuse_blanks, reward_role, totals_row
from .measures import with_measures
from .notes import one_discount
from .sequence import next_states
from .spelling import one_spelling
from .stated import stated_discounts

# A pair that is seen fewer times than this is reported.
FEW = 5


class FewSamplesWarning(UserWarning):
    """Some pairs' probabilities rest on only a few observations."""


def read_samples(
    cells: Columns, settings: Mapping[str, Any], default_discount: float | None = None
) -> Arguments:
    unseen = settings.get("unseen")
    if unseen not in (None, "terminal", "drop"):
        raise ModelError(f'unseen must be "terminal" or "drop", not {unseen!r}.')
    if "probability" in cells:
        raise ModelError(
            "The table has probabilities, so it is a model already. Leave out --samples (in "
            'Python, use from_frame), or skip the column with --columns "probability=-".'
        )
    cells.header.require("state", "action", reward_role(cells))
    # Until they are tallied, the lines hold counts in place of probabilities.
    steps = one_spelling(
        cells, _read_steps(cells), label_reading(cells, settings.get("labels")), any_sum=True
    )
    steps, faults = with_measures(steps, cells)
    steps = _tallied(with_named_terminals(cells, steps, settings.get("terminals")))
    if unseen == "drop":
        steps = _without_loose_ends(steps)
    elif unseen is None:
        _refuse_loose_ends(steps)
    pairs = np.unique(steps.pairs(), return_inverse=True)[1]
    totals = _sums(pairs, steps.probabilities * steps.is_outcome)[pairs]
    shares = steps.probabilities / np.where(steps.is_outcome, totals, 1)
    steps = replace(steps, probabilities=shares)
    (parts, chosen), firsts = assemble(cells, steps, settings)
    if "discount" not in chosen:
        chosen["discount"] = one_discount(stated_discounts(cells, steps), default_discount)
    _warn_of_rare(parts, totals[firsts])
    return parts, chosen | {"counts": frozen(totals[firsts]), "unusable": faults}


def counts_by_pair(parts: Parts, counts: Floats, most: int | None = None) -> dict[Any, float]:
    """The count of each `(state, action)`, or of the `most` rarest, from the rarest on."""
    rows, states, actions = parts
    order = np.argsort(counts, kind="stable")[:most]
    listed = (each[order].tolist() for each in (rows.owners(), rows.row_actions(), counts))
    return {
        (states[state], actions[action]): int(count) if count.is_integer() else count
        for state, action, count in zip(*listed, strict=True)
    }


def _warn_of_rare(parts: Parts, counts: Floats) -> None:
    if rare := int((counts < FEW).sum()):
        rarest = counts_by_pair(parts, counts, min(rare, 5))
        listed = ", ".join(f"{pair!r}: {count:g}" for pair, count in rarest.items())
        warnings.warn(
            f"State-action pairs seen fewer than {FEW} times, {rare:,} of {len(counts):,}: "
            f"{listed}{', ...' if rare > 5 else '.'} The error bound is for the estimated model, "
            "and does not cover sampling error.",
            FewSamplesWarning,
            stacklevel=4,
        )


def _read_steps(cells: Columns) -> Lines:
    lines, role = read_columns(cells), reward_role(cells)
    counts = cells.numbers("count") if "count" in cells else np.ones(len(lines.rows))
    if "count" in cells and "count" not in cells.header.named:
        _refuse_false_counts(cells, counts)
    used = (lines.states != BLANK) | (lines.actions != BLANK) | lines.is_outcome
    used[totals_row(lines)] = False
    lines = replace(lines, probabilities=counts)
    if "next_state" not in cells:
        lines = replace(lines, targets=next_states(cells, lines, used))
    # A line with a state alone is where an episode stopped, and a step to nowhere says nothing.
    paid = ~np.isnan(lines.rewards) & (lines.rewards != 0)
    acted = used & ((lines.actions != BLANK) | paid | (lines.is_outcome & ("next_state" in cells)))
    lines = replace(
        lines, targets=np.where(lines.done & ~lines.is_outcome, lines.states, lines.targets)
    )
    steps = acted & lines.is_outcome & (counts != 0)
    blanks = {
        "state": acted & (lines.states == BLANK),
        "action": acted & (lines.actions == BLANK),
        role: steps & np.isnan(lines.rewards),
        "count": steps & np.isnan(counts),
    }
    refuse_blanks(lines, blanks)
    if (line := first_true(steps & ~((counts > 0) & np.isfinite(counts)))) is not None:
        raise ModelError(f"{lines.locate(line)}: a count must be 0 or more, not {counts[line]:g}.")
    if not steps.any():
        raise ModelError("The table has no steps. Give a row for each, below the header.")
    return lines.take(steps)


def _refuse_false_counts(cells: Columns, counts: Floats) -> None:
    """`n` may also number the lines, and `times` may say when."""
    name, known = cells.header.name("count"), counts[~np.isnan(counts)]
    numbering = name.lower() == "n" and len(known) > 2 and (np.diff(known) == 1).all()
    if numbering or (name.lower() == "times" and (known % 1 > 0).any()):
        raise ModelError(
            f"The column {name!r} may not be how often each step was seen. If it is, add "
            f'--columns "count={name}". If not, add --columns "count=-" (in Python, columns=).'
        )


def _tallied(steps: Lines) -> Lines:
    """One line for each different outcome, with its count and its mean reward and measures."""
    pairs = np.unique(steps.pairs(), return_inverse=True)[1]
    keys = (pairs * (len(steps.state_labels) + 1) + steps.targets + 1) * 2 + steps.done
    _, firsts, outcomes = np.unique(keys, return_index=True, return_inverse=True)
    counts = _sums(outcomes, steps.probabilities)

    def means(amounts: Floats) -> Floats:
        """Measured from the first, so that an amount which never varies is kept to the last bit."""
        first = amounts[firsts]
        with np.errstate(invalid="ignore"):
            gaps = np.where(amounts == first[outcomes], 0, amounts - first[outcomes])
            return first + _sums(outcomes, steps.probabilities * gaps) / counts

    tallies = replace(steps.take(firsts), probabilities=counts, rewards=means(steps.rewards))
    if steps.measures is not None:
        tallies = replace(tallies, measures=np.column_stack([*map(means, steps.measures.T)]))
    return tallies.take(np.argsort(firsts))


def _sums(groups: Ints, numbers: Floats) -> Floats:
    return np.asarray(np.bincount(groups, numbers), np.float64)


def _loose_ends(steps: Lines) -> Mask:
    """The steps that go on to a state in which no action was seen."""
    return np.isin(steps.targets, steps.rowless()) & ~steps.done


def _refuse_loose_ends(steps: Lines) -> None:
    loose = np.flatnonzero(_loose_ends(steps))
    if len(loose):
        states = [steps.state_labels[at] for at in dict.fromkeys(steps.targets[loose].tolist())]
        listed = ", ".join(map(repr, states[:5])) + ", ..." * (len(states) > 5)
        raise ModelError(
            f"{steps.locate(loose[0])}: no action was seen in {listed}, where the process may "
            "end or the log may just stop. Name those where it ends with --terminals (in Python, "
            "terminals=[...]). Or add --unseen drop to leave out the steps that lead to such "
            'states, or --unseen terminal to end in all of them (unseen="drop" or "terminal").'
        )


def _without_loose_ends(steps: Lines) -> Lines:
    """Dropping a state's only steps makes it a loose end in turn."""
    dropped = np.zeros(len(steps.rows), bool)
    left = np.bincount(steps.states, minlength=len(steps.state_labels))
    arrivals = np.flatnonzero(steps.is_outcome & ~steps.done)
    arrivals = arrivals[np.argsort(steps.targets[arrivals])]
    starts = steps.targets[arrivals].searchsorted(np.arange(len(left) + 1))
    pending = steps.rowless().tolist()
    for state in pending:
        lines = arrivals[starts[state] : starts[state + 1]]
        dropped[lines] = True
        np.subtract.at(left, steps.states[lines], 1)
        pending += {it for it in steps.states[lines].tolist() if left[it] == 0}
    if not (steps.is_outcome & ~dropped).any():
        raise ModelError(
            "Every step leads on to a state where the log stops, so dropping those leaves none. "
            "Name the states where the process ends with --terminals (in Python, terminals=[...])."
        )
    return steps.take(~dropped)
