"""Decides whether a report's claim holds on one release, and which reading of the report is it."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from tfrepro import progress
from tfrepro.algorithms.repetition import Allowance
from tfrepro.bugs import Sighting
from tfrepro.claims.claim import Claim, DoubtKind
from tfrepro.claims.failures import ReportedFailure, reported_failure
from tfrepro.claims.reading import failure_claim
from tfrepro.experiments import settle
from tfrepro.intake import syntax
from tfrepro.intake.repairs import on_tensorflow_s_backend, without_other_frameworks
from tfrepro.intake.report import BugReport, Reading
from tfrepro.model import Outcome, Symptom, Verdict
from tfrepro.model.escapes import without_escapes
from tfrepro.model.result import without_paths
from tfrepro.model.symptom import stable_words
from tfrepro.model.tracebacks import HEADING
from tfrepro.source.rewriting import as_utf8
from tfrepro.source.script import Source
from tfrepro.targets import Script
from tfrepro.triage.claimed_bug import ClaimedBug
from tfrepro.triage.other_values import claim_from_switches
from tfrepro.trials.lab import Lab
from tfrepro.trials.pool import Labs

_FAILURES = ("exception", "crash", "hang")
_FOR_LUCK = Allowance(seconds=4.0, fewest=0, most=19)  # further runs, after a clean one
_FEWEST_WORDS, _MOST_WORDS = 4, 8  # of a message, by which a quote of it is known


@dataclass(frozen=True)
class ReadingRun:
    """What one reading of a report did in one lab."""

    reading: Reading
    outcome: Outcome
    lab: Lab

    @classmethod
    def of(cls, reading: Reading, sighting: Sighting) -> Self:
        assert sighting.outcome, "a look at a claim has one"
        return cls(reading, sighting.outcome, sighting.lab)

    @property
    def claim(self) -> Claim:
        return self.reading.claim

    @property
    def verdict(self) -> Verdict:
        return self.outcome.verdict

    @property
    def shows_the_bug(self) -> bool:
        return self.verdict == Verdict.REPRODUCED

    @property
    def release(self) -> str:
        return str(self.lab.subject)

    def with_claim(self, claim: Claim) -> Self:
        return replace(self, reading=replace(self.reading, claim=claim))

    def undecided(self, reason: str, verdict: Verdict = Verdict.INCONCLUSIVE) -> Self:
        """Take the verdict back."""
        return replace(self, outcome=replace(self.outcome, verdict=verdict, reason=reason))

    def proven(self) -> Self:
        """Rid a claim that has shown of its doubts. A vague one now means this very failure."""
        claim, symptom = self.claim, self.outcome.symptom
        if claim.kind == "exception" and claim.symptom is None and symptom:
            claim = replace(_claim_of(symptom), words=claim.words)
        if claim.kind != "slow" or claim.check:  # a script that times nothing passes anywhere
            claim = replace(claim, doubt=None, needs_a_witness=False)
        return self.with_claim(claim)


class ReportRunner:
    """A report, ready to be run in any lab. A `claim` of the user's replaces the report's own."""

    def __init__(self, report: BugReport, claim: Claim | None, pool: Labs) -> None:
        self._report, self._claim, self._pool = report, claim, pool
        self._main_code = report.codes[0]

    def target(self, code: str) -> Script:
        """Make a target of some code. A report that is itself a program keeps its folder."""
        path, content = self._report.path, as_utf8(code)
        if path and path.suffix in (".py", ".ipynb"):
            return Script(Source(path.with_name("repro.py"), content))
        return Script(Source(Path("repro.py"), content, alone=True))

    def run_reading(self, reading: Reading, lab: Lab) -> ReadingRun:
        """Run one reading, and hold its verdict against the claim's doubt."""
        if problem := syntax.syntax_error(reading.code):
            outcome = Outcome(Verdict.UNTESTABLE, reason=f"the script does not parse ({problem})")
            return ReadingRun(reading, outcome, lab)
        bug, target = ClaimedBug(claim=reading.claim), self.target(reading.code)
        sighting = bug.look(target, lab)
        if sighting.is_absent and sighting.outcome and _may_need_luck(reading):
            more = _FOR_LUCK.trials(sighting.outcome.seconds)
            sighting = settle(bug, target, lab, more) if more else sighting
        return _held_against_its_doubt(ReadingRun.of(reading, sighting))

    def run_report(self, lab: Lab) -> ReadingRun:
        """Try the report's scripts and claims until one shows. Otherwise give the likeliest."""
        likeliest = self._run_script(self._main_code, lab)
        if likeliest.shows_the_bug or self._claim:
            return likeliest
        if _lacks_a_module(likeliest) and (run := self._with_tensorflow_alone(likeliest)):
            return run
        if any(_is_unmistakable(reading.claim) for reading in self._readings_of(self._main_code)):
            likeliest = self._try_other_scripts(likeliest)
        return self._try_switches(likeliest) or likeliest

    def _readings_of(self, code: str) -> list[Reading]:
        return [Reading(code, self._claim)] if self._claim else self._report.readings_of(code)

    def _run_script(self, code: str, lab: Lab) -> ReadingRun:
        """Try each claim on one script, until one shows."""
        runs = []
        for reading in self._readings_of(code):
            run = self.run_reading(reading, lab)
            runs.append(run)
            if quoted := self._as_quoted(run):
                run = self.run_reading(quoted, lab)
            if run.shows_the_bug:
                return run
            if run.outcome.symptom and run.outcome.symptom.hit_a_limit:
                break
        likeliest = runs[0]
        for run in runs:
            # That a script does not fail says nothing of its values.
            is_telling = run is likeliest or run.claim.kind != "exception"
            if is_telling and run.verdict == Verdict.CLEAN:
                return run
        return likeliest

    def _as_quoted(self, run: ReadingRun) -> Reading | None:
        """Make a claim of a failure whose message the report has, though not as an error's line."""
        symptom = run.outcome.symptom
        if self._claim or run.claim.kind == "should-raise":
            return None
        if run.verdict != Verdict.INCONCLUSIVE or symptom is None:
            return None
        words = stable_words(symptom.headline)[:_MOST_WORDS]
        pattern = r"\W+(?:\S+\s+){0,6}?\W*".join(map(re.escape, words))
        text = " ".join(line.text for line in self._report.found.lines)
        if len(words) < _FEWEST_WORDS or not re.search(pattern, text):
            return None
        return Reading(run.reading.code, replace(_claim_of(symptom), doubt=run.claim.doubt))

    def _with_tensorflow_alone(self, original: ReadingRun) -> ReadingRun | None:
        """Run the script without the other framework that it uses. Give None if it uses none."""
        if code := on_tensorflow_s_backend(self._main_code):
            progress.say("Trying it on TensorFlow's backend")
            run = self._run_script(code, original.lab)
            if not run.shows_the_bug:  # a pass says nothing of the other backend
                return original
            text = f"{run.claim.text}, on TensorFlow's backend too"
            return run.with_claim(replace(run.claim, text=text))
        if code := without_other_frameworks(self._main_code):
            progress.say("Trying it without the lines that run another framework")
            run = self._run_script(code, original.lab)
            return run if run.verdict.is_decided else original
        return None

    def _try_other_scripts(self, likeliest: ReadingRun) -> ReadingRun:
        """Try the main script's other indentations, and then the report's other scripts."""
        other_scripts = list(self._report.other_codes())
        for code in (*self._report.codes[1:], *other_scripts):
            progress.say(f"Trying another {'script' if code in other_scripts else 'indentation'}")
            run = self._run_script(code, likeliest.lab)
            if run.shows_the_bug and _is_unmistakable(run.claim):
                return run
            is_whole = code in other_scripts and not syntax.names_of(code).undefined
            if is_whole and likeliest.verdict == Verdict.CLEAN and run.verdict != Verdict.CLEAN:
                reason = f"one script passes, and another: {run.outcome.summary}"
                likeliest = likeliest.undecided(reason)
        return likeliest

    def _try_switches(self, run: ReadingRun) -> ReadingRun | None:
        """Where the words settle nothing, look for other values with a part of TensorFlow off."""
        is_open = run.verdict == Verdict.INCONCLUSIVE and not run.outcome.symptom
        if not is_open or run.claim.kind not in ("none", "value", "agreement", "exception"):
            return None
        code = self._report.showing(self._main_code)
        claim = claim_from_switches(self.target(code), run.lab, self._pool)
        if claim is None:
            return None
        switched = self.run_reading(Reading(code, claim), run.lab)
        return switched if switched.shows_the_bug else None


