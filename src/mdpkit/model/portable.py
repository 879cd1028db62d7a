"""Keep a user's function so that what holds it can be pickled."""

import pickle
from collections.abc import Callable
from typing import Any, Generic, TypeVar

R = TypeVar("R")


class Portable(Generic[R]):
    """The function, which is pickled by value if it is a lambda or a closure."""

    def __init__(self, function: Callable[..., R]) -> None:
        self._function = function

    def __call__(self, /, *args: Any, **kwargs: Any) -> R:
        return self._function(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        return _restored, (cloudpickle.dumps(self._function),)


def _restored(pickled: bytes) -> Portable[Any]:
    return Portable(pickle.loads(pickled))
