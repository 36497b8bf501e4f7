"""The programs in which a known bug is likely to show again."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from packaging.version import Version

from tfrepro.corpus.lookup import Entry
from tfrepro.corpus.matching.programs import carriers_of, is_a_carrier
from tfrepro.fuzz.causes import ShrunkFailure, condition_holds, kin_of
from tfrepro.fuzz.ops.op import Op
from tfrepro.fuzz.program import OpCall, Program, Statement, label, walk
from tfrepro.fuzz.reference import Undefined, evaluate_everywhere
from tfrepro.fuzz.setups import CARRIERS, MODES, Execution

# Some programs of a pattern still run, since they may show another bug too.
KEPT_NEAR_A_CASE = 1 / 3
KEPT_NEAR_A_FINDING = 1 / 10

_GRAPHS = frozenset(MODES) - {"eager"}
_MODES_OF_A_CASE = {
    "any": frozenset(MODES),
    "eager": frozenset({"eager"}),
    "graph": _GRAPHS,
    "optimiser": frozenset({"function", "session", *CARRIERS}),
    "xla": frozenset({"xla"}),
}
_LABELS_OF_CONTROL_FLOW = {
    "cond": {"cond"},
    "while_loop": {"while_loop", "TensorArray"},
    "TensorArray": {"TensorArray"},
}


@dataclass(frozen=True)
class BugPattern:
    """The programs that resemble a known bug, and the share of them that is still run."""

    needs: tuple[frozenset[str], ...]  # a statement with one label of each set
    modes: frozenset[str]
    kept: float  # the share of its programs that still run
    order: int = 0  # the least
    dtypes: frozenset[str] = frozenset()  # if any, one of those statements gives such a type
    test: str = ""  # a case's `if`, which the operands of one of those statements meet

    def may_hold(self, labels: set[str]) -> bool:
        return not any(map(labels.isdisjoint, self.needs))

    def holds(self, program: Program, setups: Iterable[Execution]) -> bool:
        if program.order < self.order or self.modes.isdisjoint(setup.mode for setup in setups):
            return False
        met = [s for s in walk(program.statements) if any(label(s) in n for n in self.needs)]
        if not self.may_hold(set(map(label, met))):
            return False
        if self.dtypes and self.dtypes.isdisjoint(statement.dtype for statement in met):
            return False
        return not self.test or any(_meets(self.test, statement, program) for statement in met)


def of_cases(entries: Iterable[Entry], version: Version, ops: Sequence[Op]) -> Iterator[BugPattern]:
    """Yield a pattern for each case that affects this release, and that a program can show."""
    labels: dict[str, set[str]] = {}
    for op in ops:
        for api in op.api_names[:1]:
            labels.setdefault(api.rpartition(".")[2], set()).add(op.name)
    labels |= {op.name: {op.name} for op in ops} | _LABELS_OF_CONTROL_FLOW
    for entry in entries:
        if entry.is_of_cost or not entry.is_in(version):
            continue
        when = entry.concerns.when
        carried = frozenset(mode for mode, name in CARRIERS.items() if name in carriers_of(entry))
        modes = carried or _MODES_OF_A_CASE[when.mode]
        needs = tuple(
            frozenset(op_name for name in names for op_name in labels.get(name, ()))
            for api, names in zip(entry.concerns.apis, entry.concerns.names, strict=True)
            if not is_a_carrier(api)
        )
        # A case that names one op and no more would claim every use of it.
        is_narrow = len(needs) > 1 or when.order or when.test or "eager" not in modes
        if needs and all(needs) and is_narrow:
            yield BugPattern(needs, modes, KEPT_NEAR_A_CASE, when.order, test=when.test)


def of_finding(cause: ShrunkFailure, failed: Program) -> BugPattern:
    """Make the pattern of a finding.

    `failed` is a program that showed it, perhaps with other types than the first one did.
    """
    needs = tuple(dict.fromkeys(frozenset(kin_of(s)) for s in walk(cause.program.statements)))
    statements = (*walk(cause.program.statements), *walk(failed.statements))
    dtypes = frozenset(
        statement.dtype for statement in statements if any(label(statement) in n for n in needs)
    )
    modes = frozenset(cause.modes)
    return BugPattern(needs, modes, KEPT_NEAR_A_FINDING, cause.program.order, dtypes)


def _meets(test: str, statement: Statement, program: Program) -> bool:
    if not isinstance(statement, OpCall):
        return False
    try:
        values = evaluate_everywhere(program)
    except Undefined:
        return False
    operands = [values[name] for name in statement.operands]
    dtypes = {given.name: given.dtype for given in program.inputs}
    dtypes |= {statement.name: statement.dtype for statement in walk(program.statements)}
    shapes = [operand.shape for operand in operands]
    dtype = dtypes.get(statement.operands[0], statement.dtype)
    return bool(condition_holds(test, operands, shapes, dtype))
