"""The steps of a triage: the reported release, the newest, those between, and a smaller script."""

import ast
import itertools
import time
from dataclasses import replace

from tfrepro import progress
from tfrepro.bisect.session import Bisector
from tfrepro.claims.claim import Doubt, DoubtKind
from tfrepro.claims.outline import Outline, position_of
from tfrepro.claims.sides import compared
from tfrepro.errors import Inconclusive
from tfrepro.intake.report import BugReport, Reading
from tfrepro.minimize.bug import Bug
from tfrepro.minimize.session import Shrinking
from tfrepro.model import Missing, Verdict
from tfrepro.question import Settings, new_question
from tfrepro.releases import Release, select
from tfrepro.targets import Script
from tfrepro.triage import releases
from tfrepro.triage.evidence import TriageEvidence
from tfrepro.triage.judging import ReadingRun, ReportRunner
from tfrepro.triage.packages import ReportLabs

_SECONDS, _LEAST_TO_SHRINK, _MOST_TO_SHRINK = 120, 10, 45
_TOO_SLOW_TO_SEARCH = 10  # seconds a run
_UNWITNESSED = "it passes a check that was guessed, and that no release was seen to fail"
_BY_TIME = Settings(on="time", patience=30)


class TriageSteps:
    """The steps that run a report. `decide` comes first, and the others add to its evidence."""

    def __init__(self, report: BugReport, runner: ReportRunner, labs: ReportLabs) -> None:
        self._report, self._runner, self._labs = report, runner, labs
        self._started = time.monotonic()
        self._timed_against: Release | None = None  # for a script that is slow as a whole

    def decide(self, choice: releases.ReleaseChoice) -> TriageEvidence:
        """Take the verdict from the first release that shows the bug, or else the likeliest."""
        runs = self._run_until_shown(choice)
        decided = [run for run in runs if run.verdict.is_decided]
        if runs[-1].shows_the_bug:
            evidence = TriageEvidence(runs[-1], shown=runs[-1].proven())
        elif choice.is_a_search and decided:  # the reporter's may lie between those tried
            clean = ", ".join(run.release for run in decided)
            reason = f"the report names no release, and it does not show on {clean}: give --tf"
            evidence = TriageEvidence(decided[0].undecided(reason))
        else:
            evidence = TriageEvidence(runs[0])
        evidence.notes += self._labs.notes
        if choice.why:
            evidence.notes.append(f"The release {evidence.first.release} is {choice.why}.")
        return evidence

    def _run_until_shown(self, choice: releases.ReleaseChoice) -> list[ReadingRun]:
        runs: list[ReadingRun] = []
        for release in choice.releases:
            progress.say(f"Trying {release}")
            lab = self._labs.as_reported(release)
            run = self._against_a_good_release(self._runner.run_report(lab))
            runs.append(_announced(run))
            if run.shows_the_bug or (choice.is_a_search and _is_futile(runs)):
                break
            lab.close()
        return runs

    def test_a_guessed_check(self, evidence: TriageEvidence) -> None:
        """Let a check that was guessed keep its pass only if it fails on another release."""
        passed = evidence.first
        if passed.verdict != Verdict.CLEAN or not passed.claim.needs_a_witness:
            return
        evidence.first = passed.undecided(_UNWITNESSED)  # so it stays after Ctrl-C
        for release in releases.likely_to_show(self._report, *select(passed.release)):
            lab = self._labs.plain(release)
            if lab is not passed.lab:
                evidence.note_if_shown(_announced(self._runner.run_reading(passed.reading, lab)))
            if evidence.shown:
                evidence.first = passed
                return

    def _against_a_good_release(self, run: ReadingRun) -> ReadingRun:
        """Time a script that is slow as a whole against a release that the report calls good."""
        is_open = run.verdict == Verdict.INCONCLUSIVE and not run.outcome.symptom
        if run.claim.kind != "slow" or not is_open:
            return run
        good_releases = releases.nearest_releases(self._report.releases.good)
        if not good_releases:
            return run
        good = good_releases[0]
        question, script = new_question(_BY_TIME), Script(self._runner.target(run.reading).source)
        if question.survey(script, self._labs.plain(good)).verdict != Verdict.CLEAN:
            return run
        self._timed_against = good
        claim = replace(
            run.claim,
            text=f"it takes over {_BY_TIME.factor:g} times as long as on {good}",
            check=None,
            doubt=Doubt(DoubtKind.WEAK_CHECK, "it times nothing by itself"),
        )
        return replace(run.with_claim(claim), outcome=question.survey(script, run.lab))

    def try_the_newest(self, evidence: TriageEvidence) -> None:
        (newest,) = select("latest")
        lab, reading = self._labs.plain(newest), evidence.reading
        if lab is evidence.first.lab:
            evidence.latest = evidence.first
            return
        progress.say(f"Trying the newest release, {newest}")
        run = self._against_a_good_release(self._runner.run_reading(reading, lab))
        if run.verdict == Verdict.CLEAN and reading.claim.needs_a_witness:
            run = run.undecided(_UNWITNESSED)
        evidence.latest = _announced(run)
        evidence.note_if_shown(run)

    def bisect(self, evidence: TriageEvidence) -> None:
        """Find the releases at which the bug came and went."""
        start = self._start_of_a_bisection(evidence)
        if start is None:
            return
        progress.say("Bisecting")
        target: Script = self._runner.target(evidence.reading)
        settings, good = Settings(), None
        if self._timed_against:
            target, settings, good = Script(target.source), _BY_TIME, str(self._timed_against)
        oldest = "2" if self._report.is_eager and start.release >= "2" else "0"
        question, options = new_question(settings), start.lab.options
        search = Bisector(target, question, options, oldest=oldest, lab_of=self._labs.plain)
        bisection = search.run("repro.py", good, start.release, [])
        evidence.bisected = {seen.release: Verdict(seen.verdict) for seen in bisection.tried}
        evidence.boundaries = bisection.boundaries

    def _start_of_a_bisection(self, evidence: TriageEvidence) -> ReadingRun | None:
        """Find a release that shows the bug with the packages of its own day, as all others get."""
        shown = evidence.shown
        if shown is None:
            return None
        (reported,) = select(shown.release)
        plain = self._labs.plain(reported)
        if plain is shown.lab:
            return shown
        later = [first for first in releases.first_releases() if first.line > reported.line]
        for release in (reported, *later[:1], *select("latest")):
            run = self._runner.run_reading(shown.reading, self._labs.plain(release))
            if run.shows_the_bug:
                return run
            if release is reported:
                pinned = ", ".join(sorted({*shown.lab.options.extras} - {*plain.options.extras}))
                evidence.notes.append(f"On {reported} it shows with {pinned}, and not without.")
        return None

    def shrink(self, evidence: TriageEvidence) -> None:
        """Find a smaller script that shows the bug, and that is clean beyond a boundary."""
        shown = evidence.shown
        if shown is None:
            return
        target = self._runner.target(shown.reading)
        if target.repeats_itself:  # a measurement that is shrunk only gets weaker
            return
        good_release = _last_clean_side(evidence)
        good = self._labs.plain(good_release) if good_release else None
        left = _SECONDS - (time.monotonic() - self._started)
        seconds = max(_LEAST_TO_SHRINK, min(_MOST_TO_SHRINK, left))
        progress.say("Shrinking")
        try:
            bug = Bug(new_question(Settings()), target, shown.lab, good)
            if not good and shown.outcome.symptom and shown.outcome.symptom.is_own_check:
                bug.start = replace(bug.start, culprit=_lines_that_matter(shown.reading))
            draft = Shrinking(bug, seconds / 60).run()
        except Inconclusive as reason:
            evidence.notes.append(f"It was not shrunk. {reason}")
            return
        minimal = replace(shown.reading, code=draft.content.decode())
        labs = [shown.lab, good] if good else [shown.lab]
        evidence.shrunk = [self._runner.run_reading(minimal, lab) for lab in labs]


