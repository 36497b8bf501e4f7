"""From what the user typed to a case, some of its tests, or a script."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tfrepro.corpus.cases import Case, find_case, is_case, list_cases
from tfrepro.errors import UsageError
from tfrepro.trials.source import Source


@dataclass(frozen=True)
class Selection:
    case: Case
    test: str = ""  # a test's name, with or without parameters; empty for all


Target = Selection | Source


def source_of(target: Target) -> Source:
    return target if isinstance(target, Source) else Source(target.case.repro)


def resolve(names: Iterable[str], corpus: Path | None = None) -> list[Target]:
    """No names stand for the whole corpus."""
    names = list(dict.fromkeys(map(str, names)))
    if not names:
        return [Selection(case) for case in list_cases(corpus)]
    return [target for name in names for target in _resolve(name, corpus)]


def resolve_one(name: str, corpus: Path | None = None) -> Target:
    target, *more = _resolve(name, corpus)
    if more:
        raise UsageError(f"{name} holds {1 + len(more)} cases: name one.")
    return target


def _resolve(name: str, corpus: Path | None) -> list[Target]:
    where, _, test = name.partition("::")
    path = Path(where)
    if path.is_file():
        if is_case(path.parent) and path.match("test_*.py"):
            return [Selection(Case(path.parent.resolve()), test)]
        if test:
            raise UsageError(f"{where} is a plain script, and has no test {test!r}: drop the `::`.")
        return [Source(path)]
    if path.is_dir() and not is_case(path) and (cases := list_cases(path)):
        return [Selection(case, test) for case in cases]
    if path.suffix or "/" in where:
        if not path.exists():
            raise UsageError(f"{where} does not exist: check the path.")
        if not is_case(path):
            raise UsageError(f"{where} is no case: a case's folder has repro.py and test_*.py.")
    return [Selection(find_case(where, corpus), test)]
