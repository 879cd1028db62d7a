"""Steps that were taken."""

from typing import NamedTuple

from ..kernels.arrays import Floats, Ints


class Steps(NamedTuple):
    states: Ints
    actions: Ints
    targets: Ints
    rewards: Floats
