"""From a target to the script that will be posted, seen to show its bug."""

import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from tfrepro import progress
from tfrepro.corpus.runner import Plan, run_cases
from tfrepro.corpus.targets import Selection
from tfrepro.errors import Inconclusive, ToolError, UsageError
from tfrepro.minimize.criteria import Criterion
from tfrepro.minimize.program import Program
from tfrepro.plugin.scenes import Scene
from tfrepro.report import standalone
from tfrepro.report.privacy import Scrubber, is_secret
from tfrepro.results import Result
from tfrepro.results.grid import Cell
from tfrepro.trials import Verdict
from tfrepro.trials.lab import Lab
from tfrepro.trials.source import Source

# Python and the loader have read these before a script can set them.
_READ_AT_START = re.compile(r"PYTHON\w+|LD_\w+|MALLOC_\w+|PATH")


@dataclass(frozen=True)
class Draft:
    content: bytes
    notes: list[str] = field(default_factory=list)  # for the user, and not for the issue


def failing_test(selection: Selection, lab: Lab, *, thorough: bool) -> tuple[Result, Scene]:
    with tempfile.TemporaryDirectory() as folder:
        plan = Plan(thorough=thorough, scenes=Path(folder))
        results = list(run_cases([selection], lab.subject, lab.options, plan))
        if not results:
            raise UsageError(
                f"{selection.case.id} has no test {selection.test!r}: see `tfrepro show`."
            )
        if shown := next((each for each in results if each.verdict == Verdict.REPRODUCED), None):
            return shown, Scene.load(Path(folder), shown)
    cell = Cell(results[0].setup, results)
    seen = f"On {lab.subject}, {selection.case.id} is {cell.verdict}"
    if cell.verdict == Verdict.ERROR:
        raise ToolError(f"{seen}: {cell.telling.summary}")
    cause = "" if cell.verdict == Verdict.CLEAN else f" ({cell.telling.summary})"
    raise Inconclusive(f"{seen}{cause}: `tfrepro show` says where its bug is.")


def drafts_of_case(repro: Source, scene: Scene) -> Iterator[Draft]:
    yield from map(Draft, standalone.scripts_for(repro, scene))
    note = f"{scene.test} needs the host, so repro.py is the case's own, with its reported input."
    yield Draft(repro.content, [note])


def for_posting(
    drafts: Iterable[Draft], path: Path, variables: dict[str, str], scrub: Scrubber
) -> Iterator[Draft]:
    """With their variables written in, and what is private taken out."""
    public = {
        name: value
        for name, value in variables.items()
        if not (is_secret(name) or _READ_AT_START.fullmatch(name))
    }
    for draft in drafts:
        script = Source(path, standalone.with_variables(Source(path, draft.content), public))
        whole, partial = scrub(script.text), scrub(script.text, names=False)
        changed = ["Names, paths or secrets were taken out of repro.py."] * (whole != script.text)
        yield Draft(standalone.as_utf8(whole), draft.notes + changed)
        if partial != whole:  # a user may be called max
            note = "repro.py needs a word that is also your user or host name, so it has kept that."
            yield Draft(standalone.as_utf8(partial), [*draft.notes, note])


def first_that_shows(
    drafts: Iterable[Draft], path: Path, new_criterion: Callable[[], Criterion]
) -> tuple[Program, Criterion, list[str]]:
    failure = Inconclusive("The bug shows, but not in a new process: try --fresh.")
    for draft in drafts:
        criterion, tree = new_criterion(), Source(path, draft.content).tree
        try:
            program = tree and criterion.establish(Program(tree, draft.content))
        except Inconclusive as reason:
            failure = Inconclusive(" ".join([str(reason), *draft.notes]))
            continue
        progress.say("Running the script again in a new process")
        if program and criterion.confirm(program):
            return program, criterion, draft.notes
    raise failure


def expectation_of(result: Result) -> str:
    """A test's name states the right behaviour."""
    name, _, parameters = (result.test or "").partition("[")
    words = name.removeprefix("test_").replace("_", " ")
    return f"{words} ({parameters[:-1]})" if parameters else words


def symptom_pattern(result: Result, scene: Scene) -> str:
    name = re.escape((result.symptom or "").partition(":")[0])
    return rf"^(?:AssertionError|{name})\b" if scene.assertion else rf"^{name}\b"


def with_timeout(lab: Lab, scene: Scene) -> None:
    """A test's own time-out starts once repro.py is loaded, and a script's before."""
    if scene.timeout and not lab.options.timeout:
        lab.options = replace(lab.options, timeout=scene.timeout + 2)
