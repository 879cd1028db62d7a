"""A UMB file's `index.json`: the kind and size of its model, and what is attached to it."""

from typing import Any, NamedTuple, TypeVar

from ...model import ModelError
from ...model.errors import suggestion
from . import layout
from .archive import Archive, damaged

T = TypeVar("T")

ENTITIES = ("states", "choices", "branches")


class Annotation(NamedTuple):
    key: str
    members: dict[str, str]  # the archive's member for each kind of entity that it applies to
    type: dict[str, Any]


class Index:
    def __init__(self, archive: Archive) -> None:
        if layout.INDEX not in archive:
            raise ModelError(f"This is not a UMB file: the archive has no {layout.INDEX}.")
        document = archive.json(layout.INDEX)
        version = field(document, "format-version", int)
        if version not in (0, 1):  # umbi 0.2 writes version 1 and calls it 0
            raise ModelError(f"The file is in UMB version {version}, and mdpkit reads version 1.")
        system = field(document, "transition-system", dict)
        _refuse_other_models(system)
        self.counts = {kind: field(system, f"#{kind}", int) for kind in ENTITIES}
        self.action_count = field(system, "#choice-actions", int, 0)
        self.probability_type = field(system, "branch-probability-type", dict)
        self._annotations = field(document, "annotations", dict, {})
        # Every count is tied to a member's size before any array of that size is made.
        states, choices, branches = self.counts.values()
        archive.expect(layout.TARGETS, 8 * branches)
        levels = (layout.ROW_STARTS, choices, branches), (layout.STATE_STARTS, states, choices)
        for name, groups, members in levels:
            if name in archive or groups != members:
                archive.expect(name, 8 * (groups + 1))
        if min(states, choices + 1, self.action_count + 1) < 1:
            raise damaged("its index gives it no states, or a negative count")

    def names(self, group: str) -> dict[str, str]:
        """The identifier of each annotation in a group, by the name that users know it by."""
        listed = field(self._annotations, group, dict, {})
        return {field(entry, "alias", str, key): key for key, entry in listed.items()}

    def annotation(self, group: str, name: object, what: str) -> Annotation:
        known = self.names(group)
        key = known.get(str(name), str(name))
        if key not in known.values():
            hint = suggestion(name, known) if known else "It has none."
            raise ModelError(f"The file has no {what} {name!r}. {hint}")
        entry = self._annotations[group][key]
        if "probability-type" in entry:
            raise ModelError(f"The {what} {name!r} is a distribution. Export its mean instead.")
        kinds = [kind for kind in ENTITIES if kind in field(entry, "applies-to", list)]
        members = {kind: layout.annotation(group, key, kind) for kind in kinds}
        return Annotation(key, members, field(entry, "type", dict))


def field(table: Any, key: str, kind: type[T], default: T | None = None) -> T:
    """An entry of a JSON object, which must be of this type."""
    value = table.get(key, default) if isinstance(table, dict) else None
    if not isinstance(value, kind):
        raise damaged(f"its index has no valid {key!r}")
    return value


def _refuse_other_models(system: dict[str, Any]) -> None:
    probabilities = field(system, "branch-probability-type", dict, {})
    refusals = {
        "runs in continuous time": field(system, "time", str) != "discrete",
        "has intervals for probabilities": "interval" in str(probabilities.get("type")),
        "has no probabilities": not probabilities,
        "is a game of several players": field(system, "#players", int) > 1,
        "is only partly observable": field(system, "#observations", int, 0) > 0,
    }
    for reason, applies in refusals.items():
        if applies:
            raise ModelError(
                f"This model {reason}. mdpkit solves fully observable MDPs in discrete time with "
                "a number for each probability: export one of those, or use Storm or PRISM."
            )
