"""Tells whether two failures have the same cause, from what is left of them after shrinking."""

from dataclasses import dataclass

from tfrepro.fuzz.oracles import Fault
from tfrepro.fuzz.program import Call, Program, Statement, label, walk
from tfrepro.fuzz.setups import Execution

_TELLING_WORDS = 5  # a message this long names its cause by itself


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

    def explains(self, program: Program, fault: Fault, setup: Execution) -> bool:
        """Whether this is enough to make that program fail, which spares shrinking it."""
        if not self.fault.is_like(fault) or setup.mode not in self.modes:
            return False
        if setup in self.right or program.order < self.program.order:
            return False
        return self.families <= _families(program)

    def is_same_as(self, other: "Cause") -> bool:
        if self.explains(other.program, other.fault, other.wrong[0]):
            return True
        if not (self.fault.is_like(other.fault) and self.modes & other.modes):
            return False
        if self.fault.kind in ("exception", "crash"):
            telling = len(self.fault.signature.split()) >= _TELLING_WORDS
            return telling or bool(self.families & other.families)
        # A rewrite starts from one op, and looks at whatever feeds it.
        ends = {_family(each.program.statements[-1]) for each in (self, other)}
        return self.needs_optimiser and other.needs_optimiser and len(ends) == 1


def _family(statement: Statement) -> str:
    return statement.op.family if isinstance(statement, Call) else label(statement)


def _families(program: Program) -> frozenset[str]:
    return frozenset(map(_family, walk(program.statements)))
