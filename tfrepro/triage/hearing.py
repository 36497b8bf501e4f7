"""Decides whether a report's claim holds on one release, and which reading of the report is it."""

import re
import time
from dataclasses import dataclass, replace
from pathlib import Path

from tfrepro import progress
from tfrepro.claims.claim import NO_CLAIM, Claim, DoubtKind
from tfrepro.claims.failures import ReportedFailure, reported_failure
from tfrepro.claims.reading import failure_claim
from tfrepro.errors import ToolError
from tfrepro.intake import syntax
from tfrepro.intake.repairs import on_tensorflow_s_backend, without_other_frameworks
from tfrepro.intake.report import BugReport, Reading
from tfrepro.model import Outcome, Symptom, Verdict
from tfrepro.model.escapes import without_escapes
from tfrepro.model.result import without_paths
from tfrepro.model.symptom import stable_words
from tfrepro.source.rewriting import as_utf8
from tfrepro.source.script import Source
from tfrepro.triage import switches
from tfrepro.triage.checked import Checked
from tfrepro.trials.lab import Lab

_FAILURES = ("exception", "crash", "hang")
_MOST_RUNS, _SECONDS_FOR_LUCK = 20, 4.0
_FEWEST_WORDS, _MOST_WORDS = 4, 8  # of a message, by which a quote of it is known


@dataclass(frozen=True)
class Finding:
    reading: Reading
    outcome: Outcome
    lab: Lab

    @property
    def verdict(self) -> Verdict:
        return self.outcome.verdict

    @property
    def release(self) -> str:
        return str(self.lab.subject)

    def undecided(self, reason: str, verdict: Verdict = Verdict.INCONCLUSIVE) -> "Finding":
        return replace(self, outcome=replace(self.outcome, verdict=verdict, reason=reason))

    def proven(self) -> "Finding":
        """Once it has shown, a claim is rid of its doubts, and a vague one means this failure."""
        claim, symptom = self.reading.claim, self.outcome.symptom
        if claim.kind == "exception" and claim.symptom is None and symptom:
            claim = replace(_claim_of(symptom), words=claim.words)
        if claim.kind != "slow" or claim.check:
            claim = replace(claim, doubt=None, needs_a_witness=False)
        return replace(self, reading=replace(self.reading, claim=claim))


