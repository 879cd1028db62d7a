import pytest
from hypothesis import HealthCheck, settings

from mdpkit.kernels.jit import Kernel

# `each_kernel_mode` is meant to hold for all of a property's examples.
SAME_FOR_EACH_EXAMPLE = [HealthCheck.function_scoped_fixture]
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=SAME_FOR_EACH_EXAMPLE,
)
settings.load_profile("seeded")

# Left to itself, a kernel would choose by the clock.
Kernel.mode = Kernel.mode or "compiled"


@pytest.fixture(params=["compiled", "interpreted"])
def each_kernel_mode(request, monkeypatch):
    """Run a test twice: with every kernel compiled, and with every kernel as plain Python."""
    monkeypatch.setattr(Kernel, "mode", request.param)
    return request.param
