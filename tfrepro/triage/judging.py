"""Holds a report's claims against what its script did in one lab."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

from tfrepro.checks.findings import (
    CONTEXT,
    GONE,
    GUESSED,
    IDLE,
    OPEN,
    QUOTED,
    REFUSED,
    RIGHT,
    SHOWS,
    UNREACHED,
    Finding,
    weigh,
)
from tfrepro.checks.output import Prints
from tfrepro.checks.quoted import Entry
from tfrepro.checks.raising import Fails, Raises, has_pattern
from tfrepro.claims.claim import BUG_SHOWS, Claim, DoubtKind
from tfrepro.claims.reading import Reading
from tfrepro.measure.comparison import fails_usually
from tfrepro.measure.sequential import Budget
from tfrepro.model import Missing, Reproduced, Symptom, Verdict
from tfrepro.triage.observing import Observation, Recording
from tfrepro.trials.lab import Lab

Observe = Callable[[Recording, int], Observation]  # the number tells runs of one kind apart

_TIMING = Budget(rounds=40, seconds=10, patience=20, rounds_in_any_case=7)
_IF_FAINT = {SHOWS: OPEN, RIGHT: GONE, REFUSED: GONE}
_FAILURES = ("exception", "crash", "hang")
_OF_OUTPUT = ("value", "agreement", "should-raise")
# A report may well be about an API that is gone. It is not about a file that only its author has.
_MAY_BE_THE_BUG = (Missing.API, Missing.EAGER_MODE, Missing.GRAPH_MODE, Missing.DEVICE)
_NOTHING_TO_CHECK = "the script checks nothing, and the report does not say what to look for"
_UNWITNESSED = "what the report describes was not seen on any release that was tried"


@dataclass(frozen=True)
class Judgement:
    """What one reading of a report comes to in one lab."""

    reading: Reading
    lab: Lab
    observation: Observation
    findings: tuple[Finding, ...]  # one for each claim
    verdict: Verdict
    detail: str
    claim: Claim | None  # the one that says why

    @property
    def shows(self) -> bool:
        return self.verdict == Verdict.REPRODUCED

    @property
    def release(self) -> str:
        return str(self.lab.subject)

    def in_state(self, *states: str) -> list[Claim]:
        """List the claims whose findings are so."""
        pairs = zip(self.reading.claims, self.findings, strict=True)
        return [claim for claim, finding in pairs if finding.state in states]

    def undecided(self, reason: str, verdict: Verdict = Verdict.INCONCLUSIVE) -> Self:
        """Take the verdict back."""
        return replace(self, verdict=verdict, detail=reason)

    def of_only(self, claims: list[Claim]) -> "Judgement":
        """Judge the same run by some of the claims."""
        texts = {claim.text for claim in claims}
        pairs = [
            pair
            for pair in zip(self.reading.claims, self.findings, strict=True)
            if pair[0].text in texts
        ]
        reading = replace(self.reading, claims=tuple(claim for claim, _ in pairs))
        return _concluded(reading, self.lab, self.observation, tuple(found for _, found in pairs))

    def witnessed(self, title: str, *, is_as_reported: bool) -> Reading:
        """Sharpen the claims that hold here to what was seen.

        On the reporter's own release, those that do not hold are not what they saw.
        """
        pairs = list(zip(self.reading.claims, self.findings, strict=True))
        holding = {
            claim: finding
            for claim, finding in pairs
            if finding.state == SHOWS and (claim.check.role != CONTEXT or claim is self.claim)
        }
        meant = [claim for claim in holding if not _is_incidental(claim, holding, title)]
        # If one case raises and another does not, either may be the complaint.
        has_two_sides = {"exception", "should-raise"} <= {claim.kind for claim in meant}
        claims = []
        for claim, finding in pairs:
            if claim in meant:
                is_plain = not meant[1:] or (claim.kind == "agreement" and finding.is_asked_for)
                is_firm = claim.check.role == QUOTED or (claim.words == title and is_plain)
                is_firm &= not has_two_sides
                claim = self._sharpened(claim, finding).but(role=QUOTED if is_firm else GUESSED)
            elif is_as_reported or claim in holding:
                claim = claim.but(role=CONTEXT)
            claims.append(claim)
        claims.sort(key=lambda claim: (not claim.check.witnessed, claim.check.role != QUOTED))
        doubt = self.reading.doubt
        doubt = doubt if doubt and doubt.lacks_hardware else None
        return Reading(self.reading.code, tuple(claims), doubt)

    def _sharpened(self, claim: Claim, finding: Finding) -> Claim:
        """Narrow a claim to its place. Errors elsewhere were seen not to hide it."""
        raised = {error["place"] for error in self.observation.errors}
        others = {*claim.check.ignoring, *raised} - {*finding.sharper.get("at", claim.check.at)}
        sharp = claim.but(**finding.sharper, witnessed=True, ignoring=sorted(others))
        if claim.kind == "slow" or sharp.check.judge(self.observation.transcript).state == SHOWS:
            return sharp
        return claim.but(witnessed=True)


def _is_incidental(claim: Claim, holding: dict[Claim, Finding], title: str) -> bool:
    """Say whether a claim holds only beside the complaint, and so could never pass."""
    check = claim.check
    others = [other for other in holding if other is not claim and type(other.check) is not Fails]
    firm = [other for other in others if other.check.role == QUOTED or other.words == title]
    if type(check) is Fails:
        return any(other.kind == "exception" or other.check.role == QUOTED for other in others)
    if type(check) is Prints and any(other.kind == "log" for other in firm):
        return True
    if type(check) is Prints and any(other.kind in _FAILURES for other in firm):
        # It is the output before an error, or the error as printed, unless it is called wrong.
        return check.role == QUOTED or not any(Entry(block).has_values for block in check.logged)
    if check.role == QUOTED or claim.words == title or claim.kind not in _OF_OUTPUT:
        return False
    if any(other.kind not in _OF_OUTPUT for other in firm):
        return claim.kind != "should-raise" or "contrast" not in check.facts
    # Of one value, a quote is the fuller account.
    places = {place for other in firm for place in holding[other].sharper.get("at", ())}
    is_covered = places.issuperset(holding[claim].sharper.get("at", ["elsewhere"]))
    return is_covered and claim.kind == "value"


def judge(reading: Reading, lab: Lab, observe: Observe, attempt: int = 0) -> Judgement:
    """Make the runs that the claims need, and weigh what each check finds."""
    timed = [claim for claim in reading.claims if claim.kind == "slow"]
    others = [claim.check for claim in reading.claims if claim.kind != "slow"]
    is_only_timed = any(claim.check.witnessed for claim in timed) and all(
        check.role == CONTEXT for check in others
    )
    recording = Recording.for_all([timed[0].check] if is_only_timed else others)
    seen = observe(recording, attempt)
    findings = []
    for claim in reading.claims:
        if claim.kind != "slow":
            finding = claim.check.judge(seen.transcript)
        elif claim.check.role == CONTEXT:
            finding = Finding(IDLE)
        else:
            finding = _usual_timing(claim, observe)
        if claim.is_faint and finding.state in _IF_FAINT:
            finding = Finding(_IF_FAINT[finding.state], finding.detail)
        findings.append(
            finding if _can_count(claim, finding, seen, reading) else Finding(UNREACHED)
        )
    return _concluded(reading, lab, seen, tuple(findings))


def _usual_timing(claim: Claim, observe: Observe) -> Finding:
    """Repeat a timing until it is known on which side of its bound it usually is."""
    recording, attempts = Recording.for_all([claim.check]), itertools.count()
    found: dict[bool, Finding] = {}  # the last on each side

    def run_once() -> float:
        finding = claim.check.judge(observe(recording, next(attempts)).transcript)
        found[finding.state == SHOWS] = finding
        excess = finding.excess
        if excess is None:
            raise _NoTiming
        if finding.state == SHOWS:
            raise Reproduced(Symptom("bound", BUG_SHOWS, finding.detail, excess=excess))
        return float(excess)

    with contextlib.suppress(_NoTiming):
        side, figures = fails_usually(run_once, _TIMING)
        return found[side == "above"] if side else Finding(OPEN, figures)
    return found[False]


class _NoTiming(Exception):
    """A run has ended without timings to compare."""


def _can_count(claim: Claim, finding: Finding, seen: Observation, reading: Reading) -> bool:
    """Say whether a finding is more than a sign of what is missing here."""
    if finding.state != SHOWS or not seen.obstacle:
        return True
    if not isinstance(claim.check, Raises):
        is_stopped = bool(seen.errors or seen.death)  # and did not just skip its work
        return claim.kind not in _FAILURES and claim.kind != "assertion" and is_stopped
    stopping = [error for error in seen.errors if not error["is_caught"]][:1]
    if type(claim.check) is Fails or not stopping:
        return False
    if not has_pattern(stopping[0], claim.check.pattern):
        return claim.check.role == QUOTED
    if seen.missing == Missing.DEVICE and reading.doubt and reading.doubt.lacks_hardware:
        return False
    names_the_library = re.search(r"'(?:tensorflow|keras)[.']", stopping[0]["message"])
    return claim.check.role == QUOTED and (
        seen.missing in _MAY_BE_THE_BUG or bool(names_the_library)
    )


def _concluded(
    reading: Reading, lab: Lab, seen: Observation, findings: tuple[Finding, ...]
) -> Judgement:
    word, number = weigh(
        [(claim.check, found) for claim, found in zip(reading.claims, findings, strict=True)]
    )
    claim, detail = None, _NOTHING_TO_CHECK
    if number is not None:
        claim, detail = reading.claims[number], findings[number].detail
        if word == "inconclusive" and findings[number].state in (GONE, RIGHT):
            detail = f"{detail}, but {_UNWITNESSED}"
    judgement = Judgement(reading, lab, seen, findings, Verdict(word), detail, claim)
    if seen.obstacle and not judgement.shows:
        is_of_time = seen.missing in (Missing.TIME, Missing.EVIDENCE)
        return judgement.undecided(
            seen.obstacle, Verdict.INCONCLUSIVE if is_of_time else Verdict.UNTESTABLE
        )
    return next(_doubted(judgement), judgement)


def _doubted(judgement: Judgement) -> Iterator[Judgement]:
    """Take back a verdict that the reading's doubt makes worthless."""
    doubt, claim = judgement.reading.doubt, judgement.claim
    if doubt is None or (doubt.needs_a_gpu and judgement.lab.options.device == "gpu"):
        return
    if not doubt.lacks_hardware:
        if not judgement.shows:
            yield judgement.undecided(doubt.text)
        return
    # A GPU's values, or a guess, say nothing when they come from a CPU.
    is_of_values = doubt.kind == DoubtKind.ABOUT_A_GPU and claim and claim.kind not in _FAILURES
    is_a_guess = claim and type(claim.check) is Fails
    if not judgement.shows or is_of_values or is_a_guess:
        yield judgement.undecided(doubt.text, Verdict.UNTESTABLE)
