"""Tells whether a failure has the cause of an earlier one, or of a case in the corpus."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from packaging.version import Version

from tfrepro.corpus.lookup import Entry
from tfrepro.corpus.matching import KnownBugs, ShrunkProgram, Usage
from tfrepro.fuzz.dtypes import name_of, widened
from tfrepro.fuzz.ops import OPS
from tfrepro.fuzz.ops.op import Op
from tfrepro.fuzz.oracles import Fault
from tfrepro.fuzz.program import OpCall, Program, Statement, label, walk
from tfrepro.fuzz.setups import CARRIERS, Execution

_TELLING_WORDS = 5  # a message this long names its cause by itself


@dataclass(frozen=True)
class ShrunkFailure:
    """A failure that has been shrunk, with the setups in which it shows and those in which not."""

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
        """Say whether this is enough to make that program fail, which spares shrinking it."""
        if not self.fault.is_like(fault) or setup.mode not in self.modes:
            return False
        if setup in self.right:
            return False
        if self._is_telling:
            return True
        return program.order >= self.program.order and self.families <= _families(program)

    def is_same_as(self, other: "ShrunkFailure") -> bool:
        if self.explains(other.program, other.fault, other.wrong[0]):
            return True
        if not (self.fault.is_like(other.fault) and self.modes & other.modes):
            return False
        if self.fault.kind in ("exception", "crash"):
            return self._is_telling or bool(self.families & other.families)
        # A rewrite starts from one op, and looks at whatever feeds it.
        ends = {_family(cause.program.statements[-1]) for cause in (self, other)}
        return self.needs_optimiser and other.needs_optimiser and len(ends) == 1


def _family(statement: Statement) -> str:
    return statement.op.family if isinstance(statement, OpCall) else label(statement)


def _families(program: Program) -> frozenset[str]:
    return frozenset(map(_family, walk(program.statements)))


def known_as(cause: ShrunkFailure, version: Version, cases: Sequence[Entry]) -> str | None:
    """Name the case that affects this release in the same way, in the same ops."""
    known = KnownBugs(cases, device="gpu" if cause.needs_the_card else "cpu")
    entry = known.likeliest(_evidence_of(cause, version))
    return entry.id if entry else None


def _evidence_of(cause: ShrunkFailure, version: Version) -> ShrunkProgram:
    program, fault = cause.program, cause.fault
    statements = list(walk(program.statements))
    lone_apis = meets_condition = None
    if len(statements) == 1 and isinstance(statements[0], OpCall):
        call = statements[0]
        lone_apis = {api for op in _ops_like(call) for api in op.api_names}
        meets_condition = functools.partial(_may_meet_condition, call, program)
    usage = Usage(
        modes=_modes_of_a_case(cause),
        orders=range(1, program.order + 1) if program.order else [0],
        dtypes={given.dtype for given in program.inputs} | {made.dtype for made in statements},
        meets_condition=meets_condition,
    )
    is_only_when_carried = cause.modes <= CARRIERS.keys()
    return ShrunkProgram(
        release=version,
        usage=usage,
        labels=list(map(label, statements)),
        kin=list(map(kin_of, statements)),
        lone_apis=lone_apis,
        carriers={CARRIERS[mode] for mode in cause.modes} if is_only_when_carried else set(),
        needs_optimiser=cause.needs_optimiser,
        symptom=fault.text if fault.kind in ("exception", "crash", "hang") else None,
        has_message=fault.kind in ("exception", "crash"),
        is_of_cost=fault.kind == "cost",
    )


def _modes_of_a_case(cause: ShrunkFailure) -> set[str]:
    """List the modes that a case may state, if it is to have this cause."""
    modes = {"optimiser"} if cause.needs_optimiser else {"any", "eager", "graph", "xla"}
    if cause.needs_the_card:
        return modes
    return modes & {"xla"} if cause.modes == {"xla"} else modes - {"xla"}


def _may_meet_condition(call: OpCall, program: Program, entry: Entry) -> bool:
    operands = [program.input(name).value for name in call.operands]
    if not operands:
        return True
    shapes = [list(operand.shape) for operand in operands]
    values = list(map(widened, operands))
    holds = condition_holds(entry.concerns.when.test, values, shapes, name_of(operands[0]))
    return holds is not False


def condition_holds(
    test: str, operands: Sequence[Any], shapes: Sequence[Sequence[int]], dtype: str
) -> bool | None:
    """Put a case's `if` to an op's operands. Return None if it asks for more than they tell."""
    facts = dict(zip("xyz", operands, strict=False))
    try:
        with np.errstate(all="ignore"):
            return bool(eval(test, {**vars(np), **facts, "dtype": dtype, "shapes": shapes}))
    except NameError:
        return None
    except Exception:  # such as a question of floats that is put to strings
        return False


def kin_of(statement: Statement) -> set[str]:
    """Name the statement's op, and the ops that share its code."""
    if not isinstance(statement, OpCall):
        return {label(statement)}
    return {op.name for op in _ops_like(statement)}


def _ops_like(call: OpCall) -> list[Op]:
    return [op for op in (call.op, *OPS.values()) if op.family == call.op.family]
