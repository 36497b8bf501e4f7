"""A target that is a command in the current folder's project."""

import contextlib
from collections.abc import Collection, Generator, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from tfrepro.model import Outcome, Result, RunSpec, Symptom
from tfrepro.results.resume import resume_key
from tfrepro.source.command import Command
from tfrepro.source.project import Tree
from tfrepro.source.script import Source
from tfrepro.storage import digest
from tfrepro.targets.case_runner import TestChoice
from tfrepro.targets.target import Target
from tfrepro.trials.commands import AFTERWARDS, WHOLE, Runner, summed_up
from tfrepro.trials.lab import Lab


@dataclass(frozen=True, eq=False)
class Project(Target):
    """A command that runs among the project's files. Under pytest, each test has an outcome."""

    runner: Runner
    only: frozenset[str] | None = None  # of its tests
    test: str = ""
    first: str | None = None  # the test to run before the others
    until_one_fails_of: Collection[str] = ()  # tests whose failure ends the run
    logs_ops: bool = False  # into `runner.ops`

    @classmethod
    def running(cls, words: Sequence[str], folder: Path = Path()) -> Self:
        """Make the target for a command, which starts in this folder of the project."""
        return cls(Runner(Command(Tree(Path.cwd()), list(map(str, words)), folder)))

    @property
    def command(self) -> Command:
        return self.runner.command

    @property
    def name(self) -> str:
        return str(self.command)

    @property
    def fingerprint(self) -> str:
        only = self.only and sorted(self.only)
        return digest(self.command.tree.fingerprint, self.command.words, only)

    @property
    def source(self) -> Source:  # type: ignore[override]
        return self.command.source

    @property
    def folder(self) -> Path:
        return self.command.tree.root

    @property
    def requirements(self) -> list[str]:
        return self.runner.requirements

    @property
    def early_variables(self) -> Mapping[str, str]:
        return self.runner.early_variables or {}

    @property
    def has_tests(self) -> bool:
        return self.command.kind == "pytest"

    @property
    def needs_extracting(self) -> bool:
        return True

    def run(
        self,
        lab: Lab,
        *,
        expect: str | None = None,
        fresh: bool = False,
        timeout: float | None = None,
        whole_output: bool = False,
    ) -> Outcome:
        """Run the command, whose output is always kept whole."""
        tests = {}
        outcomes = self.runner.run(
            lab,
            only=self.only,
            first=self.first,
            expect=expect,
            fresh=fresh,
            timeout=timeout,
            logs_ops=self.logs_ops,
        )
        with contextlib.closing(outcomes):
            for test, outcome in outcomes:
                tests[test] = outcome
                if outcome.symptom and test in self.until_one_fails_of:
                    break
        return replace(summed_up(tests), inputs=self.runner.inputs)

    def narrowed(self, tests: Sequence[str] | None) -> Self:
        return replace(self, only=None if tests is None else frozenset(tests))

    def moved_to(self, folder: Path) -> Self:
        """Give the same command in a copy of the project."""
        return replace(self, runner=self.runner.moved_to(folder))

    def places_of(self, symptom: Symptom) -> set[Hashable]:
        return {(symptom.file, symptom.line) if symptom.line else symptom.name}

    def files_to_post(self, outcome: Outcome) -> list[Path]:
        """List the files that the run read, but no hidden one."""
        read = {*outcome.inputs, "pyproject.toml"}
        if outcome.symptom:
            read |= {frame.file for frame in outcome.symptom.stack}
        found = []
        for entry in Tree(self.folder).entries:
            name = entry.relative_to(self.folder)
            if not entry.is_file() or any(part.startswith(".") for part in name.parts):
                continue
            # Python finds a package by an empty __init__.py, and need not read it.
            if str(name) in read or (entry.name == "__init__.py" and not entry.stat().st_size):
                found.append(entry)
        return found

    def key(self, lab: Lab, spec: RunSpec, inputs: Iterable[str] = ()) -> str:
        return resume_key(lab, spec, self.fingerprint)  # which covers all of its files

    def result(self, lab: Lab, outcome: Outcome, flags: list[str], **fields: Any) -> Result:
        fields["fingerprint"] = self.fingerprint
        return self.runner.result(lab, WHOLE, outcome, flags, **fields)

    def can_reuse(self, test: str) -> bool:
        return test != AFTERWARDS

    def filtered(self, keyword: str) -> Self:
        return self.running([*self.command.words, "-k", keyword]) if self.has_tests else self

    @classmethod
    def results_of(
        cls,
        targets: Sequence[Self],
        lab: Lab,
        expect: str | None,
        choice: TestChoice,
        done: Sequence[Result],
    ) -> Generator[Result, None, None]:
        """Run one command after the other."""
        for project in targets:
            if not choice.takes(project.name):
                continue
            spec = project.spec_in(lab, expect, choice)
            finished = [result.test or WHOLE for result in done if result.target == project.name]
            fields = {"key": project.key(lab, spec), "fingerprint": project.fingerprint}
            for test, outcome in project.runner.run(lab, done=finished, expect=expect):
                yield project.runner.result(lab, test, outcome, spec.flags, **fields)