def _announced(run: ReadingRun) -> ReadingRun:
    progress.say(f"{run.release}: {run.verdict}")
    return run


def _is_futile(runs: list[ReadingRun]) -> bool:
    """Say whether older releases will not answer either."""
    last, claim = runs[-1], runs[-1].claim
    missing = last.outcome.symptom.missing if last.outcome.symptom else ""
    # Any script fails in some way on a release that is old enough.
    is_too_vague = claim.kind in ("none", "exception") and claim.symptom is None
    if is_too_vague or claim.lacks_hardware or last.outcome.seconds > _TOO_SLOW_TO_SEARCH:
        return True
    if missing in (Missing.API, Missing.PACKAGE):
        return any(run.verdict.is_decided for run in runs)
    lacks_an_input = missing in (
        Missing.NOTHING,
        Missing.FILE,
        Missing.NETWORK,
        Missing.SCRIPT,
        Missing.DEVICE,
    )
    return last.verdict == Verdict.UNTESTABLE and lacks_an_input


def _last_clean_side(evidence: TriageEvidence) -> Release | None:
    """Find the newest release beside a boundary that does not show the bug."""
    for boundary in reversed(evidence.boundaries):
        for side in reversed(boundary.sides):
            if side.verdict == Verdict.CLEAN:
                return select(side.release)[0]
    return None


def _lines_that_matter(reading: Reading) -> frozenset[int]:
    """List the lines that the check sees. With no good release, any value could pass for wrong."""
    outline = Outline(reading.code, ast.parse(reading.code))
    sides = itertools.chain.from_iterable(compared(outline))
    watched: list[ast.AST] = [*outline.results, *outline.own_checks, *sides]
    if reading.claim.kind in ("should-raise", "expression") or not watched:
        watched = [*outline.steps]
    return frozenset(position_of(node)[0] for node in watched)
