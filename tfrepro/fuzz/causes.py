"""Tells whether a failure has the cause of an earlier one, or of a case in the corpus."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from tfrepro.corpus.lookup import Entry
from tfrepro.corpus.marks import in_ranges
from tfrepro.fuzz.ops import OPS
from tfrepro.fuzz.oracles import Fault
from tfrepro.fuzz.program import Call, Program, Statement, label, walk
from tfrepro.fuzz.setups import CARRIERS, Execution

_TELLING_WORDS = 5  # a message this long names its cause by itself

_LOUD = r"^((?!Assertion)\w+Error|SIG|Timeout)"  # a symptom that is no failed comparison


@dataclass(frozen=True)
class Cause:
    program: Program  # shrunk
    fault: Fault
    wrong: tuple[Execution, ...]  # the first is the one in which it was shrunk
    right: tuple[Execution, ...] = ()

    @property
    def families(self) -> frozenset[str]:
        return _families(self.program)

    @property
    def modes(self) -> set[str]:
        return {setup.mode for setup in self.wrong}

    @property
    def needs_optimiser(self) -> bool:
        right = {setup.mode for setup in self.right}
        return "eager" not in self.modes and any(f"{m}-unoptimised" in right for m in self.modes)

    @property
    def _is_telling(self) -> bool:
        is_loud = self.fault.kind in ("exception", "crash")
        return is_loud and len(self.fault.signature.split()) >= _TELLING_WORDS

    def explains(self, program: Program, fault: Fault, setup: Execution) -> bool:
        """Whether this is enough to make that program fail, which spares shrinking it."""
        if not self.fault.is_like(fault) or setup.mode not in self.modes:
            return False
        if setup in self.right:
            return False
        if self._is_telling:
            return True
        return program.order >= self.program.order and self.families <= _families(program)

    def is_same_as(self, other: "Cause") -> bool:
        if self.explains(other.program, other.fault, other.wrong[0]):
            return True
        if not (self.fault.is_like(other.fault) and self.modes & other.modes):
            return False
        if self.fault.kind in ("exception", "crash"):
            return self._is_telling or bool(self.families & other.families)
        # A rewrite starts from one op, and looks at whatever feeds it.
        ends = {_family(each.program.statements[-1]) for each in (self, other)}
        return self.needs_optimiser and other.needs_optimiser and len(ends) == 1


def _family(statement: Statement) -> str:
    return statement.op.family if isinstance(statement, Call) else label(statement)


def _families(program: Program) -> frozenset[str]:
    return frozenset(map(_family, walk(program.statements)))


def known_as(cause: Cause, version: Version, cases: Sequence[Entry]) -> str | None:
    """The case that affects this release in the same way, and concerns one of the ops."""
    statements = list(walk(cause.program.statements))
    scores = {}
    kin = list(map(kin_of, statements))
    for entry in (each for each in cases if _affects(each, version, cause.fault)):
        stated = {name for api in entry.concerns.names for name in api}
        own = sum(label(each) in stated for each in statements)
        named = [not stated.isdisjoint(each) for each in kin]
        # A rewrite is known by the op that it starts from. Otherwise all of them must be there.
        used = all(each & {*stated, *entry.calls} for each in kin)
        fits = named[-1] if cause.needs_optimiser else any(named) and used
        if fits and _is_alike(entry, cause) and _has_the_type(entry, cause.program):
            scores[entry.id] = (own, sum(named), entry.concerns.when.order)
    return max(scores, key=scores.__getitem__, default=None)


def _has_the_type(entry: Entry, program: Program) -> bool:
    """Whether the program uses a type that the case's trigger names, if it names any."""
    named = tuple(re.findall(r"\b(?:complex|b?float\d+)", entry.concerns.trigger))
    used = {each.dtype for each in program.inputs} | {s.dtype for s in walk(program.statements)}
    return not named or any(dtype.startswith(named) for dtype in used)


def kin_of(statement: Statement) -> set[str]:
    """The names of its op, and of those that share its code."""
    if not isinstance(statement, Call):
        return {label(statement)}
    return {op.name for op in (statement.op, *OPS.values()) if op.family == statement.op.family}


def _is_alike(entry: Entry, cause: Cause) -> bool:
    when = entry.concerns.when
    return (
        bool(when.order) == bool(cause.program.order)
        and cause.program.order >= when.order
        and (when.mode == "xla") == (cause.modes == {"xla"})
        and (when.mode == "optimiser") == cause.needs_optimiser
        and carriers_of(entry) == (cause.modes if cause.modes <= CARRIERS.keys() else set())
        and entry.is_of_cost == (cause.fault.kind == "cost")
    )


def carriers_of(entry: Entry) -> set[str]:
    """The modes without which the case does not show."""
    parts = {part for api in entry.concerns.apis for part in re.split(r"[.|]", api)}
    return {mode for mode, name in CARRIERS.items() if name in parts}


def _affects(entry: Entry, version: Version, fault: Fault) -> bool:
    for pattern, ranges in entry.symptoms:
        if fault.kind in ("exception", "crash", "hang"):
            shows = re.search(pattern, fault.text) is not None
        else:
            shows = re.search(_LOUD, pattern) is None
        if shows and in_ranges(version, ranges):
            return True
    return False
