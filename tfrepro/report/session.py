"""A report from start to end, for a script, a case or a project alike."""

import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from tfrepro import destinations, progress
from tfrepro.bisect import Bisection
from tfrepro.bisect.session import Bisector
from tfrepro.errors import Inconclusive, UsageError
from tfrepro.minimize.session import open_labs
from tfrepro.model import Options
from tfrepro.model.runspec import name_of
from tfrepro.question import Settings, new_question
from tfrepro.releases import packed, select
from tfrepro.report import evidence as steps
from tfrepro.report import files, issue, origin, projects, scripts
from tfrepro.report.evidence import NightlyAnswer, ReportEvidence
from tfrepro.report.facts import gather_facts
from tfrepro.report.reproducer import SCRIPT, Attachments
from tfrepro.targets import Name, Target, resolve_one

_NOTEBOOK = "repro.ipynb"
_NAMES = ("issue.md", SCRIPT, "requirements.txt")


@dataclass(frozen=True, kw_only=True)
class Report:
    """What `report` wrote, and what is left for the user to do."""

    files: list[Path]
    symptom: str
    nightly: str  # starts with "Yes", "No" or "Not tested"
    notes: list[str]
    title: str = ""
    tracker: str = ""  # the address at which to post it
    release: str = ""
    address: str = ""  # opens a new issue there, filled in as far as an address can
    left_to_do: list[str] = field(default_factory=list)  # in the form that it opens


def report(
    target: Name,
    tf: str | None = None,
    output: Path = Path("report"),
    *,
    good: str | None = None,
    on: str = "symptom",
    expect: str | None = None,
    factor: float = 1.5,
    patience: float = Settings.patience,
    bisect: bool = False,
    minimize: bool = False,
    minutes: float = 10,
    thorough: bool = False,
    notebook: bool = False,
    nightly: bool = True,
    python: str | Path | None = None,
    options: Options | None = None,
    corpus: Path | None = None,
) -> Report:
    """Write issue.md, repro.py and requirements.txt into a folder, as `tfrepro report` does."""
    options, settings = options or Options(), Settings(on, expect, None, factor, patience=patience)
    named = _resolve(target, corpus, options, on, needs_a_script=minimize or notebook)
    new_question(settings)  # refuses bad settings before anything is built
    if bisect and python:
        raise UsageError("--bisect searches among releases: give --tf in place of --python.")
    _check_destination(output, named, notebook=notebook)
    if not python:
        options = _with_packages(options, origin.packages_of(named))
    search = _Search(named, settings, options, tf, python, good, bisect, thorough)

    with contextlib.ExitStack() as labs, tempfile.TemporaryDirectory(prefix="tfrepro-") as scratch:
        evidence = search.find_the_bug(labs)
        if bisect:
            steps.bisect(evidence)
        if not named.case:
            steps.require_blame(evidence)
        if minimize:
            steps.shrink(evidence, minutes)
        attachments = steps.attach(evidence, Path(scratch))
        answer = NightlyAnswer()
        if nightly and not packed.current():  # a pack can fetch none
            answer = steps.try_the_nightly(evidence, attachments)
        facts = gather_facts(named, evidence, attachments, answer, corpus)
        written = _write(output, facts, attachments, notebook=notebook)

    address, left_to_do = issue.prefilled(facts)
    return Report(
        files=written,
        symptom=facts.actual,
        nightly=facts.nightly,
        notes=_notes_for_the_user(evidence, attachments),
        title=facts.title,
        tracker=facts.tracker,
        release=facts.setup.release,
        address=address,
        left_to_do=left_to_do,
    )


def _resolve(
    name: Name, corpus: Path | None, options: Options, on: str, *, needs_a_script: bool
) -> Target:
    target = resolve_one(name, corpus, in_project=bool(options.requirements) or None)
    target.require_its_device(options, on)
    if needs_a_script and not target.script:  # a project's file may do by itself
        target = resolve_one(name, corpus, in_project=False)
        target.require_script()
    target.require_python()
    return target


