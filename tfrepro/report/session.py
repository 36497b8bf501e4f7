"""A report from start to end: see the bug, bisect, shrink, try the nightly, write."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from tfrepro import progress
from tfrepro.bisect import Bisection
from tfrepro.bisect.session import Bisector
from tfrepro.errors import ToolError, Untestable, UsageError
from tfrepro.minimize.bug import Bug
from tfrepro.minimize.session import Shrinking, open_labs
from tfrepro.model import Options, Result
from tfrepro.model.units import format_size
from tfrepro.question import Settings, new_question
from tfrepro.releases import select
from tfrepro.report import evidence, files, issue, standalone
from tfrepro.report.issue import similar_cases
from tfrepro.results.privacy import Scrubber
from tfrepro.source.script import Source
from tfrepro.targets import CaseTests, Script, Target, resolve_one
from tfrepro.trials.lab import Lab
from tfrepro.trials.workspace import named_entries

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
    resolved, settings = (
        resolve_one(target, corpus),
        Settings(on, expect, None, factor, patience=patience),
    )
    resolved.script.source.require_python()
    new_question(settings)  # refuses bad settings before anything is built
    if bisect and python:
        raise UsageError("--bisect searches among releases: give --tf in place of --python.")
    files.require_room(output, _NAMES + (_NOTEBOOK,) * notebook)
    with open_labs(settings, tf, python, good, options) as labs:
        bug = _Investigation(resolved, settings, *labs, thorough=thorough)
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


class _Investigation:
    def __init__(
        self, target: Target, settings: Settings, bad: Lab, good: Lab | None, *, thorough: bool
    ) -> None:
        """Make the script that will be posted, and see it show the bug."""
        source = target.script.source
        self._settings, self._bad, self._good, self._test = settings, bad, good, target.script.test
        self._path = source.path.with_name(_SCRIPT)  # as tracebacks will name it
        self._variables = dict(bad.spec().options.variables)
        self._scrub = Scrubber(self._variables)
        self._tests: CaseTests | None = None
        self._result: Result | None = None
        self._is_measured = False
        candidates = [evidence.Candidate(standalone.running_its_tests(source))]
        if isinstance(target, CaseTests) and settings.on == "symptom":
            self._result, call = evidence.failing_test(target, bad, thorough=thorough)
            self._tests = CaseTests(target.case, self._result.test or "")
            self._settings = replace(settings, expect=evidence.symptom_pattern(self._result, call))
            self._is_measured = bool(call.assertion)
            self._variables |= call.variables
            evidence.with_timeout(bad, call)
            candidates = list(evidence.candidates_of_case(source, call))
        self._bug, self.notes = evidence.first_that_shows(
            evidence.for_posting(candidates, self._path, self._variables, self._scrub),
            lambda content: self._establish(content, good),
        )
        self._draft, self._posted = self._bug.start, Source(self._path, self._bug.start.content)

    def _establish(self, content: bytes, good: Lab | None) -> Bug:
        script = Script(Source(self._path, content), self._test)
        return Bug(new_question(self._settings), script, self._bad, good)

    @property
    def companions(self) -> list[Path]:
        """What the script needs beside it: its modules, what it read there, and --data."""
        script, shown = Source(self._path, self._draft.content), self._bug.question.shown
        read = set(shown.inputs if shown else ()) & set(named_entries(script, self._path.parent))
        beside = {*script.local_modules, *(self._path.with_name(name) for name in read)}
        return [*sorted(beside), *self._bad.options.data]

    def bisect(self) -> Bisection:
        """A case by its test, which has the statistics, and a script as it will be posted."""
        tests = self._tests
        name = f"{tests.case.id}::{tests.test}" if tests else _SCRIPT
        question = new_question(Settings() if tests else self._settings)
        search = Bisector(tests or Script(self._posted, self._test), question, self._bad.options)
        good = str(self._good.subject) if self._good else None
        found = search.run(name, good, str(self._bad.subject), [])
        return replace(found, target=_SCRIPT, affects=None)

    def shrink(self, minutes: float, bisection: Bisection | None) -> None:
        if self._is_measured:
            self.notes.append(
                "The script was not shrunk, since that would wear its measuring down."
            )
            return
        nearest = _nearest_good(bisection) if bisection and not self._good else None
        with Lab(select(nearest)[0], self._bad.options) if nearest else nullcontext() as good:
            if good:
                self._bug = self._establish(self._draft.content, good)
            self._draft = Shrinking(self._bug, minutes).run()
        self.notes += self._bug.advice

    def try_the_nightly(self) -> str:
        try:
            (release,) = select("nightly")
            progress.say(f"Trying the nightly, {release}")
            with Lab(release, replace(self._bad.options, cuda=None, cuda_home=None)) as lab:
                shows = self._bug.shows_on(lab, self._draft)
        except (Untestable, UsageError) as reason:
            return f"Not tested: {reason}"
        except ToolError as reason:
            progress.say(str(reason))  # it may name the user's index, which a report must not
            return "Not tested: the nightly could not be installed or run."
        return f"Yes, on {release}." if shows else f"No: it does not show on {release}."

    def facts(self, nightly: str, bisection: Bisection | None, corpus: Path | None) -> issue.Facts:
        scrub, result, question = self._scrub, self._result, self._bug.question
        case = self._tests.case if self._tests else None
        script = Source(self._path, self._draft.content).text
        similar = similar_cases(script, (result and result.symptom) or question.actual, corpus)
        self._bad.worker()  # an interpreter of the user's own is described by its worker
        variables = {name: scrub(value) for name, value in self._variables.items()}
        pins = files.pins_of(self._bad.with_packages(self._posted.requirements))
        setup = replace(self._bad.setup, pins=pins, variables=variables)
        notes = [
            *question.notes,
            *(f"It needs {path.name} beside it." for path in self.companions),
        ]
        return issue.Facts(
            setup=setup,
            is_performance=self._is_measured or self._settings.is_of_cost,
            title=f"{case.title}." if case else "",
            expected=scrub(evidence.expectation_of(result) if result else question.expected),
            actual=scrub(question.actual),
            figures=[scrub(each["text"]) for each in result.figures[-1:]] if result else [],
            notes=list(map(scrub, notes)),
            nightly=scrub(nightly),
            card_memory=format_size(self._bad.card.memory) if self._bad.card else None,
            bisection=scrub(bisection.to_markdown()) if bisection else "",
            similar=[each for each in similar if each != case],
            origin=case,
            script=script,
            log=scrub(
                "\n".join(question.shown.log if question.shown else []).replace(
                    str(self._path), _SCRIPT
                )
            ),
        )


def _nearest_good(bisection: Bisection) -> str | None:
    sides = (side for boundary in bisection.boundaries for side in boundary.sides)
    return next((side.release for side in sides if side.verdict == "clean"), None)
