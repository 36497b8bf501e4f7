"""The steps that gather evidence: see the bug, bisect, shrink, and attach the files.

Searches look in forks, and only what will be posted is seen again in new processes. So if the
script is to be shrunk, that is left to the end.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from tfrepro import experiments, progress
from tfrepro.bugs import Bug, Settings, Sighting, new_bug
from tfrepro.errors import Inconclusive
from tfrepro.experiments import History
from tfrepro.experiments.axes import Releases
from tfrepro.experiments.evidence import confirm_together
from tfrepro.experiments.reduction import refuse_a_version_check
from tfrepro.report import blame, last_run, projects, scripts
from tfrepro.report.reproducer import Attachments, Reproducer
from tfrepro.source.data_files import is_data, on_withheld
from tfrepro.source.script import Source
from tfrepro.targets import Project, Target
from tfrepro.trials.lab import Lab
from tfrepro.trials.pool import Labs


@dataclass(kw_only=True)
class ReportEvidence:
    """What has been seen of one bug on one release. Each step adds to it."""

    original: Reproducer  # before it was shrunk, and so what is bisected
    reproducer: Reproducer
    bug: Bug
    given_good: Lab | None = None  # the user's --good
    history: History | None = None
    is_minimal: bool = False  # whether it was shrunk already, as it was taken out of a project
    stands_for: Target | None = None  # in the issue, in place of the target that the user named
    notes: list[str] = field(default_factory=list)  # for the user
    remarks: list[str] = field(default_factory=list)  # for the issue

    @property
    def lab(self) -> Lab:
        """Where the bug shows."""
        return self.bug.shown.lab

    @property
    def sides(self) -> list[Sighting]:
        """What was seen on either side of each boundary."""
        if self.history is None:
            return []
        by_lab = {}
        for boundary in self.history.boundaries:
            for side in self.history.sides_of(boundary):
                by_lab[side.lab] = side
        return list(by_lab.values())

    @property
    def good_lab(self) -> Lab | None:
        """A lab without the bug: the user's, or else the newest one beside a boundary."""
        if self.given_good:
            return self.given_good
        return next((side.lab for side in reversed(self.sides) if side.is_absent), None)


def see_the_bug(
    target: Target,
    settings: Settings,
    bad: Lab,
    good: Lab | None,
    *,
    thorough: bool,
    will_shrink: bool,
) -> ReportEvidence:
    """Make what will be posted, and see it show the bug. Raises `Inconclusive` otherwise."""
    offers: Iterable[Reproducer]
    if isinstance(target, Project):
        offers = projects.reproducers(target, settings, bad, good)
    else:
        offers = scripts.reproducers(target, settings, bad, thorough=thorough)
    failure = "The bug shows, but not in a new process: try --fresh."
    for reproducer in offers:
        try:
            bug = _establish(reproducer, bad, good)
        except Inconclusive as reason:
            failure = " ".join([str(reason), *reproducer.notes])
            continue
        if reproducer.is_measured or not will_shrink:
            progress.say("Running it again in a new process")
            confirmed = experiments.confirmed(bug, reproducer.target)
            if confirmed is None:
                continue
            bug = confirmed
        notes = list(reproducer.notes)
        return ReportEvidence(
            original=reproducer, reproducer=reproducer, bug=bug, given_good=good, notes=notes
        )
    raise Inconclusive(failure)


def _establish(reproducer: Reproducer, bad: Lab, good: Lab | None) -> Bug:
    target = reproducer.target
    bug = experiments.establish(new_bug(reproducer.settings), target, bad, good)
    if target.script:
        refuse_a_version_check(bug, target.script)
    return bug


def bisect(evidence: ReportEvidence, labs: Labs, *, will_shrink: bool = False) -> None:
    """Find where the bug came or went.

    If the script `will_shrink`, the boundaries of a failure are left to `confirm_boundaries`.
    """
    target, settings = _to_bisect(evidence.original)
    can_wait = will_shrink and settings.on == "symptom" and not evidence.original.is_measured
    evidence.history = experiments.boundaries(
        new_bug(settings),
        target,
        Releases(labs),
        good=evidence.given_good.version if evidence.given_good else None,
        bad=evidence.lab.version,
        confirming=not can_wait,
    )


def _to_bisect(reproducer: Reproducer) -> tuple[Target, Settings]:
    if reproducer.failed_test:  # the test has the statistics
        return reproducer.failed_test.target, Settings()
    return reproducer.target, reproducer.settings


