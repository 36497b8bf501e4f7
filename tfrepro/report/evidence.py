"""The steps that gather evidence: see the bug, bisect, shrink, attach, and try the nightly."""

import re
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from tfrepro import progress
from tfrepro.bisect import Bisection
from tfrepro.bisect.session import Bisector
from tfrepro.errors import Inconclusive, ToolError, Untestable, UsageError
from tfrepro.minimize.bug import Bug
from tfrepro.minimize.session import Shrinking
from tfrepro.model import Outcome
from tfrepro.question import Question, Settings, new_question
from tfrepro.releases import select
from tfrepro.report import blame, last_run, projects, scripts
from tfrepro.report.reproducer import SCRIPT, Attachments, Reproducer
from tfrepro.source.script import Source
from tfrepro.targets import Project, Target
from tfrepro.trials.lab import Lab


@dataclass(kw_only=True)
class ReportEvidence:
    """What has been seen of one bug on one release. Each step adds to it."""

    reproducer: Reproducer
    question: Question
    bad: Lab
    good: Lab | None
    bisection: Bisection | None = None
    notes: list[str] = field(default_factory=list)  # for the user
    remarks: list[str] = field(default_factory=list)  # for the issue

    @property
    def shown(self) -> Outcome:
        """The run in a new process that showed the bug."""
        assert self.question.shown, "the bug was confirmed"
        return self.question.shown

    @property
    def nearest_good(self) -> str | None:
        """A release without the bug, beside one that has it."""
        for boundary in self.bisection.boundaries if self.bisection else []:
            for side in boundary.sides:
                if side.verdict == "clean":
                    return side.release
        return None


@dataclass(frozen=True)
class NightlyAnswer:
    """Whether the bug shows on the nightly."""

    text: str = "Not tested."
    shows: bool = False


def see_the_bug(
    target: Target, settings: Settings, bad: Lab, good: Lab | None, *, thorough: bool
) -> ReportEvidence:
    """Make what will be posted, and see it show the bug. Raises `Inconclusive` otherwise."""
    offers: Iterable[Reproducer]
    if isinstance(target, Project):
        offers = projects.reproducers(target, settings, bad, good)
    else:
        offers = scripts.reproducers(target, settings, bad, thorough=thorough)
    failure = "The bug shows, but not in a new process: try --fresh."
    for reproducer in offers:
        question, script = new_question(reproducer.settings), reproducer.target.script
        try:
            if script:
                Bug(question, script, bad, good)
            else:
                question.establish(reproducer.target, bad, good)
        except Inconclusive as reason:
            failure = " ".join([str(reason), *reproducer.notes])
            continue
        progress.say("Running it again in a new process")
        if question.confirm(reproducer.target, bad, good):
            notes = list(reproducer.notes)
            return ReportEvidence(
                reproducer=reproducer, question=question, bad=bad, good=good, notes=notes
            )
    raise Inconclusive(failure if target.script else failure.replace("the script", "the command"))


def bisect(evidence: ReportEvidence) -> None:
    """Find where the bug came or went, unless that is known from the search for it."""
    reproducer, bad, good = evidence.reproducer, evidence.bad, evidence.good
    target, settings = reproducer.target, reproducer.settings
    if reproducer.failed_test:  # the test has the statistics
        target, settings = reproducer.failed_test.target, Settings()
    if not evidence.bisection:
        search = Bisector(target, new_question(settings), bad.options)
        evidence.bisection = search.run(SCRIPT, good.title if good else None, bad.title, [])
    if not evidence.bisection.boundaries:
        evidence.notes += evidence.bisection.notes[:1]


def require_blame(evidence: ReportEvidence) -> None:
    """Raise `Inconclusive` if only this release was tried, and nothing points at TensorFlow."""
    symptom, target = evidence.shown.symptom, evidence.reproducer.target
    is_vouched_for = evidence.good or evidence.reproducer.settings.expect is not None
    if is_vouched_for or evidence.nearest_good or not symptom:
        return
    path = target.folder / symptom.file
    source = target.source if target.script else None
    if path.is_file() and not (source and path == source.path):
        source = Source(path)
    blame.require_evidence(symptom, source)