def _may_need_luck(reading: Reading) -> bool:
    """Say whether the bug may stay away by chance, with random inputs or in spoilt memory."""
    kind = reading.claim.kind
    is_drawn = "random" in reading.code and kind not in ("slow", "growth", "none")
    return is_drawn or kind == "crash"


def _held_against_its_doubt(run: ReadingRun) -> ReadingRun:
    """Take back a verdict that the claim's doubt makes worthless."""
    doubt = run.claim.doubt
    if doubt is None:
        return run
    if not doubt.lacks_hardware:
        if run.verdict == Verdict.CLEAN and doubt.kind == DoubtKind.WEAK_CHECK:
            return run.undecided(doubt.text)
        return run
    has_the_hardware = doubt.needs_a_gpu and run.lab.options.device == "gpu"
    if has_the_hardware or run.verdict == Verdict.UNTESTABLE:
        return run
    is_about_a_gpu_s_values = (
        doubt.kind == DoubtKind.ABOUT_A_GPU and run.claim.kind not in _FAILURES
    )
    if run.shows_the_bug and not is_about_a_gpu_s_values:
        return run
    return run.undecided(doubt.text, Verdict.UNTESTABLE)


def _lacks_a_module(run: ReadingRun) -> bool:
    symptom = run.outcome.symptom
    return symptom is not None and "No module named" in symptom.message  # Python's words


def _claim_of(symptom: Symptom) -> Claim:
    """Claim a failure that was seen, as if the report had shown it."""
    failure = reported_failure([without_escapes(f"{symptom.name}: {symptom.message}")])
    if not (failure and symptom.matches(failure.pattern)):
        failure = ReportedFailure(symptom.name, symptom.headline[:300])
    # A py_function's error quotes a traceback, with this machine's paths.
    message = failure.message.partition(HEADING.rstrip(":"))[0].strip()
    return failure_claim(ReportedFailure(failure.name, without_paths(message)))


def _is_unmistakable(claim: Claim) -> bool:
    """Say whether a script that is not the one could hardly show the claim by accident."""
    is_named = claim.kind in ("exception", "crash") and claim.symptom is not None
    return is_named or claim.quotes_output
