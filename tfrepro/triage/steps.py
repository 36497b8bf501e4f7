"""The steps of a triage: the reported release, the newest, those between, and a smaller script."""

import ast
import itertools
import time
from dataclasses import replace

from packaging.version import Version

from tfrepro import progress
from tfrepro.bugs import Bug, Settings, new_bug
from tfrepro.claims.claim import Doubt, DoubtKind
from tfrepro.claims.outline import Outline, position_of
from tfrepro.claims.sides import compared
from tfrepro.errors import Inconclusive
from tfrepro.experiments import History, boundaries, establish, shrink, traceable
from tfrepro.experiments.bisection import start_the_neighbours
from tfrepro.experiments.evidence import confirm_together
from tfrepro.experiments.survey import Survey
from tfrepro.intake.report import BugReport, Reading
from tfrepro.model import Missing, Verdict
from tfrepro.releases import Release, select
from tfrepro.source.parsing import syntax_tree
from tfrepro.triage import releases
from tfrepro.triage.claimed_bug import ClaimedBug
from tfrepro.triage.evidence import TriageEvidence
from tfrepro.triage.judging import ReadingRun, ReportRunner
from tfrepro.triage.labs import ReportLabs, ReportReleases
from tfrepro.trials.lab import Lab

_SECONDS, _LEAST_TO_SHRINK, _MOST_TO_SHRINK = 120, 10, 45
_TOO_SLOW_TO_SEARCH = 10  # seconds a run
_UNWITNESSED = "it passes a check that was guessed, and that no release was seen to fail"
_INPUTS = (Missing.NOTHING, Missing.FILE, Missing.NETWORK, Missing.SCRIPT, Missing.DEVICE)
_BY_TIME = Settings(on="time", patience=30)


