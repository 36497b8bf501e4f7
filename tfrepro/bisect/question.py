"""What the user wants compared across releases, checked before anything is built."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from packaging.version import Version

from tfrepro import progress
from tfrepro.bisect.costs import CostObserver
from tfrepro.bisect.journal import Journal
from tfrepro.bisect.observers import Labs, Observer, OutputObserver, SymptomObserver
from tfrepro.corpus.cases import RESULTS_FILE, Case
from tfrepro.corpus.targets import Selection, Target, resolve_one, source_of
from tfrepro.errors import UsageError
from tfrepro.measure.gauges import Call, Gauge
from tfrepro.results import read_results
from tfrepro.trials import Options, Verdict
from tfrepro.trials.scripts import check_pattern
from tfrepro.trials.source import Source

MODES = ("symptom", "output", "time", "memory")


@dataclass(frozen=True)
class Question:
    target: Target
    on: str
    expect: str | None
    workload: str | None
    factor: float
    confidence: float

    @classmethod
    def ask(
        cls,
        name: str,
        corpus: Path | None,
        on: str,
        expect: str | None,
        workload: str | None,
        factor: float,
        confidence: float,
    ) -> Self:
        target = resolve_one(name, corpus)
        measures = on in ("time", "memory")
        check_pattern(expect)
        if on not in MODES:
            raise UsageError(f"--on {on} is unknown: choose {', '.join(MODES)}.")
        if expect is not None and (on != "symptom" or isinstance(target, Selection)):
            raise UsageError("--expect names a plain script's symptom: drop it.")
        if workload and not measures:
            raise UsageError("--workload names what to measure: add --on time or --on memory.")
        if not (factor > 1 and 0 < confidence < 1):
            raise UsageError("--factor must be above 1, and --confidence between 0 and 1.")
        if measures and not workload and isinstance(target, Selection):
            workload = _default_workload(target.case)
            progress.say(
                f"Measuring {workload or 'repro.py as a whole'}; --workload names another."
            )
        question = cls(target, on, expect, workload, factor, confidence)
        question.source.require_python()
        if workload and not question.source.defines(Call.parse(workload).name):
            raise UsageError(f"{question.source.path} has no workload {workload}: check the name.")
        return question

    @property
    def source(self) -> Source:
        return source_of(self.target)

    @property
    def flags(self) -> list[str]:
        given = {
            "--on": self.on != "symptom" and self.on,
            "--expect": self.expect,
            "--workload": self.workload,
            "--factor": self.on in ("time", "memory") and f"{self.factor:g}",
            "--confidence": self.confidence != 0.99 and f"{self.confidence:g}",
        }
        return [part for flag, value in given.items() if value for part in (flag, str(value))]

    def observer(self, labs: Labs, journal: Journal) -> Observer:
        if self.on == "symptom":
            return SymptomObserver(labs, journal, self.target, self.expect, self.confidence)
        if self.on == "output":
            return OutputObserver(labs, journal, self.source)
        call = Call.parse(self.workload) if self.workload else None
        gauge = Gauge(self.source, "time" if self.on == "time" else "memory", call)
        return CostObserver(labs, journal, gauge, self.factor)

    def journal(self, options: Options, ends: list[Version | None]) -> Journal:
        files = [self.source.path, *self.source.local_modules, *options.data]
        test = ""
        if isinstance(self.target, Selection):
            files, test = [*files, *self.target.case.test_files], self.target.test
        stats = [
            (str(path.absolute()), path.stat().st_size, path.stat().st_mtime_ns) for path in files
        ]
        return Journal([repr((stats, test, self.flags, options, ends)).encode()])

    def starting_point(self) -> Version | None:
        """Where a case is known to show. The search starts there, and still tests it."""
        if not isinstance(self.target, Selection) or self.on != "symptom":
            return None
        case = self.target.case
        stored = case.folder.parent / RESULTS_FILE
        results = read_results(stored) if stored.exists() else []
        showing = [r for r in results if r.target == case.id and r.verdict == Verdict.REPRODUCED]
        return max((each.setup.version for each in showing if each.setup.is_plain), default=None)


def _default_workload(case: Case) -> str | None:
    """The first function of repro.py that the tests measure and that needs no arguments."""
    tests = "".join(Source(path).text for path in case.test_files)
    measured = set(re.findall(r"(\w+)\.workload\b", tests))
    tree = Source(case.repro).tree
    for node in tree.body if tree else []:
        match node:
            case ast.FunctionDef(name=name, args=ast.arguments(args=args, defaults=defaults)):
                if name in measured and len(args) == len(defaults):
                    return name
    return None