def shrink(evidence: ReportEvidence, minutes: float) -> None:
    """Replace the script by the shortest one that is found to show the same bug."""
    reproducer, bad = evidence.reproducer, evidence.bad
    if reproducer.is_measured:
        evidence.notes.append(
            "The script was not shrunk, since that would wear its measuring down."
        )
        return
    script = reproducer.target.require_script()
    nearest = None if evidence.good else evidence.nearest_good
    with Lab(select(nearest)[0], bad.options) if nearest else nullcontext(evidence.good) as good:
        bug = Bug(new_question(reproducer.settings), script, bad, good)
        draft = Shrinking(bug, minutes).run()
        short = replace(
            script, source=script.source.revised(draft.content), origins=draft.origins_at
        )
        evidence.reproducer = replace(reproducer, target=short)
        evidence.question, evidence.good = bug.question, good
        _check_the_boundaries(evidence, known={nearest, bad.title})
    evidence.notes += bug.advice


def _check_the_boundaries(evidence: ReportEvidence, known: set[str | None]) -> None:
    """Say so if the short script differs from the long one, which was bisected, at a boundary."""
    boundaries = evidence.bisection.boundaries if evidence.bisection else []
    verdicts = {side.release: side.verdict for boundary in boundaries for side in boundary.sides}
    for release, verdict in verdicts.items():
        if release in known or verdict not in ("clean", "reproduced"):
            continue
        with Lab(select(release)[0], evidence.bad.options) as lab:
            try:
                agrees = _shows_on(evidence, lab) == (verdict == "reproduced")
            except Untestable:
                agrees = False
        if not agrees:
            evidence.remarks.append(
                f"The releases were tried with a longer script. On {release}, "
                "the one below behaves otherwise."
            )


def _shows_on(evidence: ReportEvidence, lab: Lab) -> bool:
    return evidence.question.shows_on(evidence.reproducer.target, lab, evidence.bad, evidence.good)


def attach(evidence: ReportEvidence, scratch: Path) -> Attachments:
    """Gather the files, the log and the pins that go with the issue."""
    target, question, bad = evidence.reproducer.target, evidence.question, evidence.bad
    if isinstance(target, Project):
        return projects.attachments(
            target,
            evidence.reproducer,
            evidence.shown,
            bad,
            scratch,
            lambda copy: question.holds(copy, bad, evidence.good),
        )
    progress.say("Running the script once more, for its log")
    script = target.require_script()
    return last_run.attachments(script, bad, evidence.shown, is_flaky=bool(question.notes))


def try_the_nightly(evidence: ReportEvidence, attachments: Attachments) -> NightlyAnswer:
    """Run what is posted on the nightly, with only the packages that it needs."""
    options = evidence.bad.options
    extras = tuple(extra for extra in options.extras if extra not in attachments.dropped)
    try:
        (release,) = select("nightly")
        progress.say(f"Trying the nightly, {release}")
        with Lab(release, replace(options, cuda=None, cuda_home=None, extras=extras)) as lab:
            shows = _shows_on(evidence, lab)
    except (Untestable, UsageError) as reason:
        progress.say(str(reason))
        if re.search(r"tfrepro|--\w", str(reason)) or not evidence.reproducer.target.script:
            return NightlyAnswer("Not tested: the script cannot run there.")
        return NightlyAnswer(f"Not tested: {reason}")
    except ToolError as reason:
        progress.say(str(reason))  # it may name the user's index, which a report must not
        return NightlyAnswer("Not tested: the nightly could not be installed or run.")
    if shows:
        return NightlyAnswer(f"Yes, on {release}.", shows=True)
    return NightlyAnswer(f"No: it does not show on {release}.")
