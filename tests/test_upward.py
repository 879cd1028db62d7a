"""Methods that reach a higher layer."""

import pytest

from mdpkit.upward import FUNCTIONS, upward


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_listed_function_exists(name):
    assert upward(name).__name__ == FUNCTIONS[name].partition(":")[2]
