"""A command in the current folder's project, and the telling of which files belong to one."""

import contextlib
import os
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from tfrepro.errors import UsageError
from tfrepro.model import Outcome, Result, RunSpec, Symptom
from tfrepro.results.resume import resume_key
from tfrepro.source.command import Command
from tfrepro.source.project import Tree, has_project_files, import_roots, modules_named
from tfrepro.source.script import Source
from tfrepro.storage import digest
from tfrepro.targets.target import Script, Target
from tfrepro.trials.commands import WHOLE, Runner, summed_up
from tfrepro.trials.lab import Lab
from tfrepro.trials.workspace import named_entries


@dataclass(frozen=True, eq=False)
class Project(Target):
    runner: Runner
    only: frozenset[str] | None = None  # of its tests
    test: str = ""

    @classmethod
    def running(cls, words: Sequence[str], folder: Path = Path()) -> Self:
        return cls(Runner(Command(Tree(Path.cwd()), list(map(str, words)), folder)))

    @property
    def command(self) -> Command:
        return self.runner.command

    @property
    def name(self) -> str:
        return str(self.command)

    @property
    def has_tests(self) -> bool:
        return self.command.kind == "pytest"

    @property
    def script(self) -> Script:
        raise UsageError(f"`{self.name}` runs a whole project, and this takes one script: name it.")

    @property
    def requirements(self) -> list[str]:
        return self.runner.requirements

    @property
    def fingerprint(self) -> str:
        only = self.only and sorted(self.only)
        return digest(self.command.tree.fingerprint, self.command.words, only)

    def key(self, lab: Lab, spec: RunSpec) -> str:
        return resume_key(lab, spec, self.fingerprint)

    def result(self, lab: Lab, outcome: Outcome, flags: list[str]) -> Result:
        return self.runner.result(lab, WHOLE, outcome, flags, fingerprint=self.fingerprint)

    def narrowed(self, tests: Sequence[str] | None) -> Self:
        return replace(self, only=None if tests is None else frozenset(tests))

    def run(
        self,
        lab: Lab,
        *,
        expect: str | None = None,
        fresh: bool = False,
        timeout: float | None = None,
        whole_output: bool = True,
        logs_ops: bool = False,
        first: str | None = None,
        until_one_fails_of: Collection[str] = (),
    ) -> Outcome:
        tests = {}
        named = self.runner.run(
            lab,
            only=self.only,
            first=first,
            expect=expect,
            fresh=fresh,
            timeout=timeout,
            logs_ops=logs_ops,
        )
        with contextlib.closing(named):
            for test, outcome in named:
                tests[test] = outcome
                if outcome.symptom and test in until_one_fails_of:
                    break
        return replace(summed_up(tests), inputs=self.runner.inputs)

    def places_of(self, symptom: Symptom) -> set[Hashable]:
        return {(symptom.file, symptom.line) if symptom.line else symptom.name}


def is_here(path: Path) -> bool:
    return path.resolve().is_relative_to(Path.cwd().resolve())


def holds_tests(folder: Path) -> bool:
    files = (name for _, _, names in os.walk(folder) for name in names if name.endswith(".py"))
    return any("test" in name for name in files)


def needs_its_project(source: Source) -> bool:
    """Whether the file is part of the project in the current folder, and no script by itself."""
    root, folder = Path.cwd().resolve(), source.path.parent.resolve()
    homes = {module.parent for module in _own_modules(source, [folder, *import_roots(root)])}
    if homes - {folder}:
        return True
    if not source.needs_pytest:
        return bool(homes) and has_project_files(root)
    above = (each for each in (folder, *folder.parents) if each.is_relative_to(root))
    return has_project_files(root) or any((each / "conftest.py").is_file() for each in above)


def _own_modules(source: Source, folders: list[Path]) -> Iterator[Path]:
    for name in source.packages - {"tensorflow", "keras", "numpy", source.path.stem}:
        yield from list(modules_named(name, folders))[:1]


def project_of(source: Source, test: str) -> Project:
    """The command that runs one of the project's files."""
    path = source.path.resolve().relative_to(Path.cwd().resolve())
    word = f"./{path}" if str(path).startswith("-") else str(path)
    if path.suffix == ".ipynb":
        # Jupyter starts in the notebook's folder, and editors often in the project's.
        beside = set(named_entries(source, path.parent)) - {path.name}
        is_at_home = beside or ".." in source.mentions or not named_entries(source, Path())
        return Project.running([word], path.parent if is_at_home else Path())
    if source.needs_pytest:
        return Project.running(["pytest", f"{word}::{test}" if test else word])
    return Project.running(["python", word])
