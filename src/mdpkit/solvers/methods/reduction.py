"""Show that a textbook method now works on a reduced model."""

from collections.abc import Iterator

from ..method import Method, Search, Trial


class AfterReduction(Method):
    """A step that shows the values once loops are dealt with, and then the method's own."""

    name = "reduction"

    def __init__(self, method: Method) -> None:
        self._method = method

    @property
    def has_own_stop(self) -> bool:
        return self._method.has_own_stop

    def run(self, search: Search) -> Iterator[Trial]:
        search.choose(self._method.name, "it was asked for")
        values = search.first_values()
        yield Trial(values, "reduction", 0, search.backup(values).delta)
        yield from self._method.run(search)
