"""The expected total reward, discounted or not."""

from collections.abc import Callable
from math import inf
from typing import Self

from ...kernels.arrays import EPS, Choices, Floats
from ...kernels.rounding import discount_error
from ...model.policy import Policy
from ..criterion import Check, Criterion, Record
from ..method import Claim, Method, Search, Trial
from ..methods.automatic import Automatic
from ..methods.improvement import guess
from ..methods.refinement import Refinement
from ..methods.resolution import Resolution
from ..operators import NO_CHOICES, Backup, Operator
from ..proof.bound import ANY_BOUND, Proof
from ..proof.problem import Problem
from ..resolution import resolver_for
from ..results import Optimum, Solution
from ..stalling import StallWatch
from ..tolerance import Tolerance, bound_text
from ..tuning import CHEAP_PROOF_TRANSITIONS, FLAT_TRANSITIONS, STEP_LIMIT


class Total(Criterion[Proof]):
    """`first_method` names the method that was asked for, once another has taken over."""

    def __init__(
        self,
        problem: Problem,
        method: Method,
        tolerance: Tolerance,
        values: Floats | None,
        choices: Choices | None = None,
        first_method: str = "",
    ) -> None:
        self.problem, self.method, self._tolerance = problem, method, tolerance
        operator, self._first_method = problem.operator, first_method
        self.search = Search(operator, values, choices, allowed_residual(operator, tolerance.goal))
        self.search.tolerance = tolerance
        # With only a share of the states, nothing faster could take over.
        patience = 10 if method.has_own_stop else 1 if operator.has_every_state else 1000
        self._watch = StallWatch(operator, patience * STEP_LIMIT)
        self._resolving: Total | None = None

    @classmethod
    def from_users(
        cls,
        problem: Problem,
        method: Method,
        tolerance: Tolerance,
        values: Floats | None,
        choices: Choices | None,
    ) -> Self:
        values = None if values is None else problem.inner_values(values)
        choices = None if choices is None else problem.inner_choices(choices)
        return cls(problem, method, tolerance, values, choices)

    def check(self, trial: Trial) -> Check[Proof]:
        search, tolerance = self.search, self._tolerance
        users_stop = trial.claim is Claim.STOP and tolerance.is_default
        # A given tolerance must hold too.
        early = trial.claim is Claim.STOP and not users_stop and trial.delta > search.allowed / 2
        if trial.claim is Claim.NOTHING or early:
            return Check(stalled=self._watch.has_stalled(trial))
        if trial.bounds is not None:
            proof = self._prove_guess(trial.values, trial.choices, trial.bounds)
            if proof.bound <= tolerance.goal:
                return self._accept(trial, proof, tolerance.goal)
        # Settled values are so accurate that only rounding can hide a tie.
        window = 0.0 if trial.settled else search.allowed / 2
        operator = self.problem.operator
        if trial.choices is None:
            sealed = search.take_sealed(trial.values)
            backup = sealed or operator.backup(trial.values, window, with_values=False)
        else:  # the method's own choices win ties
            backup = operator.backup(trial.values, window, trial.choices, with_values=False)
        beyond_ties = backup.residual > search.allowed or (trial.settled and operator.discount == 1)
        rounded = beyond_ties and backup.excess <= min(backup.residual / 16, search.allowed / 2)
        enough = ANY_BOUND if users_stop else self._enough(trial, rounded)
        proof = self._prove(trial, backup, enough)
        if (
            users_stop
            or proof.bound <= tolerance.goal
            or (rounded and self._may_loosen_to(trial, proof))
        ):
            return self._accept(trial, proof, tolerance.goal)
        # The residual counted for more than was thought, so ask for less of it.
        wanted = backup.residual * tolerance.goal / proof.bound / 2 if proof.bound < inf else 0.0
        search.allowed = min(search.allowed / 2, max(wanted, search.allowed / 1e4))
        stalled = self._watch.has_stalled(trial, failed=True)
        return Check(proof, stalled=stalled or rounded or trial.settled)

    def prove(self, trial: Trial) -> Proof:
        operator, kept = self.problem.operator, trial.choices is not None
        if trial.choices is None:
            backup = operator.backup(trial.values, with_values=False)
        else:
            backup = operator.backup(trial.values, inf, trial.choices, with_values=False)
        enough = ANY_BOUND if operator.work < CHEAP_PROOF_TRANSITIONS else inf
        return self.problem.prove(trial.values, backup, guess, enough, kept)

    def policy(self, trial: Trial, proof: Callable[[], Proof]) -> Choices:
        if trial.choices is not None and trial.claim is Claim.NOTHING:
            return self.problem.user_policy(trial.choices)
        return self.problem.user_policy(proof().choices)

    def result(
        self, values: Floats, policy: Choices, trial: Trial, proof: Proof, record: Record
    ) -> Solution:
        model, bounds, rtol = self.problem.model, proof.bounds, self._tolerance.rtol
        bounds = None if bounds is None else self.problem.user_bounds(bounds)
        rule = Policy(model, policy)
        return Solution(model, values, proof.bound, rule, *record, state_bounds=bounds, rtol=rtol)

    def successor(self, trial: Trial) -> "Total | None":
        if self._resolving:
            return self._resolving
        problem, tolerance = self.problem, self._tolerance
        values = trial.values if problem.operator.magnitude(trial.values) < inf else None
        if self.method.is_textbook:
            return Total(problem, Automatic(), tolerance, values, first_method=self.choice()[0])
        if values is None or not problem.operator.has_every_state:
            return None
        if not isinstance(self.method, Refinement):
            return self._refined_by(Total, Refinement(), values)
        if not problem.is_reduced and _rows_may_be_tighter(problem.operator):
            rows = Problem(problem.model, problem.operator.tabulated())
            return Total(rows, Automatic(), tolerance, values, first_method=self._first_method)
        exact = problem.exactly(guess)
        return None if exact is None else Total(exact, Automatic(), tolerance, None)

    def choice(self) -> tuple[str, str]:
        method, reason = super().choice()
        if self._first_method:
            return f"{self._first_method}, then {method}", "the first alone would take too long"
        return method, reason

    def failure(self, best: Optimum) -> str:
        if best.error_bound < inf:
            cure = (
                f"the best bound is {bound_text(best.error_bound)}. Ask for a tolerance above that"
            )
        elif best.model.largest_reward > 1e250:
            cure = "the values overflow. Scale the rewards down"
        else:
            cure = "some policy takes so long to end that no bound was found. Use a lower discount"
        return (
            f"A tolerance of {self._tolerance.goal:.2g} cannot be proven in float64 at discount "
            f"{best.model.discount}: {cure}."
        )

    def _refined_by(self, kind: type["Total"], method: Method, values: Floats) -> "Total":
        """It goes on under the name of the method at work."""
        refining = kind(self.problem, method, self._tolerance, values, None, self._first_method)
        refining.search.choice = self.search.choice
        return refining

    def _accept(self, trial: Trial, proof: Proof, goal: float) -> Check[Proof]:
        """A proven trial is the answer, unless its bound may hide the way to the reward."""
        problem, values, inner = self._as_proven(trial, proof)
        is_users = trial.claim is Claim.STOP or self.method.has_own_stop
        if is_users or not resolver_for(problem.operator).is_undecided(values, inner.bound):
            return Check(proof, done=True)
        self._resolving = _Resolving(self, problem, values, inner, goal)
        return Check(proof, stalled=True)

    def _check_resolved(self, trial: Trial, choices: Choices, before: Proof) -> Check[Proof]:
        goal = max(self._tolerance.goal, before.bound)
        backup = self.problem.operator.backup(trial.values, inf, choices, with_values=False)
        proof = self.problem.prove(trial.values, backup, guess, goal, True)
        return Check(proof, done=proof.bound <= goal or self._may_loosen_to(trial, proof))

    def _as_proven(self, trial: Trial, proof: Proof) -> tuple[Problem, Floats, Proof]:
        """The problem on which a trial was proven, with its values and proof in those terms."""
        return self.problem, trial.values, proof

    def _prove(self, trial: Trial, backup: Backup, enough: float) -> Proof:
        return self.problem.prove(trial.values, backup, guess, enough, False)

    def _prove_guess(self, values: Floats, choices: Choices | None, bounds: Floats | None) -> Proof:
        if choices is None or bounds is None:
            return Proof(inf, NO_CHOICES)
        return self.problem.prove_by_state(values, choices, bounds, guess)

    @property
    def _has_quick_proof(self) -> bool:
        operator = self.problem.operator
        return operator.discount < 1 or operator.step_cost is not None

    def _enough(self, trial: Trial, rounded: bool) -> float:
        """A slow proof is worth trying if there is no quick one, or rounding defeats that."""
        operator = self.problem.operator
        if rounded and self._is_out_of_reach(trial.values):
            return self._tolerance.loosest(operator.magnitude(trial.values))
        return self._tolerance.goal if rounded or not self._has_quick_proof else inf

    def _may_loosen_to(self, trial: Trial, proof: Proof) -> bool:
        """Whether the default tolerance may loosen to this bound, which rounding has forced."""
        operator = self.problem.operator
        return proof.bound <= self._tolerance.loosest(operator.magnitude(trial.values)) and (
            isinstance(self.method, Refinement)
            or not operator.has_every_state
            or self._is_out_of_reach(trial.values)
        )

    def _is_out_of_reach(self, values: Floats) -> bool:
        """Whether rounding the values, or the discount, already costs more than the tolerance."""
        operator = self.problem.operator
        least, most = operator.extremes(values)
        error = EPS * max(most, -least)
        if not operator.can_end and operator.discount < 1:
            smallest = max(least, -most, 0)
            error += discount_error(operator.discount, smallest) / (1 - operator.discount)
        return error > self._tolerance.goal


