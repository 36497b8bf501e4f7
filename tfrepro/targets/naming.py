"""The way to targets from what the user typed."""

import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from tfrepro.corpus.cases import Case, find_case, is_case, list_cases, require_unique_ids
from tfrepro.errors import UsageError
from tfrepro.source.script import Source
from tfrepro.targets.project import Project, holds_tests, is_here, needs_its_project, project_of
from tfrepro.targets.target import CaseTests, Script, Target

Name = str | Path | Sequence[str]  # a list of words is a command


def resolve(
    names: Iterable[Name], corpus: Path | None = None, *, in_project: bool | None = None
) -> list[Target]:
    """No names stand for the whole corpus.

    `in_project` says whether a file runs as part of the current folder's project. By default its
    imports and its surroundings do.
    """
    unique = dict.fromkeys(str(n) if isinstance(n, str | Path) else tuple(n) for n in names)
    if not unique:
        return [CaseTests(case) for case in list_cases(corpus)]
    targets = [target for name in unique for target in _resolve(name, corpus, in_project)]
    require_unique_ids(each.case.folder for each in targets if isinstance(each, CaseTests))
    return targets


def resolve_one(
    name: Name, corpus: Path | None = None, *, in_project: bool | None = None
) -> Target:
    target, *more = resolve([name], corpus, in_project=in_project)
    if more:
        raise UsageError(f"{spelled(name)} holds {1 + len(more)} cases: name one.")
    return target


def spelled(name: Name) -> str:
    return str(name) if isinstance(name, str | Path) else shlex.join(name)


def _resolve(
    name: str | tuple[str, ...], corpus: Path | None, in_project: bool | None
) -> list[Target]:
    if isinstance(name, tuple):
        if name and all(map(_names_a_target, name)):  # `--` also just ends the options
            return [each for word in name for each in _resolve(word, corpus, in_project)]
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


def _names_a_target(word: str) -> bool:
    path = Path(word.partition("::")[0])
    if path.is_dir():
        return is_case(path) or bool(list_cases(path))
    if path.exists():
        return path.suffix in (".py", ".ipynb")
    return bool(re.fullmatch(r"(tf|keras|sbnet|fuzz)\d+\w*", str(path)))
