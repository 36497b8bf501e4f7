"""A report from start to end: see the bug, bisect, shrink, try the nightly, write."""

import functools
import shlex
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from tfrepro import progress
from tfrepro.bisect import Bisection
from tfrepro.bisect import bisect as run_bisection
from tfrepro.corpus.targets import Selection, resolve_one, source_of
from tfrepro.errors import ToolError, Untestable, UsageError
from tfrepro.minimize.criteria import Criterion
from tfrepro.minimize.session import Shrinking, check_question, criterion_for, open_labs
from tfrepro.releases import select
from tfrepro.report import evidence, files, issue
from tfrepro.report.privacy import Scrubber
from tfrepro.report.similar import similar_cases
from tfrepro.results import Result
from tfrepro.results.machine import setup_of
from tfrepro.storage import format_size
from tfrepro.trials import Options
from tfrepro.trials.lab import Lab
from tfrepro.trials.source import Source

_SCRIPT, _NOTEBOOK = "repro.py", "repro.ipynb"
_NAMES = ("issue.md", _SCRIPT, "requirements.txt")


@dataclass(frozen=True, kw_only=True)
class Report:
    files: list[Path]
    symptom: str
    nightly: str  # starts with "Yes", "No" or "Not tested"
    notes: list[str]


def report(
    target: str | Path,
    tf: str | None = None,
    output: Path = Path("report"),
    *,
    good: str | None = None,
    on: str = "symptom",
    expect: str | None = None,
    factor: float = 1.5,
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
    resolved = resolve_one(str(target), corpus)
    source = source_of(resolved)
    source.require_python()
    check_question(on, good, expect, factor)
    if bisect and python:
        raise UsageError("--bisect searches among releases: give --tf in place of --python.")
    files.require_room(output, _NAMES + (_NOTEBOOK,) * notebook)
    with open_labs(tf, python, good, options) as (bad_lab, good_lab):
        bug = _Bug(source, bad_lab, good_lab, on, expect, factor)
        bug.show(resolved if isinstance(resolved, Selection) else None, thorough=thorough)
        bisection = bug.bisect() if bisect else None
        if minimize:
            bug.shrink(minutes, bisection)
        answer = bug.try_the_nightly() if nightly else "Not tested."
        facts = bug.facts(answer, bisection, corpus)
    contents = [
        issue.render(facts),
        facts.script,
        files.requirements(facts.setup.pins, facts.setup.python),
    ]
    texts = dict(zip(_NAMES, contents, strict=True))
    if notebook:
        texts[_NOTEBOOK] = files.notebook(facts.script, facts.setup.pins)
    encoded = {name: text.encode(errors="replace") for name, text in texts.items()}
    written = files.write(output, encoded, bug.companions)
    return Report(files=written, symptom=facts.actual, nightly=facts.nightly, notes=bug.notes)


class _Bug:
    def __init__(
        self, source: Source, bad: Lab, good: Lab | None, on: str, expect: str | None, factor: float
    ) -> None:
        self._source, self._bad, self._good = source, bad, good
        self._on, self._expect, self._factor = on, expect, factor
        self._path = source.path.with_name(_SCRIPT)  # as tracebacks will name it
        self._variables: dict[str, str] = dict(bad.describe().get("variables", {}))
        self._scrub = Scrubber(self._variables)
        self._selection: Selection | None = None
        self._result: Result | None = None
        self._is_measured = False
        self.notes: list[str] = []

    def show(self, selection: Selection | None, *, thorough: bool) -> None:
        drafts = [evidence.Draft(self._source.content)]
        if selection and self._on == "symptom":
            self._result, scene = evidence.failing_test(selection, self._bad, thorough=thorough)
            self._selection = Selection(selection.case, self._result.test or "")
            self._expect = evidence.symptom_pattern(self._result, scene)
            self._is_measured = bool(scene.assertion)
            self._variables |= scene.variables
            evidence.with_timeout(self._bad, scene)
            drafts = list(evidence.drafts_of_case(self._source, scene))
        self._program, self._criterion, self.notes = evidence.first_that_shows(
            evidence.for_posting(drafts, self._path, self._variables, self._scrub),
            self._path,
            functools.partial(self._new_criterion, self._good),
        )

    def _new_criterion(self, good: Lab | None) -> Criterion:
        criterion = criterion_for(self._path, self._bad, good, self._on, self._expect, self._factor)
        criterion.name = str(self._source.path)
        return criterion

    @property
    def companions(self) -> list[Path]:
        """What the script needs beside it."""
        modules = Source(self._path, self._program.content).local_modules
        return [*modules, *self._bad.options.data]

    def bisect(self) -> Bisection:
        """A case by its test, which has the statistics, and a script as it will be posted."""
        good, bad = str(self._good.subject) if self._good else None, str(self._bad.subject)
        search = functools.partial(run_bisection, good=good, bad=bad, options=self._bad.options)
        if selection := self._selection:
            found = search(f"{selection.case.folder}::{selection.test}")
        else:
            with tempfile.TemporaryDirectory() as folder:
                content = {_SCRIPT: self._program.content}
                script, *_ = files.write(Path(folder), content, self._source.local_modules)
                found = search(script, on=self._on, expect=self._expect, factor=self._factor)
        _, _, _, *flags = shlex.split(found.command)
        name = f"{selection.case.id}::{selection.test}" if selection else _SCRIPT
        command = shlex.join(["tfrepro", "bisect", name, *flags])
        return replace(found, target=_SCRIPT, affects=None, command=command)

    def shrink(self, minutes: float, bisection: Bisection | None) -> None:
        if self._is_measured:
            self.notes.append(
                "The script was not shrunk, since that would wear its measuring down."
            )
            return
        nearest = _nearest_good(bisection) if bisection and not self._good else None
        if nearest is None:
            self._shrink(minutes)
            return
        with Lab(select(nearest)[0], self._bad.options) as good:
            self._criterion = self._new_criterion(good)
            self._program = self._criterion.establish(self._program)
            self._shrink(minutes)

    def _shrink(self, minutes: float) -> None:
        self._program = Shrinking(self._criterion, self._program, minutes).run()
        self.notes += self._criterion.advice

    def try_the_nightly(self) -> str:
        try:
            (release,) = select("nightly")
            progress.say(f"Trying the nightly, {release}")
            with Lab(release, replace(self._bad.options, cuda=None, cuda_home=None)) as lab:
                shows = self._criterion.shows_on(lab, self._program)
        except (Untestable, UsageError) as reason:
            return f"Not tested: {reason}"
        except ToolError as reason:
            progress.say(str(reason))  # it may name the user's index, which a report must not
            return "Not tested: the nightly could not be installed or run."
        return f"Yes, on {release}." if shows else f"No: it does not show on {release}."

    def facts(self, nightly: str, bisection: Bisection | None, corpus: Path | None) -> issue.Facts:
        scrub, result, criterion = self._scrub, self._result, self._criterion
        case = self._selection.case if self._selection else None
        script = Source(self._path, self._program.content).text
        similar = similar_cases(script, (result and result.symptom) or criterion.actual, corpus)
        self._bad.worker()  # an interpreter of the user's own is described by its worker
        variables = {
            name: scrub(f"{name}={v}").partition("=")[2] for name, v in self._variables.items()
        }
        setup = replace(setup_of(self._bad), pins=files.pins_of(self._bad), variables=variables)
        notes = [
            *criterion.notes,
            *(f"It needs {path.name} beside it." for path in self.companions),
        ]
        return issue.Facts(
            setup=setup,
            is_performance=self._is_measured or self._on in ("time", "memory"),
            title=f"{case.title}." if case else "",
            expected=scrub(evidence.expectation_of(result) if result else criterion.expected),
            actual=scrub(criterion.actual),
            figures=[scrub(each["text"]) for each in result.figures[-1:]] if result else [],
            notes=list(map(scrub, notes)),
            nightly=scrub(nightly),
            card_memory=format_size(self._bad.card.memory) if self._bad.card else None,
            bisection=scrub(bisection.to_markdown()) if bisection else "",
            similar=[each for each in similar if each != case],
            origin=case,
            script=script,
            log=scrub(_log_of(criterion).replace(str(self._path), _SCRIPT)),
        )


def _nearest_good(bisection: Bisection) -> str | None:
    for boundary in bisection.boundaries:
        if boundary.change != "changed":
            return boundary.before if boundary.change == "introduced" else boundary.after
    return None


def _log_of(criterion: Criterion) -> str:
    if (run := criterion.shown) is None:
        return ""
    stack = run.symptom.traceback if run.symptom and run.symptom.kind != "exception" else ""
    return "\n".join(part.strip("\n") for part in (run.stdout, run.stderr, stack) if part.strip())
