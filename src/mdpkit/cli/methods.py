"""Turn the method flags into a method.

A subcommand asks for them with one parameter, `how: MethodOptions`, and then calls `how.build()`.
"""

from dataclasses import asdict, dataclass
from inspect import signature
from typing import Annotated, Any, Literal

from ..model import ModelError
from ..solvers import Method, ModifiedPolicyIteration, PolicyIteration, ValueIteration
from .options import flag, given, panel

_METHODS = {"value": ValueIteration, "policy": PolicyIteration, "modified": ModifiedPolicyIteration}
_OPTIONS = {name: signature(kind).parameters for name, kind in _METHODS.items()}


_option = panel("Method")


@dataclass(frozen=True, kw_only=True)
class MethodOptions:
    method: Annotated[
        Literal["auto", "value", "policy", "modified"] | None,
        _option(text="Value, policy or modified policy iteration. By default one is picked."),
    ] = None
    theta: Annotated[
        float | None,
        _option(text="Stop sweeping once no value changes by this much (value, policy)."),
    ] = None
    in_place: Annotated[
        bool, _option("--in-place", text="Use each new value at once, in state order (value).")
    ] = False
    sweeps: Annotated[
        int | None, _option(text="Evaluate each policy by this many sweeps (policy, modified).")
    ] = None
    seed: Annotated[
        int | None, _option(text="Start from a random policy and random values (policy).")
    ] = None

    def given(self) -> dict[str, Any]:
        return {name: each for name, each in given(**asdict(self)).items() if each != "auto"}

    def build(self) -> Method | None:
        """The method, or None for the automatic choice. An option that it lacks is an error."""
        options = self.given()
        name = options.pop("method", "auto")
        if name == "policy" and options.keys() & {"theta", "sweeps"}:
            options.pop("in_place", None)  # its sweeps are in place anyway
        for option in options:
            if option not in _OPTIONS.get(name, ()):
                takers = " or ".join(f"--method {m}" for m in _METHODS if option in _OPTIONS[m])
                raise ModelError(f"{flag(option)} does not apply to --method {name}. Use {takers}.")
        return None if name == "auto" else _METHODS[name](**options)
