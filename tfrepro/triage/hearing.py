"""Decides whether a report's claim holds on one release, and which reading of the report is it."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tfrepro import progress
from tfrepro.claims.claim import Claim
from tfrepro.claims.failures import Failure
from tfrepro.errors import ToolError
from tfrepro.intake import syntax
from tfrepro.intake.report import GUESSED, BugReport, Reading
from tfrepro.model import Outcome, Verdict
from tfrepro.model.symptom import stable_words
from tfrepro.source.rewriting import as_utf8
from tfrepro.source.script import Source
from tfrepro.triage import switches
from tfrepro.triage.checked import Checked
from tfrepro.trials.lab import Lab

# A bug may need luck, with random inputs or in memory that it has spoilt.
_MOST_RUNS, _SECONDS_FOR_LUCK = 20, 4.0
_FEWEST_WORDS = 4


@dataclass(frozen=True)
class Finding:
    reading: Reading
    outcome: Outcome
    release: str

    @property
    def verdict(self) -> Verdict:
        return self.outcome.verdict

    def undecided(self, reason: str, verdict: Verdict = Verdict.INCONCLUSIVE) -> "Finding":
        return replace(self, outcome=replace(self.outcome, verdict=verdict, reason=reason))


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
            return Finding(reading, outcome, str(lab.subject))
        target, claim = self.target(reading), reading.claim
        outcome = target.run(lab)
        needs_luck = not target.repeats_itself and (
            claim.kind == "crash" or "random" in reading.code
        )
        deadline = time.monotonic() + _SECONDS_FOR_LUCK
        for _ in range(_MOST_RUNS - 1 if needs_luck and claim.kind != "none" else 0):
            if outcome.verdict != Verdict.CLEAN or time.monotonic() + outcome.seconds > deadline:
                break
            outcome = target.run(lab)
        if outcome.verdict == Verdict.ERROR:
            raise ToolError(f"On {lab.subject}: {outcome.reason}")
        found = Finding(reading, outcome, str(lab.subject))
        if claim.lacks_hardware and outcome.verdict in (Verdict.CLEAN, Verdict.INCONCLUSIVE):
            is_at_hand = "a GPU" in claim.doubt and lab.options.device == "gpu"
            return found if is_at_hand else found.undecided(claim.doubt, Verdict.UNTESTABLE)
        is_doubtful = outcome.verdict == Verdict.CLEAN and claim.doubt not in ("", GUESSED)
        return found.undecided(claim.doubt) if is_doubtful else found

    def hear(self, lab: Lab) -> Finding:
        """Try the report's scripts and claims until one shows. Otherwise the likeliest speaks."""
        first = self._hear_script(self._report.codes[0], lab)
        if first.verdict == Verdict.REPRODUCED or self._claim:
            return first
        unclear = []
        for code, is_another in self._rivals():
            progress.say(
                "Trying another script of the report"
                if is_another
                else "Trying another indentation"
            )
            found = self._hear_script(code, lab)
            if found.verdict == Verdict.REPRODUCED and _is_unmistakable(found.reading.claim):
                return found
            unclear += [found] * (
                is_another
                and found.verdict != Verdict.CLEAN
                and not syntax.names_of(code).undefined
            )
        if first.verdict == Verdict.CLEAN and unclear:
            return first.undecided(
                f"one script passes, but of another: {unclear[0].outcome.summary}"
            )
        is_open = first.verdict == Verdict.INCONCLUSIVE and not first.outcome.symptom
        if is_open and first.reading.claim.kind in ("none", "value", "agreement", "exception"):
            for reading in switches.readings_against(
                self._report.showing(self._report.codes[0]), self.target, lab
            ):
                if (found := self.ask(reading, lab)).verdict == Verdict.REPRODUCED:
                    return found
        return first

    def _rivals(self) -> Iterator[tuple[str, bool]]:
        """The other indentations, and then the other scripts, which it marks as such."""
        if any(_is_unmistakable(each.claim) for each in self.readings_of(self._report.codes[0])):
            yield from ((code, False) for code in self._report.codes[1:])
            yield from ((code, True) for code in self._report.other_codes())

    def _hear_script(self, code: str, lab: Lab) -> Finding:
        findings = []
        for reading in self.readings_of(code):
            findings.append(found := self.ask(reading, lab))
            if quoted := self._as_quoted(found):
                found = self.ask(quoted, lab)
            if found.verdict == Verdict.REPRODUCED:
                return found
            if (symptom := found.outcome.symptom) and symptom.kind in ("timeout", "memory"):
                break
        # That a script does not fail says nothing of its values.
        telling = [
            each
            for each in findings
            if each is findings[0] or each.reading.claim.kind != "exception"
        ]
        return next((each for each in telling if each.verdict == Verdict.CLEAN), findings[0])

    def _as_quoted(self, found: Finding) -> Reading | None:
        """Make a claim of a failure whose message the report has, though not as an error's line."""
        symptom, claim = found.outcome.symptom, found.reading.claim
        if found.verdict != Verdict.INCONCLUSIVE or not symptom or self._claim:
            return None
        words = stable_words(symptom.headline)[:8]
        text = " ".join(line.text for line in self._report.found.lines)
        pattern = r"\W+(?:\S+\s+){0,6}?\W*".join(map(re.escape, words))
        if (
            claim.kind == "should-raise"
            or len(words) < _FEWEST_WORDS
            or not re.search(pattern, text)
        ):
            return None
        failure = Failure(symptom.name, symptom.headline[:300])
        quoted = Claim(
            "exception", f"it raises {failure}", failure.message, failure.pattern, doubt=claim.doubt
        )
        return Reading(found.reading.code, quoted)


def _is_unmistakable(claim: Claim) -> bool:
    """Whether a script that is not the one could hardly show it by accident."""
    is_named = claim.kind in ("exception", "crash") and claim.symptom is not None
    return is_named or "logged=" in claim.check
