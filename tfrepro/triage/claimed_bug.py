"""A report as a bug, for the searches that all tools share.

A target is the bare script. Its checks stay outside it, so shrinking cannot wear them down.
"""

import ast
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Self

from tfrepro.bugs import Bug, Failure, Sighting, Status
from tfrepro.checks.raising import is_own_check
from tfrepro.claims.claim import BUG_SHOWS
from tfrepro.claims.outline import outline_of
from tfrepro.claims.reading import Reading
from tfrepro.model import Missing, Outcome, Symptom, Verdict
from tfrepro.source.parsing import parse
from tfrepro.targets import Script, Target
from tfrepro.triage.behaviours import key_of, text_of
from tfrepro.triage.inquiry import Inquiry
from tfrepro.triage.judging import Judgement, judge
from tfrepro.triage.observing import Observation, Recording, observe
from tfrepro.trials.lab import Lab


@dataclass(frozen=True, kw_only=True, eq=False)
class ClaimedBug(Failure):
    """The claims of a reading, which have been seen to hold."""

    reading: Reading
    # The last judgement of each script in each lab.
    judged: dict[tuple[str, Lab], Judgement] = field(default_factory=dict)

    def behaviour(self, sighting: Sighting) -> str:
        return "does what the report says" if sighting.shows else super().behaviour(sighting)

    def seconds_of_a_look(self, target: Target, last: Sighting | None) -> float | None:
        claims = [claim for claim in self.reading.claims if claim.check.witnessed]
        is_drawn = "random" in self.reading.code or "thread" in self.reading.code.lower()
        may_vary = is_drawn or any(claim.kind in ("crash", "exception") for claim in claims)
        if any(claim.is_measured for claim in claims) or not may_vary:
            return None
        return super().seconds_of_a_look(target, last)

    def _run(self, target: Target, lab: Lab, **how: Any) -> Outcome:
        """Run the script under a recorder. The verdict is `reproduced` only if a claim holds."""
        script = target.require_script()
        reading = moved(self.reading, script)
        if reading is None:
            return Outcome(Verdict.INCONCLUSIVE, reason="it has lost what the report is about")

        def run(recording: Recording, attempt: int) -> Observation:
            is_new = bool(how.get("fresh")) and not attempt  # or each round would pay for an import
            return observe(script.source, lab, recording, fresh=is_new, timeout=how.get("timeout"))

        self.judged[reading.code, lab] = judgement = judge(reading, lab, run)
        seen = judgement.observation
        outcome = Outcome(judgement.verdict, stdout=seen.stdout, seconds=seen.seconds)
        if not judgement.shows:
            reason = "" if judgement.verdict.is_decided else judgement.detail
            return replace(outcome, reason=reason, lacked=seen.missing or Missing.THE_BUG)
        # Shrinking guards what a wrong value rests on, or it could make the check wrong.
        bases = () if is_a_failure(judgement) else ("AssertionError",)
        return replace(
            outcome, symptom=Symptom("exception", BUG_SHOWS, judgement.detail, bases=bases)
        )

    def _judge_variant(
        self, target: Target, lab: Lab, outcome: Outcome, failures: list[Symptom]
    ) -> Sighting:
        return self._judge_across_releases(target, lab, outcome, failures)

    def _is_in_place(self, target: Target, failure: Symptom) -> bool:
        return True  # the checks have seen to that

    def _is_in_the_manner(self, target: Target, failure: Symptom) -> bool:
        return True

    def contrast(self, target: Target, before: Sighting, after: Sighting) -> Any:
        sides = (self.judged.get((self.reading.code, side.lab)) for side in (before, after))
        old, new = (text_of(side) if side else "" for side in sides)
        return replace(super().contrast(target, before, after), before=old, after=new)


def is_a_failure(judgement: Judgement) -> bool:
    """Say whether the library fails by itself, and no value is judged to be wrong."""
    kind = judgement.claim.kind if judgement.claim else None
    is_own = any(map(is_own_check, judgement.observation.errors))
    return kind in ("exception", "crash") and not is_own


def moved(reading: Reading, script: Script) -> Reading | None:
    """Carry a reading over to an edited script. Give None if that has lost a name of the claims."""
    old, new = outline_of(reading.code), outline_of(script.source.text)
    if script.origins is None or not (old and new):
        return reading
    if not names_of_the_claims(reading) <= new.names.defined:
        return None
    by_line = {statement.lineno: statement for statement in reversed(old.statements)}
    places: dict[str, list[str]] = {}
    for statement in new.statements:
        is_simple = not hasattr(statement, "body")
        for line in script.origins(statement.lineno):
            if line in by_line and is_simple != hasattr(by_line[line], "body"):
                places.setdefault(old.places([by_line[line]])[0], []).extend(
                    new.places([statement])
                )
    claims = []
    for claim in reading.claims:
        facts = claim.check.facts
        names = facts.keys() & {"at", "ignoring", "candidates", "pair"}
        lists = {
            name: [now for place in facts[name] for now in places.get(place, [])] for name in names
        }
        if claim.check.at and not lists["at"]:
            return None
        claims.append(claim.but(**lists))
    return replace(reading, code=script.source.text, claims=tuple(claims))


def statements_of_the_claims(reading: Reading) -> list[ast.stmt]:
    """List the statements at which the claims have held."""
    outline = outline_of(reading.code)
    places = {place for claim in reading.claims for place in claim.check.at}
    statements = outline.statements if outline else []
    return [node for node in statements if outline and outline.places([node])[0] in places]


def names_of_the_claims(reading: Reading) -> set[str]:
    """Collect the script's own names that a claim about values speaks of."""
    outline, claim = outline_of(reading.code), reading.claims[0]
    condition = parse(claim.check.recording.get("condition", ""))
    if not outline or claim.kind not in ("value", "agreement", "expression"):
        return set()
    nodes = [*statements_of_the_claims(reading), *([condition] if condition else [])]
    names = (part for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name))
    return {name.id for name in names if not outline.names.module_of(name)} & outline.names.defined


@dataclass(frozen=True, kw_only=True, eq=False)
class Conduct(Bug):
    """Whatever a script does, for a report whose complaint was never seen."""

    inquiry: Inquiry
    usual: Hashable

    def look(self, target: Target, lab: Lab, *, fresh: bool = False) -> Sighting:
        judgement = self.inquiry.judge(lab)
        if judgement.observation.obstacle:
            return Sighting(lab, Status.UNKNOWN, Verdict.UNTESTABLE, judgement.detail)
        key = key_of(judgement)
        status = Status.SHOWS if key == self.usual else Status.OTHER
        return Sighting(lab, status, judgement.verdict, text_of(judgement), key=str(key))

    def established(self, target: Target, bad: Lab, good: Lab | None) -> Self:
        return self

    @property
    def expected(self) -> str:
        return "it behaves alike on every release"