class _Resolving(Total):
    """Takes a resolved trial in place of a proven one, if it keeps the promise as well."""

    def __init__(
        self, before: Total, problem: Problem, values: Floats, proof: Proof, goal: float
    ) -> None:
        method = Resolution(values, proof.choices, proof.bound)
        super().__init__(problem, method, before._tolerance, None)
        # Not `before` itself, which holds this and would then keep its arrays alive in a cycle.
        self._kind, self._proven = type(before), proof
        self.search.allowed = allowed_residual(problem.operator, goal)
        self.search.choose(*before.choice())

    def check(self, trial: Trial) -> Check[Proof]:
        if trial.claim is Claim.STOP:  # it has come back to the proven one
            return Check(self._proven, done=True)
        assert trial.choices is not None
        judge = self._kind(self.problem, self.method, self._tolerance, None)
        return judge._check_resolved(trial, trial.choices, self._proven)


def allowed_residual(operator: Operator, goal: float) -> float:
    """The residual that should prove a bound of `goal`, with a little to spare."""
    return 0.999 * goal / operator.likely_steps


def _rows_may_be_tighter(operator: Operator) -> bool:
    """Their rounding follows the differences between neighbours, and not the values' range."""
    loose = operator.csr is None and operator.board is None and operator.discount < 1
    return loose and operator.can_tabulate and operator.transition_count <= FLAT_TRANSITIONS