def _check_destination(output: Path, target: Target, *, notebook: bool) -> None:
    names = list(_NAMES)
    if notebook:
        names.append(_NOTEBOOK)
    if not target.script:
        names.append(projects.FOLDER)
    destinations.check_folder(output, new=names)


def _with_packages(options: Options, requirements: list[str]) -> Options:
    """Add a case's packages. --with comes first, and in a sandbox a case has no say."""
    if options.sandbox:
        return options
    given = set(map(name_of, options.extras))
    added = [requirement for requirement in requirements if name_of(requirement) not in given]
    return replace(options, extras=(*options.extras, *added))


def _write(
    output: Path, facts: issue.IssueFacts, attachments: Attachments, *, notebook: bool
) -> list[Path]:
    pins = facts.setup.pins
    contents = [issue.render(facts), facts.script, files.requirements(pins, facts.setup.python)]
    texts = dict(zip(_NAMES, contents, strict=True))
    if notebook:
        texts[_NOTEBOOK] = files.notebook(facts.script, pins, facts.packages)
    encoded = {name: text.encode(errors="replace") for name, text in texts.items()}
    return files.write(output, encoded, attachments.copies)


def _notes_for_the_user(evidence: ReportEvidence, attachments: Attachments) -> list[str]:
    """Leave out what was said of a package that the script has done without since."""
    dropped = attachments.dropped
    kept = [note for note in evidence.notes if not any(package in note for package in dropped)]
    return [*kept, *attachments.notes]


@dataclass
class _Search:
    """Looks for the bug on the release that was given, or else on the most useful one."""

    target: Target
    settings: Settings
    options: Options
    tf: str | None
    python: str | Path | None
    good: str | None
    may_bisect: bool
    thorough: bool
    bisection: Bisection | None = None  # if it took one to find the bug

    def find_the_bug(self, labs: contextlib.ExitStack) -> ReportEvidence:
        failures = []
        for release in self._releases():
            with contextlib.ExitStack() as attempt:
                bad, good = attempt.enter_context(
                    open_labs(self.settings, release, self.python, self.good, self.options)
                )
                try:
                    evidence = steps.see_the_bug(
                        self.target, self.settings, bad, good, thorough=self.thorough
                    )
                except Inconclusive as failure:
                    failures.append(str(failure))
                    continue
                labs.push(attempt.pop_all())
            if failures:
                _say_that_the_latest_is_clear(evidence)
            if self.target.script:  # a project's report is of one test, and the search was of all
                evidence.bisection = self.bisection
            return evidence
        if self.tf is None and not (self.python or self.good or self.may_bisect):
            raise Inconclusive(f"{failures[0]} With --bisect, older releases are searched.")
        raise Inconclusive(failures[0])

    def _releases(self) -> Iterator[str | None]:
        yield self.tf
        if self.tf is not None or self.python:
            return
        tried = set(map(str, [*select("latest"), *(select(self.good) if self.good else [])]))
        for release in origin.releases_named_by(self.target):
            if release not in tried:
                progress.say(f"The bug has not shown yet. Trying {release}, which the target names")
                yield release
        if self.may_bisect and not self.good:
            progress.say("The bug has not shown yet. Searching older releases")
            target, settings = scripts.as_asked(self.target, self.settings)
            search = Bisector(target, new_question(settings), self.options)
            self.bisection = search.run(SCRIPT, None, None, [])
            failing = [seen for seen in self.bisection.tried if seen.verdict == "reproduced"]
            if failing:
                yield failing[-1].release


def _say_that_the_latest_is_clear(evidence: ReportEvidence) -> None:
    latest = select("latest")[0]
    which = packed.qualify("the latest release")
    evidence.remarks.append(f"It could not be shown on {latest}, {which}.")
    evidence.notes.append(
        f"The bug does not show on {latest}, so the report is of {evidence.bad.subject}. "
        "If it is fixed, there may be nothing to post."
    )
