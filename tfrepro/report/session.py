"""A report from start to end: see the bug, bisect, shrink, try the nightly, write."""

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
from tfrepro.releases import select
from tfrepro.report import files, issue, origin
from tfrepro.report.investigation import SCRIPT, Investigation, as_asked
from tfrepro.report.project import FOLDER, ProjectInvestigation
from tfrepro.targets import Name, Project, Target, resolve_one

_NOTEBOOK = "repro.ipynb"
_NAMES = ("issue.md", SCRIPT, "requirements.txt")


@dataclass(frozen=True, kw_only=True)
class Report:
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
    resolved = resolve_one(target, corpus, in_project=bool(options.requirements) or None)
    resolved.require_its_device(options, on)
    if isinstance(resolved, Project) and (minimize or notebook):  # a file may do by itself
        resolved = resolve_one(target, corpus, in_project=False)
    if not isinstance(resolved, Project) or minimize or notebook:
        resolved.require_script().source.require_python()
    new_question(settings)  # refuses bad settings before anything is built
    if bisect and python:
        raise UsageError("--bisect searches among releases: give --tf in place of --python.")
    destinations.check_folder(output, new=[*_NAMES, _NOTEBOOK] if notebook else _NAMES)
    if isinstance(resolved, Project):
        destinations.check_folder(output, new=[FOLDER])
        with open_labs(settings, tf, python, good, options) as labs:
            inquiry = ProjectInvestigation(resolved, settings, *labs)
            if bisect:
                inquiry.bisect()
            inquiry.require_blame()
            return _summary(*inquiry.write(output, nightly=nightly), inquiry.notes)
    if not python:
        options = _with_packages(options, origin.packages_of(resolved))
    chooser = _ReleaseChooser(resolved, settings, options, may_search=bisect and not good)
    candidates = chooser.candidates(good) if tf is None and not python else iter([tf])
    failures: list[Inconclusive] = []
    for release in candidates:
        with open_labs(settings, release, python, good, options) as labs:
            try:
                bug = Investigation(resolved, settings, *labs, thorough=thorough)
            except Inconclusive as failure:
                failures.append(failure)
                continue
            if failures:
                bug.passed_over(str(select("latest")[0]))
            if bisect:
                bug.bisect(chooser.bisection)
            bug.require_blame()
            if minimize:
                bug.shrink(minutes)
            facts = bug.conclude(corpus, nightly=nightly)
            break
    else:
        may_search = tf is None and not (python or good or bisect)
        hint = " With --bisect, older releases are searched." * may_search
        raise Inconclusive(f"{failures[0]}{hint}")
    pins = facts.setup.pins
    contents = [issue.render(facts), facts.script, files.requirements(pins, facts.setup.python)]
    texts = dict(zip(_NAMES, contents, strict=True))
    if notebook:
        texts[_NOTEBOOK] = files.notebook(facts.script, pins, facts.packages)
    encoded = {name: text.encode(errors="replace") for name, text in texts.items()}
    return _summary(facts, files.write(output, encoded, bug.companions), bug.notes)


def _summary(facts: issue.Facts, written: list[Path], notes: list[str]) -> Report:
    address, left_to_do = issue.prefilled(facts)
    return Report(
        files=written,
        symptom=facts.actual,
        nightly=facts.nightly,
        notes=notes,
        title=facts.title,
        tracker=facts.tracker,
        release=facts.setup.release,
        address=address,
        left_to_do=left_to_do,
    )


def _with_packages(options: Options, requirements: list[str]) -> Options:
    """As with a notebook's pip lines, --with comes first, and in a sandbox they have no say."""
    given = set(map(name_of, options.extras))
    added = [each for each in requirements if name_of(each) not in given and not options.sandbox]
    return replace(options, extras=(*options.extras, *added))


class _ReleaseChooser:
    """Offers releases to report on when none is given, the most useful to a maintainer first."""

    def __init__(
        self, target: Target, settings: Settings, options: Options, *, may_search: bool
    ) -> None:
        self._target, self._settings, self._options = target, settings, options
        self._may_search = may_search
        self.bisection: Bisection | None = None  # if it took one to find the bug

    def candidates(self, good: str | None) -> Iterator[str | None]:
        yield None
        tried = {str(each) for name in ("latest", good) if name for each in select(name)}
        for release in origin.releases_named_by(self._target):
            if release not in tried:
                progress.say(f"The bug has not shown yet. Trying {release}, which the target names")
                yield release
        if self._may_search:
            progress.say("The bug has not shown yet. Searching older releases")
            target, settings = as_asked(self._target, self._settings)
            search = Bisector(target, new_question(settings), self._options)
            self.bisection = search.run(SCRIPT, None, None, [])
            failing = [each for each in self.bisection.tried if each.verdict == "reproduced"]
            yield from (each.release for each in failing[-1:])
