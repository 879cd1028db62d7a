"""The models that pages can ask about. A page holds a grid world whole, and any other by a key."""

from hashlib import blake2b

from .. import examples
from ..model import GridWorld, Model, ModelError
from .history import Message
from .maps import describe_model
from .packets import pack
from .worlds import check_size, describe_world, read_world

_MOST_WATCHED_STATES = 100_000


def describe(model: Model, title: str) -> Message:
    own = describe_world(model) if isinstance(model, GridWorld) else describe_model(model)
    return own | {"title": title}


class Catalogue:
    def __init__(self) -> None:
        self._watched: dict[str, Model] = {}

    def offer(self, model: Model, title: str) -> Message:
        """The model as a page is to hold it."""
        if isinstance(model, GridWorld):
            check_size(*model.shape)
            return describe(model, title)
        if len(model.states) > _MOST_WATCHED_STATES:
            raise ModelError(
                f"This model has {len(model.states):,} states, and unless it is a grid world the "
                f"explorer takes up to {_MOST_WATCHED_STATES:,}. To watch it being solved, run: "
                "mdpkit animate MODEL --output solve.html"
            )
        described = describe(model, title)
        # The same after a restart, so that an open page finds its model again.
        key = blake2b(pack(described), digest_size=8).hexdigest()
        self._watched.setdefault(key, model)
        return described | {"key": key}

    def read(self, described: Message) -> Model:
        """The reverse of `offer`, with the page's edits."""
        if "key" not in described:
            return read_world(described)
        key, title = described["key"], described["title"]
        if key not in self._watched and title in examples.NAMES:
            self.offer(examples.example(title), title)
        if key not in self._watched:
            raise ModelError(
                f"The server no longer has {title}. Start it on that model, or open another world."
            )
        return self._watched[key].replace(discount=described["settings"]["discount"])