class TriageSteps:
    """The steps that run a report. `decide` comes first, and the others add to its evidence."""

    def __init__(self, report: BugReport, runner: ReportRunner, labs: ReportLabs) -> None:
        self._report, self._runner, self._labs = report, runner, labs
        self._started = time.monotonic()
        self._timed_against: Release | None = None  # for a script that is slow as a whole

    def decide(self, choice: releases.ReleaseChoice, *, goes_on: bool) -> TriageEvidence:
        """Take the verdict from the first release that shows the bug, or else the likeliest.

        If the triage `goes_on`, the newest release is got ready meanwhile.
        """
        later = [self._labs.likely_plain(*select("latest"))] if goes_on else []
        runs = self._run_until_shown(choice, later)
        self._labs.start_soon(later)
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

    def _run_until_shown(
        self, choice: releases.ReleaseChoice, later: list[Lab]
    ) -> list[ReadingRun]:
        runs: list[ReadingRun] = []
        for position, release in enumerate(choice.releases):
            progress.say(f"Trying {release}")
            lab = self._labs.as_reported(release)
            self._labs.start_soon([lab, *later], choice.releases[position + 1 :])
            run = self._against_a_good_release(self._runner.run_report(lab))
            runs.append(_announced(run))
            if run.shows_the_bug or (choice.is_a_search and _is_futile(runs)):
                break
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
        survey = Survey(self._runner.target(run.reading.code), _BY_TIME)
        if survey.outcome_in(self._labs.plain(good)).verdict != Verdict.CLEAN:
            return run
        self._timed_against = good
        claim = replace(
            run.claim,
            text=f"it takes over {_BY_TIME.factor:g} times as long as on {good}",
            check=None,
            doubt=Doubt(DoubtKind.WEAK_CHECK, "it times nothing by itself"),
        )
        return replace(run.with_claim(claim), outcome=survey.outcome_in(run.lab))

    def prepare_to_bisect(self, evidence: TriageEvidence) -> None:
        """Begin the first imports of a bisection, which then go on beside the next step."""
        if evidence.shown and not evidence.shown.claim.is_measured:
            start, target = evidence.shown.lab.version, self._runner.target(evidence.reading.code)
            start_the_neighbours(target, self._axis_around(start), start)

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
        """Find the releases at which the bug came and went. It looks only in forks."""
        if start := self._start_of_a_bisection(evidence):
            progress.say("Bisecting")
            evidence.bisection = self._search(evidence.reading, start.lab.version, confirming=False)

    def _search(self, reading: Reading, start: Version, *, confirming: bool) -> History:
        bug: Bug = ClaimedBug(claim=reading.claim)
        good = None
        if self._timed_against:
            bug, good = new_bug(_BY_TIME), self._timed_against.version
        axis, target = self._axis_around(start), self._runner.target(reading.code)
        return boundaries(bug, target, axis, good=good, bad=start, confirming=confirming)

    def _axis_around(self, start: Version) -> ReportReleases:
        oldest = "2" if self._report.is_eager and start.major >= 2 else "0"
        return ReportReleases(self._labs, oldest=oldest)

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
        if shown is None or shown.claim.is_measured:  # a measurement would only get weaker
            return
        script, good = self._runner.target(shown.reading.code), _last_clean_side(evidence)
        must_keep = None
        if not good and shown.outcome.symptom and shown.outcome.symptom.is_own_check:
            must_keep = _lines_that_matter(shown.reading)
        # Two ways that should agree say more than one way and a constant.
        with_values = shown.claim.kind != "agreement"
        left = _SECONDS - (time.monotonic() - self._started)
        seconds = max(_LEAST_TO_SHRINK, min(_MOST_TO_SHRINK, left))
        progress.say("Shrinking")
        try:
            bug = establish(ClaimedBug(claim=shown.claim), traceable(script), shown.lab, good)
            shrunk = shrink(
                bug, script, minutes=seconds / 60, must_keep=must_keep, with_values=with_values
            )
        except Inconclusive as reason:
            evidence.notes.append(f"It was not shrunk. {reason}")
            return
        minimal = replace(shown.reading, code=shrunk.script.source.text)
        sides = (shrunk.bug.bad, shrunk.bug.good)
        evidence.shrunk = [ReadingRun.of(minimal, side) for side in sides if side]

    def confirm_the_boundaries(self, evidence: TriageEvidence) -> None:
        """See each side of a boundary in a new process, unless the shrunk script was seen there."""
        history = evidence.bisection
        if history is None or history.bug.is_timed:  # a cost's sides were measured anew
            return
        target = self._runner.target(evidence.reading.code)
        confirmed = {run.lab for run in evidence.shrunk}
        for boundary in history.boundaries:
            due = [side for side in history.sides_of(boundary) if side.lab not in confirmed]
            if not due:
                continue
            names = " and ".join(side.lab.title for side in due)
            progress.say(f"Confirming {names} in a new process")
            again = confirm_together(history.bug, target, due)
            if [side.state for side in again] != [side.state for side in due]:
                self._bisect_again(evidence, history)
                return
            confirmed.update(side.lab for side in due)

    def _bisect_again(self, evidence: TriageEvidence, doubted: History) -> None:
        """Search once more, and let each confirmation move the boundary or take it back."""
        evidence.bisection = None  # also after Ctrl-C
        start = doubted.bug.shown.lab.version
        evidence.bisection = self._search(evidence.reading, start, confirming=True)
        if not evidence.bisection.boundaries:
            evidence.notes += evidence.bisection.notes[:1]


def _announced(run: ReadingRun) -> ReadingRun:
    progress.say(f"{run.release}: {run.verdict}")
    return run


def _is_futile(runs: list[ReadingRun]) -> bool:
    """Say whether older releases will not answer either."""
    last, claim = runs[-1], runs[-1].claim
    missing = last.outcome.symptom.missing if last.outcome.symptom else Missing.NOTHING
    # Any script fails in some way on a release that is old enough.
    is_too_vague = claim.kind in ("none", "exception") and claim.symptom is None
    if is_too_vague or claim.lacks_hardware or last.outcome.seconds > _TOO_SLOW_TO_SEARCH:
        return True
    if missing in (Missing.API, Missing.PACKAGE):
        return any(run.verdict.is_decided for run in runs)
    return last.verdict == Verdict.UNTESTABLE and missing in _INPUTS


def _last_clean_side(evidence: TriageEvidence) -> Lab | None:
    """Find the newest release beside a boundary that does not show the bug."""
    if evidence.bisection is None:
        return None
    for boundary in reversed(evidence.boundaries):
        for side in reversed(evidence.bisection.sides_of(boundary)):
            if side.is_absent:
                return side.lab
    return None


def _lines_that_matter(reading: Reading) -> frozenset[int]:
    """List the lines that the check sees. With no good release, any value could pass for wrong."""
    outline = Outline(reading.code, syntax_tree(reading.code))
    sides = itertools.chain.from_iterable(compared(outline))
    watched: list[ast.AST] = [*outline.results, *outline.own_checks, *sides]
    if reading.claim.kind in ("should-raise", "expression") or not watched:
        watched = [*outline.steps]
    return frozenset(position_of(node)[0] for node in watched)
