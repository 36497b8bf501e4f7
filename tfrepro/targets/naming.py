"""Turns what the user typed into targets."""

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from tfrepro.corpus.cases import Case, find_case, is_case, list_cases, require_unique_ids
from tfrepro.errors import UsageError
from tfrepro.source.script import Source
from tfrepro.targets.belonging import holds_tests, is_here, needs_its_project, project_of
from tfrepro.targets.case_tests import CaseTests
from tfrepro.targets.project import Project
from tfrepro.targets.script import Script
from tfrepro.targets.target import Target

Name = str | Path | Sequence[str]  # a list of words is a command


def resolve(
    names: Iterable[Name], corpus: Path | None = None, *, in_project: bool | None = None
) -> list[Target]:
    """Find the targets that the names stand for. Without names, that is the whole corpus.

    `in_project` says whether a file runs as part of the current folder's project. By default its
    imports and its surroundings do.
    """
    unique = dict.fromkeys(map(_hashable, names))
    if not unique:
        return [CaseTests(case) for case in list_cases(corpus)]
    targets = []
    for name in unique:
        targets += _resolve(name, corpus, in_project)
    require_unique_ids(target.case.folder for target in targets if target.case)
    return targets


def resolve_one(
    name: Name, corpus: Path | None = None, *, in_project: bool | None = None
) -> Target:
    """Find the one target that a name stands for, or raise `UsageError`."""
    target, *more = resolve([name], corpus, in_project=in_project)
    if more:
        raise UsageError(f"{spelled(name)} holds {1 + len(more)} cases: name one.")
    return target


def spelled(name: Name) -> str:
    """Write a name as the user typed it."""
    return str(name) if isinstance(name, str | Path) else shlex.join(name)


def _hashable(name: Name) -> str | tuple[str, ...]:
    return str(name) if isinstance(name, str | Path) else tuple(name)


def _resolve(
    name: str | tuple[str, ...], corpus: Path | None, in_project: bool | None
) -> list[Target]:
    if isinstance(name, tuple):
        if name and all(_names_a_target(word, corpus) for word in name):
            return resolve(name, corpus, in_project=in_project)  # `--` also just ends the options
        return [Project.running(name)]
    where, _, test = name.partition("::")
    path = Path(where)
    if path.is_file():
        return [_of_file(path, test, in_project)]
    if path.is_dir() and not is_case(path):
        if cases := list_cases(path.resolve()):
            return [CaseTests(case, test) for case in cases]
        if is_here(path) and not test and holds_tests(path):
            return [Project.running(["pytest", where])]
    if path.suffix or "/" in where:
        if not path.exists():
            raise UsageError(f"{where} does not exist: check the path.")
        if not is_case(path):
            raise UsageError(
                f"{where} is no case: a case's folder has repro.py and test_*.py. "
                "Run a project's tests from that project's folder."
            )
    if where in ("python", "pytest"):
        raise UsageError(f"{where} is no case: where a command is taken, it goes after `--`.")
    return [CaseTests(find_case(where, corpus), test)]


def _of_file(path: Path, test: str, in_project: bool | None) -> Target:
    source, case = Source(path), Case(path.parent.resolve())
    if is_case(path.parent) and path.match("test_*.py") and "tensorflow" not in source.packages:
        return CaseTests(case, test)
    if test and not source.needs_pytest:
        raise UsageError(f"{path} is a plain script, and has no test {test!r}: drop the `::`.")
    may_belong = in_project is not False and is_here(path) and not is_case(path.parent)
    if may_belong and (in_project or needs_its_project(source)):
        return project_of(source, test)
    return Script(source, test, doubt=case.doubt if path.name == "repro.py" else "")


def _names_a_target(word: str, corpus: Path | None) -> bool:
    path = Path(word.partition("::")[0])
    if path.is_dir():
        return is_case(path) or bool(list_cases(path))
    if path.exists():
        return path.suffix in (".py", ".ipynb")
    return any(str(path) in (case.id, case.folder.name) for case in list_cases(corpus))
