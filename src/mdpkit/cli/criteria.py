"""The flags that say what counts as an answer."""

from dataclasses import dataclass
from typing import Annotated, Any

from ..model import Model
from ..solvers.criteria.reach import Target
from .models import ModelOptions
from .options import given, panel, refuse_with

_option = panel("Method")

Tol = Annotated[float | None, _option(text="The error bound to prove. By default about 1e-6.")]
Rtol = Annotated[
    float | None, _option(text="Prove each state's error to be under this share of its value.")
]


@dataclass(frozen=True, kw_only=True)
class CriterionOptions:
    tol: Tol = None
    rtol: Rtol = None
    horizon: Annotated[
        int | None, _option(text="Plan for this many steps, with a policy for each.", min=1)
    ] = None
    average: Annotated[
        bool, _option("--average", text="Optimise the long-run reward a step, with no discount.")
    ] = False
    reach: Annotated[
        list[str] | None,
        _option(
            text="Find the best probability of arriving here, or with --minimize the least. "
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
