"""A report's claim as a bug. Each look writes the claim's check into the script that it runs.

So a target is the script without its check, and shrinking cannot wear the check down.
"""

import contextlib
import re
from dataclasses import dataclass, replace
from typing import Any

from tfrepro.bugs import Failure, Sighting
from tfrepro.claims.claim import BUG_SHOWS, Claim
from tfrepro.claims.writing import with_check
from tfrepro.errors import ToolError
from tfrepro.measure.comparison import fails_usually
from tfrepro.measure.sequential import Budget
from tfrepro.model import Missing, Outcome, Reproduced, Symptom, Verdict
from tfrepro.source.rewriting import as_utf8
from tfrepro.source.script import Source
from tfrepro.targets import Target
from tfrepro.trials import machine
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


@dataclass(frozen=True, kw_only=True, eq=False)
class ClaimedBug(Failure):
    """The failure by which a script, under the check of a claim, shows the claim to hold."""

    claim: Claim

    def behaviour(self, sighting: Sighting) -> str:
        if sighting.symptom and sighting.symptom.name == BUG_SHOWS:
            return "does what the report says"
        return super().behaviour(sighting)

    def seconds_of_a_look(self, target: Target, last: Sighting | None) -> float | None:
        return None if self.claim.is_measured else super().seconds_of_a_look(target, last)

    def _run(self, target: Target, lab: Lab, **how: Any) -> Outcome:
        """Run the script under its check. The verdict is `reproduced` only if the claim holds."""
        script = with_check(target.source.text, self.claim)
        if not script:
            return Outcome(Verdict.INCONCLUSIVE, reason="the script has nothing left to check")
        source = Source(target.source.path, as_utf8(script), alone=target.source.alone)
        if self.claim.is_timed:
            return self._run_until_timed(source, lab, **how)
        with machine.exclusive() if self.claim.is_of_a_slowdown else contextlib.nullcontext():
            return self._run_checked(source, lab, **how)

    def _run_checked(
        self, source: Source, lab: Lab, *, fresh: bool = False, timeout: float | None = None
    ) -> Outcome:
        # With these set already, a script that sets them before its import can be forked.
        extra = {} if fresh else source.early_variables
        outcome = run_script(lab, source, fresh=fresh, timeout=timeout, extra=extra)
        if outcome.verdict == Verdict.ERROR:
            raise ToolError(f"On {lab.title}: {outcome.reason}")
        return _held_against(self.claim, outcome)

    def _run_until_timed(
        self, source: Source, lab: Lab, *, fresh: bool = False, timeout: float | None = None
    ) -> Outcome:
        """Repeat a script that compares its timings, until it is known what it usually finds."""
        outcomes: list[Outcome] = []

        def run_once() -> None:
            is_new = fresh and not outcomes  # or each round would pay for an import
            outcome = self._run_checked(source, lab, fresh=is_new, timeout=timeout)
            outcomes.append(outcome)
            if outcome.verdict == Verdict.REPRODUCED and outcome.symptom:
                raise Reproduced(outcome.symptom)
            if outcome.verdict != Verdict.CLEAN:
                raise _NoTiming

        try:
            side, figures = fails_usually(run_once, _TIMING)
        except (_NoTiming, Reproduced):
            return outcomes[-1]
        last = outcomes[-1]
        if side == "above":
            symptom = Symptom("bound", BUG_SHOWS, figures, bases=("AssertionError",), noisy=True)
            return replace(last, verdict=Verdict.REPRODUCED, symptom=symptom)
        if side == "below":
            return replace(last, verdict=Verdict.CLEAN, symptom=None)
        return replace(last, verdict=Verdict.INCONCLUSIVE, symptom=None, reason=figures)

    def _breaks_in(self, outcome: Outcome) -> list[Symptom]:
        is_claimed = outcome.verdict == Verdict.REPRODUCED
        return [outcome.symptom] if is_claimed and outcome.symptom else []

    def _is_in_place(self, target: Target, failure: Symptom) -> bool:
        return True  # a claim names no statement

    def _is_in_the_manner(self, target: Target, failure: Symptom) -> bool:
        return True  # the claim has said which


class _NoTiming(Exception):
    """A run has ended without comparing its timings."""


def _held_against(claim: Claim, outcome: Outcome) -> Outcome:
    """Keep the failure that is claimed. Any other settles nothing."""
    if outcome.symptom is None or outcome.verdict == Verdict.INCONCLUSIVE:
        return replace(outcome, symptom=None)
    failure, failures = outcome.symptom, (outcome.symptom, *outcome.others)
    outcome = replace(outcome, others=())
    for symptom in failures:
        if _is_claimed(claim, symptom):
            # Its lines are those of the script with the check.
            claimed = replace(symptom, missing=Missing.NOTHING, excuse="", stack=(), line=None)
            return replace(outcome, verdict=Verdict.REPRODUCED, symptom=claimed, reason="")
    if failure.excuse:
        return outcome
    return replace(
        outcome,
        verdict=Verdict.INCONCLUSIVE,
        symptom=replace(failure, missing=Missing.THE_BUG),
        reason=f"it fails in another way than reported: {failure}",
    )


def _is_claimed(claim: Claim, symptom: Symptom) -> bool:
    if claim.symptom:
        return symptom.matches(claim.symptom) and _may_be_the_bug(claim, symptom)
    if symptom.excuse or symptom.hit_a_limit:
        return False
    if claim.kind == "assertion":
        return symptom.is_own_check or "assert" in symptom.statement
    return claim.kind == "exception" and not symptom.raised_by_script


def _may_be_the_bug(claim: Claim, symptom: Symptom) -> bool:
    """Say whether a failure like the reported one is more than a sign of what is missing here."""
    if symptom.name == BUG_SHOWS:
        return True
    if symptom.missing == Missing.DEVICE and claim.lacks_hardware:
        return False
    names_the_library = bool(re.search(r"'(?:tensorflow|keras)[.']", symptom.message))
    return symptom.missing in _MAY_BE_THE_BUG or names_the_library