def require_blame(evidence: ReportEvidence, named: Target) -> None:
    """Raise `Inconclusive` if only this release was tried, and nothing points at TensorFlow."""
    symptom, target = evidence.bug.shown.symptom, evidence.reproducer.target
    is_vouched_for = named.case or evidence.good_lab or evidence.bug.settings.expect is not None
    if is_vouched_for or not symptom:
        return
    path = target.folder / symptom.file
    source = target.source if target.script else None
    if path.is_file() and not (source and path == source.path):
        source = Source(path)
    blame.require_evidence(symptom, source)


def shrink(evidence: ReportEvidence, labs: Labs, minutes: float) -> None:
    """Replace the script by the shortest one that is found to show the same bug."""
    if evidence.original.is_measured:
        note = "The script was not shrunk, since that would wear its measuring down."
        evidence.notes.append(note)
        return
    good = evidence.good_lab
    try:
        shrunk = _shrunk(evidence, minutes)
    except Inconclusive:
        if good is evidence.given_good:
            raise
        # Only forks have called that release good, and new processes may know better.
        bisect(evidence, labs)
        if evidence.good_lab is good:
            raise
        shrunk = _shrunk(evidence, minutes)
    evidence.notes += shrunk.advice
    evidence.reproducer, evidence.bug = replace(evidence.original, target=shrunk.script), shrunk.bug


def _shrunk(evidence: ReportEvidence, minutes: float) -> experiments.Shrunk:
    bug = evidence.bug
    if evidence.good_lab is not evidence.given_good:
        bug = _establish(evidence.original, evidence.lab, evidence.good_lab)
    return experiments.shrink(bug, evidence.original.target.require_script(), minutes=minutes)


def confirm_boundaries(evidence: ReportEvidence, labs: Labs) -> None:
    """See both sides of each boundary in new processes, if the script was shrunk since.

    The short script is asked first, since it is the one that is posted. Where it does not agree,
    the long one is, and if that does not either, the search is made again.
    """
    if evidence.reproducer is evidence.original:
        return
    unlike = _sides_unlike(evidence)
    if not _hold_for_the_long_script(unlike, evidence):
        bisect(evidence, labs)
    still_sides = {side.lab for side in evidence.sides}
    for side in unlike:
        if side.lab in still_sides and (side.shows or side.is_absent):
            evidence.remarks.append(
                f"The releases were tried with a longer script. On {side.lab.title}, "
                "the one below behaves otherwise."
            )


def _sides_unlike(evidence: ReportEvidence) -> list[Sighting]:
    """Run the short script in new processes, and list the sides that it does not bear out."""
    bug, script = evidence.bug, evidence.reproducer.target
    known = {end.lab for end in (bug.bad, bug.good) if end}
    sides = [side for side in evidence.sides if side.lab not in known]
    due = [side for side in sides if side.shows or side.is_absent]
    unlike = [side for side in sides if side not in due]
    if due:
        progress.say(f"Confirming {' and '.join(side.lab.title for side in due)} in new processes")
        for side, again in zip(due, confirm_together(bug, script, due), strict=True):
            if again.status is not side.status:
                unlike.append(side)
    return unlike


def _hold_for_the_long_script(sides: list[Sighting], evidence: ReportEvidence) -> bool:
    """Confirm sides with what was bisected, as far as that was left undone."""
    due = [side for side in sides if not side.is_fresh]
    if not (due and evidence.history) or evidence.bug.is_timed:
        return True
    target, _ = _to_bisect(evidence.original)
    again = confirm_together(evidence.history.bug, target, due)
    return [side.state for side in again] == [side.state for side in due]


def attach(evidence: ReportEvidence, labs: Labs, scratch: Path, *, with_data: bool) -> Attachments:
    """Gather the files, the log and the pins that go with the issue."""
    target = evidence.reproducer.target
    if isinstance(target, Project):
        return projects.attachments(
            target, evidence.reproducer, evidence.bug, scratch, with_data=with_data
        )
    found = last_run.attachments(target.require_script(), evidence.bug, labs)
    withheld = [] if with_data else list(filter(is_data, found.copies))
    if not withheld:
        return found
    copies = [path for path in found.copies if path not in withheld]
    note = on_withheld([Path(path.name) for path in withheld])
    return replace(found, copies=copies, notes=[*found.notes, note])
