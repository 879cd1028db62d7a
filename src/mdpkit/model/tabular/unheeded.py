"""Refuse a note that states what the model would not show, such as `horizon: 10`.

Such a note is a whole clause: a setting's name, and a value of the form that it takes. Prose that
only mentions the name is left alone.
"""

import re
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from ..errors import ModelError, suggestion
from .notes import DISCOUNT_CURE, IS, clause, stated


class _Rule(NamedTuple):
    setting: str  # which settles the matter
    pattern: re.Pattern[str]
    cure: str = ""  # by default, to give the setting
    unless: str | None = None  # words that give the note another meaning


_MOST_CHARACTERS = 100_000  # further into a sheet there are only data
_HORIZON = r"(?:(?:time|planning|finite)[ _-])?horizon(?: \w| ?\(\w+\))?"
_AIM = rf"(?:objective|goal|criterion|sense){IS}"
_COSTS = "If the numbers are costs, add --minimize (in Python, minimize=True)."
_RULES = {
    "horizon": _Rule(
        "horizon",
        clause(rf"{_HORIZON}{IS}(?!20[1-9]\d\b)\d{{1,9}}(?: \w+)?"),  # and not a year
        "For a horizon, add --horizon N (in Python, skip the note and call solve_horizon).",
    ),
    "average": _Rule(
        "average",
        clause(rf"{_AIM}(?:long[ -]run )?average(?: reward| cost)?|average{IS}(?:true|yes)"),
        "For average reward, add --average (in Python, skip the note and call solve_average).",
    ),
    "lambda": _Rule(
        "discount",
        clause(rf"(?:lambda|\u03bb){IS}(?:0?[.,]\d+|1(?:\.0+)?)"),
        f"It may or may not be the discount factor. {DISCOUNT_CURE}",
        r"\bmu\b|\u03bc|arriv|poisson|queue|demand|failure|\btd\b|sarsa|trace",
    ),
    "undiscounted": _Rule(
        "discount",
        clause(
            rf"(?:{_AIM})?undiscounted(?: mdp| model| problem| task)?|no discounting"
            rf"|discount(?:ed|ing|[ _]factor)?{IS}(?:none|no|false|off)"
        ),
        "For no discount, add --discount 1 (in Python, discount=1).",
        r"price|\bdiscounted[\t,;|\n]",
    ),
    "minimize": _Rule("minimize", clause(rf"{_AIM}min(?:imi[sz]e)?"), _COSTS),
    "cost": _Rule(
        "minimize",
        clause(rf"{_AIM}minimi[sz]e(?: the| total| expected| discounted)* costs?"),
        _COSTS,
    ),
    "maximize": _Rule(
        "maximize",
        clause(rf"{_AIM}max(?:imi[sz]e)?|maximi[sz]e{IS}(?:true|yes)"),
        'If the numbers are rewards, add --columns "reward=NAME" (in Python, minimize=False).',
    ),
    "wind": _Rule("wind", clause(rf"wind{IS}(?:up|down|left|right|north|south|east|west)[-:\d ]*")),
    "moves": _Rule("moves", clause(rf"moves{IS}8|diagonals?(?: moves)?{IS}(?:true|yes)")),
    "bump_reward": _Rule(
        "bump_reward", clause(rf"bump[ _-](?:reward|cost|penalty){IS}[-+]?[0.]*[1-9][\d.]{{0,20}}")
    ),
    "reward_on": _Rule("reward_on", clause(rf"reward[ _-]on{IS}leave")),
}
OF_GRIDS = ("wind", "moves", "bump_reward", "reward_on")  # which a table's rows already include


def is_setting(line: str) -> bool:
    return any(rule.pattern.match(line) for rule in _RULES.values())


def refuse_unheeded(notes: Iterable[str], settled: Collection[str], skip_notes: Any) -> None:
    """`settled` names the settings, or the kinds of note, that can leave no doubt."""
    listed = skip_notes if isinstance(skip_notes, list | tuple | set | None) else [skip_notes]
    skipped = [str(name).replace("-", "_") for name in listed or ()]
    for name in (it for it in skipped if it not in _RULES):
        raise ModelError(f"There is no note {name!r} to skip. {suggestion(name, _RULES)}")
    notes = [note[:_MOST_CHARACTERS] for note in notes if note.strip()]
    for name, (setting, pattern, cure, unless) in _RULES.items():
        if name in skipped or name in settled or setting in settled:
            continue
        for found in stated(pattern, notes):
            if unless and any(re.search(unless, note, re.IGNORECASE) for note in notes):
                break
            said = " ".join(found["clause"].split())[:80]
            usual = f"Set it with --{setting.replace('_', '-')} (in Python, {setting}=)."
            raise ModelError(
                f"A note says {said!r}, which the model would not show. {cure or usual} "
                f"To skip the note, add --skip-note {name} (in Python, skip_notes={name!r})."
            )
