"""Runs the tests of cases in a pytest process of their own, whose plugin sends the results back.

That keeps the caller's modules, pytest settings and stdout out of it.
"""

import json
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from tfrepro.corpus.cases import Case
from tfrepro.corpus.marks import Marks
from tfrepro.errors import ToolError, UsageError
from tfrepro.model import Outcome, Result, Verdict
from tfrepro.model.secrets import secrets_among
from tfrepro.processes import supervised
from tfrepro.results.resume import Shard
from tfrepro.results.store import Decoder
from tfrepro.storage import cache_folder
from tfrepro.trials import early_import
from tfrepro.trials.lab import Lab

Chosen = Sequence[tuple[Case, str]]  # each case with a test's name, or with "" for all

_MOST_FILES = 20  # pytest scans a folder again for each file that it is given


@dataclass(frozen=True, kw_only=True)
class TestChoice:
    """Which tests of the cases run, and how many at a time."""

    __test__ = False  # for pytest, which goes by the name

    keyword: str | None = None  # as pytest's -k
    slow: bool = False
    thorough: bool = False
    jobs: int = 1
    shard: Shard | None = None
    resume_from: Path | None = None
    failing_calls: Path | None = None  # a folder in which to describe each failure

    def takes(self, target: str) -> bool:
        """Tell whether a script or a command is in this run's shard."""
        return self.shard is None or self.shard.takes(target)

    @property
    def flags(self) -> Iterator[str]:
        """The same choice as pytest's flags."""
        if self.keyword:
            yield from ("-k", self.keyword)
        if self.slow:
            yield "--tf-slow"
        if self.thorough:
            yield "--tf-thorough"
        if self.jobs > 1:
            yield from ("-p", "xdist.plugin", f"--numprocesses={self.jobs}")
            yield from ("--dist=load", "--maxschedchunk=1")  # in order, so timed tests come last
        if self.shard:
            yield f"--tf-shard={self.shard}"
        if self.resume_from:
            yield from (f"--tf-results={self.resume_from}", "--tf-resume")


def run_cases(chosen: Chosen, lab: Lab, choice: TestChoice) -> Generator[Result, None, None]:
    """Give each result as it arrives. The lab says how they run, and is itself left idle."""
    for case in {case: None for case, _ in chosen if case.marks.report is None}:
        hint = "add `pytestmark = pytest.mark.report(URL)`, with None if there is no report"
        outcome = Outcome(Verdict.ERROR, reason=f"{case.folder.name} has no `report` mark: {hint}")
        yield lab.result(outcome, lab.spec().flags, target=case.id, location=case.location)
    chosen = [(case, test) for case, test in chosen if case.marks.report is not None]
    if not chosen:
        return
    program = early_import.command_for(lab.subject, lab.options) if choice.jobs == 1 else ["pytest"]
    option = "--tf-python" if isinstance(lab.subject, Path) else "--tf"
    flags = [f"{option}={lab.subject}"]
    flags += [flag.replace("--", "--tf-", 1) for flag in lab.options.flags]
    orders = {"failing_calls": choice.failing_calls and str(choice.failing_calls)}
    decoder, secrets = Decoder(), secrets_among(lab.options.variables)
    for line in _pytest([*program, *flags, *choice.flags], chosen, orders, secrets):
        if result := decoder.decode(line):
            yield result


def marks_of_tests(cases: Iterable[Case]) -> dict[str, Marks]:
    """Collect the marks of each test by its full name, whose parameters only pytest knows."""
    chosen = [(case, "") for case in cases]
    command = ["pytest", "--collect-only", "--tf-slow", f"--tf-python={sys.executable}"]
    lines = _pytest(command, chosen, {"marks": True}, {}) if chosen else ()
    return {name: msgspec.convert(marks, Marks) for name, marks in map(json.loads, lines)}


def _pytest(
    arguments: list[str], chosen: Chosen, orders: Mapping[str, object], secrets: dict[str, str]
) -> Iterator[bytes]:
    """Run pytest on the cases, and give the lines that the plugin sends."""
    cases = list({case: None for case, _ in chosen})
    siblings = Counter(case.folder.parent for case in cases)
    paths = [folder for folder, count in siblings.items() if count > _MOST_FILES]
    for case in cases:
        if siblings[case.folder.parent] <= _MOST_FILES:
            paths += case.test_files
    command = [
        *(sys.executable, "-P", "-m", *arguments),
        *("-p", "tfrepro.plugin", "-p", "no:cacheprovider"),
        *("-p", "no:unraisableexception"),  # it collects garbage five times over at the end
        *("-c", os.devnull, "--import-mode=importlib", "--tb=short", "-q"),
        *("--continue-on-collection-errors", f"--rootdir={os.path.commonpath(siblings)}"),
        *map(str, paths),
    ]
    read_end, write_end = os.pipe()
    with (
        open(read_end, "rb") as pipe,
        open(write_end) as theirs,
        tempfile.TemporaryFile() as log,
        tempfile.NamedTemporaryFile("w", dir=cache_folder("orders")) as sheet,
    ):
        selections = [[str(case.folder), test] for case, test in chosen]
        json.dump({"pipe": write_end, "selections": selections, **orders}, sheet)
        sheet.flush()
        variables = {name: os.environ[name] for name in os.environ if not name.startswith("PYTEST")}
        variables |= secrets
        variables |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "TFREPRO_ORDERS": sheet.name}
        with supervised(
            command, grace=10, env=variables, stdout=log, pass_fds=[write_end]
        ) as child:
            theirs.close()
            yield from pipe
            code = child.wait()
        if code == 4 and "-k" in arguments:  # wrong usage, and pytest has said where
            keyword = arguments[arguments.index("-k") + 1]
            raise UsageError(f"-k {keyword!r} is no expression: write it like 'a and not b'.")
        if code not in (0, 1, 5):  # all passed, some failed, none ran
            log.seek(0)
            output = log.read().decode(errors="replace").strip()[-3000:]
            raise ToolError(f"pytest stopped with status {code}.\n{output}".strip())
