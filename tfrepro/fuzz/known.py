"""Finds the case of the corpus that a finding repeats. It reads the cases, and runs none."""

import re
from collections.abc import Sequence

from packaging.version import Version

from tfrepro.corpus import Case
from tfrepro.corpus.marks import in_ranges
from tfrepro.fuzz.causes import Cause
from tfrepro.fuzz.ops import OPS
from tfrepro.fuzz.oracles import Fault
from tfrepro.fuzz.program import Call, Statement, label, walk
from tfrepro.source.script import Source

_GRADIENT = r"gradient|derivative|hessian|jacobian"
_HIGHER_ORDER = r"(second|third) (derivative|gradient)|hessian"
_LOUD = r"^((?!Assertion)\w+Error|SIG|Timeout)"  # a symptom that is no failed comparison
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
        if fits and _is_alike(case, cause) and _affects(case, version, cause.fault):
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
        and (cause.program.order > 1 or not says(_HIGHER_ORDER))
        and says(r"\bXLA\b|jit_compile") == (cause.modes == {"xla"})
        and says(_COST) == (cause.fault.kind == "cost")
        and (says(r"optimi[sz]|grappler|folding", case.description) or not cause.needs_optimiser)
        and (cause.needs_optimiser or case.area != "optimiser")
    )


def _affects(case: Case, version: Version, fault: Fault) -> bool:
    for mark in case.marks.affects:
        if fault.kind in ("exception", "crash", "hang"):
            shows = re.search(mark.symptom or "", fault.text) is not None
        else:
            shows = re.search(_LOUD, mark.symptom or "") is None
        if shows and in_ranges(version, mark.ranges):
            return True
    return False
