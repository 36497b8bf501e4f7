"""Tells whether a failure has the cause of an earlier one, or of a case in the corpus."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from packaging.version import Version

from tfrepro.corpus.lookup import Entry
from tfrepro.corpus.marks import in_ranges
from tfrepro.fuzz.dtypes import name_of, widened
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
    def needs_the_card(self) -> bool:
        return any(setup.on_cpu for setup in self.right)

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
    for entry in (each for each in cases if _affects(each, version, cause)):
        stated = {name for api in entry.concerns.names for name in api}
        own = sum(label(each) in stated for each in statements)
        named = [not stated.isdisjoint(each) for each in kin]
        # A rewrite is known by the op that it starts from. Otherwise all of them must be there.
        used = all(each & {*stated, *entry.calls} for each in kin)
        fits = named[-1] if cause.needs_optimiser else any(named) and used
        if len(statements) == 1 and isinstance(call := statements[0], Call):
            # An API may serve several ops. A trigger or a message tells which one is meant.
            is_told_apart = entry.concerns.when.test or cause.fault.kind in ("exception", "crash")
            fits = _calls_all_of(entry, call) and _meets_trigger(entry, call, cause.program)
            fits = fits and bool(is_told_apart or any(named))
        if fits and _is_alike(entry, cause) and _has_the_type(entry, cause.program):
            scores[entry.id] = (own, sum(named), entry.concerns.when.order)
    return max(scores, key=scores.__getitem__, default=None)


def _calls_all_of(entry: Entry, call: Call) -> bool:
    """Whether this one op, or one that shares its code, has each API that the case needs."""
    kin = (op for op in OPS.values() if op.family == call.op.family)
    called = {_plain(name) for op in (call.op, *kin) for name in op.api_names}
    needed = [{_plain(name) for name in api.split("|")} for api in entry.concerns.apis]
    carriers = CARRIERS.values()  # which `_is_alike` asks for
    needed = [names for names in needed if not any(c in name for c in carriers for name in names)]
    return bool(needed) and all(names & called for names in needed)


def _plain(api: str) -> str:
    """Drop the modules under which one function has several names."""
    return re.sub(r"^tf\.(compat\.v1\.)?((math|nn|linalg)\.)?", "", api).lower()


def _meets_trigger(entry: Entry, call: Call, program: Program) -> bool:
    """Put the case's `if` to the op's operands. One that asks for more rules nothing out."""
    operands = [program.input(name).value for name in call.operands]
    if not (entry.concerns.when.test and operands):
        return True
    facts = dict(zip("xyz", map(widened, operands), strict=False))
    shapes = [list(operand.shape) for operand in operands]
    names = {**vars(np), **facts, "dtype": name_of(operands[0]), "shapes": shapes}
    try:
        with np.errstate(all="ignore"):
            return bool(eval(entry.concerns.when.test, names))
    except NameError:
        return True
    except Exception:  # such as a question of floats that is put to strings
        return False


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
        and (cause.needs_the_card or (when.mode == "xla") == (cause.modes == {"xla"}))
        and (when.mode == "optimiser") == cause.needs_optimiser
        and carriers_of(entry) == (cause.modes if cause.modes <= CARRIERS.keys() else set())
        and entry.is_of_cost == (cause.fault.kind == "cost")
    )


def carriers_of(entry: Entry) -> set[str]:
    """The modes without which the case does not show."""
    parts = {part for api in entry.concerns.apis for part in re.split(r"[.|]", api)}
    return {mode for mode, name in CARRIERS.items() if name in parts}


def _is_loud(pattern: str, entry: Entry) -> bool:
    """Whether a mark's symptom is an error or a crash, and no failed comparison."""
    seen = (message for message in entry.messages if re.search(pattern, message))
    return any(re.search(_LOUD, text) for text in (pattern, *seen))


def _affects(entry: Entry, version: Version, cause: Cause) -> bool:
    """Whether it fails in this way. A case that no card has shown may be in any release."""
    fault = cause.fault
    for pattern, ranges in entry.gpu_symptoms if cause.needs_the_card else entry.symptoms:
        if fault.kind in ("exception", "crash", "hang"):
            shows = re.search(pattern, fault.text) is not None
        else:
            shows = not _is_loud(pattern, entry)
        if shows and (in_ranges(version, ranges) or (cause.needs_the_card and not any(ranges))):
            return True
    return False
