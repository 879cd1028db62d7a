"""Turn the method flags into a method.

A subcommand asks for them with one parameter, `how: MethodOptions`, and then calls `how.build()`.
"""

from dataclasses import asdict, dataclass
from inspect import signature
from typing import Annotated, Any, Literal

from ..model import Model, ModelError
from ..solvers import Method, ModifiedPolicyIteration, PolicyIteration, ValueIteration
from ..solvers.criteria.reach import Target
from .models import ModelOptions
from .options import flag, given, panel, refuse_with

_METHODS = {"value": ValueIteration, "policy": PolicyIteration, "modified": ModifiedPolicyIteration}
_OPTIONS = {name: signature(kind).parameters for name, kind in _METHODS.items()}


_option = panel("Method")


Tolerance = Annotated[
    float | None, _option(text="The error bound to prove. By default about 1e-6.")
]
RelativeTolerance = Annotated[
    float | None, _option(text="Prove each state's error to be under this share of its value.")
]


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


@dataclass(frozen=True, kw_only=True)
class CriterionOptions:
    """What counts as an answer."""

    tol: Tolerance = None
    rtol: RelativeTolerance = None
    horizon: Annotated[
        int | None, _option(text="Plan for this many steps, with a policy for each.", min=1)
    ] = None
    average: Annotated[
        bool, _option("--average", text="Optimise the long-run reward a step, with no discount.")
    ] = False
    reach: Annotated[
        list[str] | None,
        _option(
            text="Find the best chance of arriving here, or with --minimize the least. "
            "Repeat for several states.",
            metavar="STATE",
        ),
    ] = None
    avoid: Annotated[
        list[str] | None, _option(text="With --reach, a state not to pass.", metavar="STATE")
    ] = None

    def check(self, source: ModelOptions) -> None:
        if self.average or self.horizon is not None:
            others = given(rtol=self.rtol, reach=self.reach, must_end=source.must_end)
            refuse_with("--average" if self.average else "--horizon", others)
        if self.reach:
            refuse_with("--reach", given(discount=source.discount, must_end=source.must_end))
        else:
            refuse_with("a solve with no --reach", given(avoid=self.avoid))

    def asked(self, source: ModelOptions, model: Model) -> dict[str, Any]:
        """The same, as `iterate` takes it."""
        asked = {"tol": self.tol, "rtol": self.rtol, "steps": self.horizon, "average": self.average}
        if not self.reach:
            return asked
        goal = source.states(model, "--reach", self.reach)
        avoid = source.states(model, "--avoid", self.avoid or [])
        return asked | {"target": Target.of(model, goal, avoid, source.minimize)}
