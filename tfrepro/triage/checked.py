"""A report's script as a target: each run writes the claim into it, and judges by that alone."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, replace

from tfrepro.claims.claim import BUG_SHOWS, NO_CLAIM, Claim
from tfrepro.claims.writing import with_check
from tfrepro.measure.comparison import fails_usually
from tfrepro.measure.sequential import Budget
from tfrepro.model import Missing, Outcome, Reproduced, Symptom, Verdict
from tfrepro.source.rewriting import as_utf8
from tfrepro.source.script import Source
from tfrepro.targets import Script
from tfrepro.trials.lab import Lab
from tfrepro.trials.scripts import run_script

_TIMING = Budget(rounds=40, seconds=10, patience=20, rounds_in_any_case=12)
# A report may well be about an API that is gone. It is not about a file that only its author has.
_MAY_BE_THE_BUG = (
    Missing.NOTHING,
    Missing.API,
    Missing.EAGER_MODE,
    Missing.GRAPH_MODE,
    Missing.DEVICE,
)


@dataclass(frozen=True, eq=False)
class Checked(Script):
    """`source` is the script without its check, so that shrinking cannot wear the check down."""

    claim: Claim = NO_CLAIM

    @property
    def repeats_itself(self) -> bool:  # type: ignore[override]
        return self.claim.kind in ("slow", "growth", "hang")

    @property
    def fingerprint(self) -> str:
        return Script(self.with_check() or self.source).fingerprint

    def with_check(self) -> Source | None:
        script = with_check(self.source.text, self.claim)
        return (
            Source(self.source.path, as_utf8(script), alone=self.source.alone) if script else None
        )

    def places_of(self, symptom: Symptom) -> set[Hashable]:
        return {self.claim.kind}  # a run fails only with the claim's symptom

    def run(
        self,
        lab: Lab,
        *,
        expect: str | None = None,
        fresh: bool = False,
        timeout: float | None = None,
        whole_output: bool = False,
    ) -> Outcome:
        if not (source := self.with_check()):
            return Outcome(Verdict.INCONCLUSIVE, reason="the script has nothing left to check")
        outcomes: list[Outcome] = []

        def run_once() -> None:
            is_new = fresh and not outcomes  # the rounds of a timing would each pay for an import
            extra = {} if is_new else source.early_variables
            seen = run_script(lab, source, fresh=is_new, timeout=timeout, extra=extra)
            outcomes.append(outcome := self._judged(seen))
            if outcome.verdict != Verdict.CLEAN:
                failure = outcome.symptom if outcome.verdict.is_decided else None
                raise Reproduced(failure or Symptom("exit", "Undecided"))

        try:
            if not self.claim.is_timed:
                run_once()
                return outcomes[-1]
            side, figures = fails_usually(run_once, _TIMING)
        except Reproduced:
            return outcomes[-1]
        if side == "above":
            symptom = Symptom("bound", BUG_SHOWS, figures, bases=("AssertionError",), noisy=True)
            return replace(outcomes[-1], verdict=Verdict.REPRODUCED, symptom=symptom)
        verdict = Verdict.CLEAN if side else Verdict.INCONCLUSIVE
        return replace(outcomes[-1], verdict=verdict, symptom=None, reason="" if side else figures)

    def _judged(self, outcome: Outcome) -> Outcome:
        failures = [each for each in (outcome.symptom, *outcome.others) if each]
        if not failures or outcome.verdict == Verdict.INCONCLUSIVE:
            return replace(outcome, symptom=None)
        if symptom := next(filter(self._is_claimed, failures), None):
            # Its lines are those of the script with the check.
            symptom = replace(symptom, missing=Missing.NOTHING, excuse="", stack=(), line=None)
            return replace(
                outcome, verdict=Verdict.REPRODUCED, symptom=symptom, reason="", others=()
            )
        first = failures[0]
        if first.excuse:
            return replace(outcome, others=())
        reason = f"it fails in another way than reported: {first}"
        symptom = replace(first, missing=Missing.THE_BUG)
        return replace(
            outcome, verdict=Verdict.INCONCLUSIVE, symptom=symptom, reason=reason, others=()
        )

    def _is_claimed(self, symptom: Symptom) -> bool:
        claim = self.claim
        if claim.symptom:
            is_of_the_library = re.search(r"'(?:tensorflow|keras)[.']", symptom.message)
            may_be = symptom.missing in _MAY_BE_THE_BUG or is_of_the_library
            is_for_want = symptom.missing == Missing.DEVICE and claim.lacks_hardware
            is_ours = symptom.name == BUG_SHOWS
            return symptom.matches(claim.symptom) and (
                is_ours or (bool(may_be) and not is_for_want)
            )
        if symptom.excuse or symptom.hit_a_limit:
            return False
        if claim.kind == "assertion":
            return symptom.is_own_check or "assert" in symptom.statement
        return claim.kind == "exception" and not symptom.raised_by_script