class Hearing:
    def __init__(self, report: BugReport, claim: Claim | None) -> None:
        """A `claim` of the user's takes the place of the report's."""
        self._report, self._claim = report, claim

    def target(self, reading: Reading) -> Checked:
        path = self._report.path
        has_a_folder = path is not None and path.suffix in (".py", ".ipynb")
        place = path.with_name("repro.py") if path and has_a_folder else Path("repro.py")
        source = Source(place, as_utf8(reading.code), alone=not has_a_folder)
        return Checked(source, claim=reading.claim)

    def readings_of(self, code: str) -> list[Reading]:
        return [Reading(code, self._claim)] if self._claim else self._report.readings_of(code)

    def ask(self, reading: Reading, lab: Lab) -> Finding:
        """Run one reading, and hold a clean run against the claim's doubt."""
        if problem := syntax.syntax_error(reading.code):
            outcome = Outcome(Verdict.UNTESTABLE, reason=f"the script does not parse ({problem})")
            return Finding(reading, outcome, lab)
        found, claim = Finding(reading, self._run(reading, lab), lab), reading.claim
        if found.verdict == Verdict.ERROR:
            raise ToolError(f"On {lab.subject}: {found.outcome.reason}")
        if not (doubt := claim.doubt):
            return found
        if doubt.lacks_hardware:
            is_at_hand = doubt.needs_a_gpu and lab.options.device == "gpu"
            is_moot = doubt.kind == DoubtKind.ABOUT_A_GPU and claim.kind not in _FAILURES
            shows_here = found.verdict == Verdict.REPRODUCED and not is_moot
            stands = is_at_hand or shows_here or found.verdict == Verdict.UNTESTABLE
            return found if stands else found.undecided(doubt.text, Verdict.UNTESTABLE)
        is_doubtful = found.verdict == Verdict.CLEAN and doubt.kind == DoubtKind.WEAK_CHECK
        return found.undecided(doubt.text) if is_doubtful else found

    def _run(self, reading: Reading, lab: Lab) -> Outcome:
        """A bug may need luck, with random inputs or in memory that it has spoilt."""
        target, kind = self.target(reading), reading.claim.kind
        outcome, deadline = target.run(lab), time.monotonic() + _SECONDS_FOR_LUCK
        is_drawn = "random" in reading.code and kind not in ("slow", "growth", "none")
        may_have_spoilt = kind == "crash" and not re.search(r"(?m)^Raised ", outcome.stdout)
        for _ in range(_MOST_RUNS - 1 if is_drawn or may_have_spoilt else 0):
            if outcome.verdict != Verdict.CLEAN or time.monotonic() + outcome.seconds > deadline:
                break
            outcome = target.run(lab)
        return outcome

    def hear(self, lab: Lab) -> Finding:
        """Try the report's scripts and claims until one shows. Otherwise the likeliest speaks."""
        first = self._hear_script(self._report.codes[0], lab)
        if first.verdict == Verdict.REPRODUCED or self._claim:
            return first
        lacks_a_module = "No module named" in first.outcome.reason
        if lacks_a_module and (code := on_tensorflow_s_backend(self._report.codes[0])):
            progress.say("Trying it on TensorFlow's backend")
            found = self._hear_script(code, lab)
            claim = found.reading.claim
            claim = replace(claim, text=f"{claim.text}, on TensorFlow's backend too")
            found = replace(found, reading=replace(found.reading, claim=claim))
            return found if found.verdict == Verdict.REPRODUCED else first  # a pass says nothing
        if lacks_a_module and (code := without_other_frameworks(self._report.codes[0])):
            progress.say("Trying it without the lines that run another framework")
            found = self._hear_script(code, lab)
            return found if found.verdict.is_decided else first
        if any(_is_unmistakable(each.claim) for each in self.readings_of(self._report.codes[0])):
            first = self._hear_rivals(first)
        is_open = first.verdict == Verdict.INCONCLUSIVE and not first.outcome.symptom
        if is_open and first.reading.claim.kind in ("none", "value", "agreement", "exception"):
            code = self._report.showing(self._report.codes[0])
            for reading in switches.readings_against(self.target(Reading(code, NO_CLAIM)), lab):
                if (found := self.ask(reading, lab)).verdict == Verdict.REPRODUCED:
                    return found
        return first

    def _hear_rivals(self, first: Finding) -> Finding:
        """Try the other indentations, and then the other scripts."""
        others = list(self._report.other_codes())
        for code in (*self._report.codes[1:], *others):
            progress.say(f"Trying another {'script' if code in others else 'indentation'}")
            found = self._hear_script(code, first.lab)
            if found.verdict == Verdict.REPRODUCED and _is_unmistakable(found.reading.claim):
                return found
            is_whole = code in others and not syntax.names_of(code).undefined
            if is_whole and first.verdict == Verdict.CLEAN != found.verdict:
                first = first.undecided(f"one script passes, and another: {found.outcome.summary}")
        return first

    def _hear_script(self, code: str, lab: Lab) -> Finding:
        findings = []
        for reading in self.readings_of(code):
            findings.append(found := self.ask(reading, lab))
            if quoted := self._as_quoted(found):
                found = self.ask(quoted, lab)
            if found.verdict == Verdict.REPRODUCED:
                return found
            if (symptom := found.outcome.symptom) and symptom.hit_a_limit:
                break
        # That a script does not fail says nothing of its values.
        first, *others = findings
        telling = [first, *(each for each in others if each.reading.claim.kind != "exception")]
        return next((each for each in telling if each.verdict == Verdict.CLEAN), first)

    def _as_quoted(self, found: Finding) -> Reading | None:
        """Make a claim of a failure whose message the report has, though not as an error's line."""
        symptom, claim = found.outcome.symptom, found.reading.claim
        is_open = found.verdict == Verdict.INCONCLUSIVE and not self._claim
        if not (is_open and symptom) or claim.kind == "should-raise":
            return None
        words = stable_words(symptom.headline)[:_MOST_WORDS]
        pattern = r"\W+(?:\S+\s+){0,6}?\W*".join(map(re.escape, words))
        text = " ".join(line.text for line in self._report.found.lines)
        if len(words) < _FEWEST_WORDS or not re.search(pattern, text):
            return None
        return Reading(found.reading.code, replace(_claim_of(symptom), doubt=claim.doubt))


def _claim_of(symptom: Symptom) -> Claim:
    told = reported_failure([without_escapes(f"{symptom.name}: {symptom.message}")])
    if not (told and symptom.matches(told.pattern)):
        told = ReportedFailure(symptom.name, symptom.headline[:300])
    # A py_function's error quotes a traceback, with this machine's paths.
    message = told.message.partition("Traceback (most recent call last)")[0].strip()
    return failure_claim(ReportedFailure(told.name, without_paths(message)))


def _is_unmistakable(claim: Claim) -> bool:
    """Whether a script that is not the one could hardly show it by accident."""
    is_named = claim.kind in ("exception", "crash") and claim.symptom is not None
    return is_named or claim.quotes_output
