"""Finds the case of the corpus that a finding repeats. It reads the cases, and runs none."""

import ast
import re
from collections.abc import Iterator, Sequence

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from tfrepro.corpus import Case
from tfrepro.fuzz.causes import Cause
from tfrepro.fuzz.ops import OPS
from tfrepro.fuzz.program import Call, Statement, label, walk
from tfrepro.trials.source import Source

_GRADIENT = r"gradient|derivative|hessian|jacobian"
_COST = r"slow|leak|memory|grows|quadratic"


def known_as(cause: Cause, version: Version, cases: Sequence[Case]) -> str | None:
    """The case that affects this release in the same way, and whose title names one of the ops."""
    statements = list(walk(cause.program.statements))
    scores = {}
    for case in cases:
        title = f"{case.title} {case.folder.name}"
        own = sum(_mentions(title, {label(each)}) for each in statements)
        named = [_mentions(title, _kin(each)) for each in statements]
        # A rewrite is known by the op that it starts from. Otherwise all of them must be there.
        used = all(_mentions(Source(case.repro).text, _kin(each)) for each in statements)
        fits = named[-1] if cause.needs_optimiser else any(named) and used
        if fits and _is_alike(case, cause) and _affects(case, version):
            scores[case.id] = (own, sum(named))
    return max(scores, key=scores.__getitem__, default=None)


def _kin(statement: Statement) -> set[str]:
    if not isinstance(statement, Call):
        return {label(statement)}
    return {op.name for op in (statement.op, *OPS.values()) if op.family == statement.op.family}


def _mentions(text: str, names: set[str]) -> bool:
    return any(re.search(rf"(?i)(?<![a-z]){re.escape(name)}(?![a-z])", text) for name in names)


def _is_alike(case: Case, cause: Cause) -> bool:
    def says(pattern: str, text: str = case.title) -> bool:
        return bool(re.search(pattern, f"{text} {case.area}", re.IGNORECASE))

    return (
        says(_GRADIENT) == bool(cause.program.order)
        and says(r"\bXLA\b|jit_compile") == (cause.modes == {"xla"})
        and says(_COST) == (cause.fault.kind == "cost")
        and (says(r"optimi[sz]|grappler|folding", case.description) or not cause.needs_optimiser)
    )


def _affects(case: Case, version: Version) -> bool:
    for text in _ranges(case):
        try:
            if SpecifierSet(text).contains(version, prereleases=True):
                return True
        except InvalidSpecifier:
            continue  # running the case reports that
    return False


def _ranges(case: Case) -> Iterator[str]:
    trees = filter(None, (Source(path).tree for path in case.test_files))
    for node in (node for tree in trees for node in ast.walk(tree)):
        match node:
            case ast.Call(func=ast.Attribute(attr="affects"), args=args):
                yield from [str(a.value) for a in args if isinstance(a, ast.Constant)] or [""]
