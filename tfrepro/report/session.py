"""A report from start to end, for a script, a case or a project alike."""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from tfrepro import destinations
from tfrepro.bugs import Settings
from tfrepro.corpus.causes import Cause
from tfrepro.errors import Inconclusive, UsageError
from tfrepro.experiments.axes import Releases
from tfrepro.experiments.bisection import start_the_neighbours
from tfrepro.experiments.ends import labs_to_compare
from tfrepro.model import Options
from tfrepro.model.runspec import name_of
from tfrepro.releases import packed, select
from tfrepro.report import files, issue, origin, projects, steps
from tfrepro.report.candidates import releases_to_try
from tfrepro.report.cause import Explained, look_for_the_cause
from tfrepro.report.facts import gather_facts
from tfrepro.report.nightly import NightlyAnswer, start_the_nightly, try_the_nightly
from tfrepro.report.reproducer import SCRIPT, Attachments
from tfrepro.report.steps import ReportEvidence
from tfrepro.targets import Name, Target, resolve_one
from tfrepro.trials.pool import Labs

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
    cause: Cause | None = None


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
    attach_data: bool = False,
    thorough: bool = False,
    notebook: bool = False,
    nightly: bool = True,
    explain: bool = True,
    python: str | Path | None = None,
    options: Options | None = None,
    corpus: Path | None = None,
) -> Report:
    """Write issue.md, repro.py and requirements.txt into a folder, as `tfrepro report` does."""
    options, settings = options or Options(), Settings(on, expect, None, factor, patience=patience)
    named = _resolve(target, corpus, options, on, needs_a_script=notebook and not minimize)
    settings.check()
    if bisect and python:
        raise UsageError("--bisect searches among releases: give --tf in place of --python.")
    _check_destination(output, named, notebook=notebook)
    if not python:
        options = _with_packages(options, origin.packages_of(named))
    nightly = nightly and not packed.current()  # a pack can fetch none

    with Labs(options) as labs, tempfile.TemporaryDirectory(prefix="tfrepro-") as scratch:

        def look_on(release: str | None) -> ReportEvidence:
            bad, other = labs_to_compare(labs, settings, release, python, good)
            if minimize and named.needs_extracting:
                from tfrepro.report import extracting  # which imports NumPy

                return extracting.see_it_in_one_script(
                    named,
                    settings,
                    bad,
                    other,
                    labs,
                    Path(scratch),
                    minutes,
                    attach_data=attach_data,
                )
            if bisect and not other:
                start_the_neighbours(named, Releases(labs), bad.version)
            return steps.see_the_bug(
                named, settings, bad, other, thorough=thorough, will_shrink=minimize
            )

        if tf is not None or python:
            evidence = look_on(tf)
        else:
            releases = releases_to_try(named, settings, labs, good, may_search=bisect)
            evidence = _first_that_shows(releases, look_on, could_search=not (good or bisect))
        will_shrink = minimize and not evidence.is_minimal
        if nightly:
            start_the_nightly(evidence.bug, evidence.reproducer.target, labs)
        if bisect:
            steps.bisect(evidence, labs, will_shrink=will_shrink)
        steps.require_blame(evidence, named)
        if will_shrink:
            steps.shrink(evidence, labs, minutes)
            steps.confirm_boundaries(evidence, labs)
            steps.require_blame(evidence, named)  # a boundary may not have held
        # A script's data goes with it, as it is. One that was to stand alone keeps it back.
        with_data = attach_data or bool(named.script and not minimize)
        attachments = steps.attach(evidence, labs, Path(scratch), with_data=with_data)
        answer = NightlyAnswer()
        if nightly:
            posted = evidence.reproducer.target
            answer = try_the_nightly(evidence.bug, posted, labs, attachments.dropped)
        explained = look_for_the_cause(evidence, labs) if explain else Explained()
        facts = gather_facts(
            evidence.stands_for or named, evidence, attachments, answer, explained, corpus
        )
        is_one_script = bool(evidence.reproducer.target.script)
        written = _write(output, facts, attachments, notebook=notebook and is_one_script)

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
        cause=explained.cause,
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
    names = [*_NAMES, issue.HLO]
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
    if facts.hlo:
        texts[issue.HLO] = facts.hlo
    encoded = {name: text.encode(errors="replace") for name, text in texts.items()}
    return files.write(output, encoded, attachments.copies)


def _notes_for_the_user(evidence: ReportEvidence, attachments: Attachments) -> list[str]:
    """Gather the notes, but none on a package that the script has done without since."""
    dropped, history = attachments.dropped, evidence.history
    notes = [note for note in evidence.notes if not any(package in note for package in dropped)]
    if history and not history.boundaries:
        notes += history.notes[:1]
    return [*notes, *attachments.notes]


def _first_that_shows(
    releases: Iterable[str | None],
    look_on: Callable[[str | None], ReportEvidence],
    *,
    could_search: bool,
) -> ReportEvidence:
    failures = []
    for release in releases:
        try:
            evidence = look_on(release)
        except Inconclusive as failure:
            failures.append(str(failure))
            continue
        if failures:
            _say_that_the_latest_is_clear(evidence)
        return evidence
    hint = " With --bisect, older releases are searched." if could_search else ""
    raise Inconclusive(failures[0] + hint)


def _say_that_the_latest_is_clear(evidence: ReportEvidence) -> None:
    latest = select("latest")[0]
    which = packed.qualify("the latest release")
    evidence.remarks.append(f"It could not be shown on {latest}, {which}.")
    evidence.notes.append(
        f"The bug does not show on {latest}, so the report is of {evidence.lab.subject}. "
        "If it is fixed, there may be nothing to post."
    )
