"""Runs one op's cells, and gives each its verdict."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tfrepro.errors import Untestable
from tfrepro.fuzz.bench import Bench, Computed
from tfrepro.fuzz.op_grid.evidence import CellConfirmer, CellFailure, brief
from tfrepro.fuzz.op_grid.samples import Batch, Sample, gradient_batches, value_batches
from tfrepro.fuzz.ops import OPS
from tfrepro.fuzz.ops.op import Op
from tfrepro.fuzz.oracles import CrashOracle, Oracle, is_refusal
from tfrepro.fuzz.setups import Execution
from tfrepro.results.op_grid import GridCell
from tfrepro.source.script import Source
from tfrepro.trials import stack_faults


@dataclass
class Row:
    """What came of one op."""

    cells: list[GridCell] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)  # why some of its cells are missing


@dataclass
class _Tally:
    """What the samples of one cell have shown so far."""

    passed: list[str] = field(default_factory=list)  # their kinds
    refusals: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    on_the_card: bool = False


class Judge:
    """The maker of a grid's rows: it runs an op on its samples, and gives each cell a verdict."""

    def __init__(self, bench: Bench, evidence: CellConfirmer) -> None:
        self._bench, self._evidence = bench, evidence
        self._on_a_card = bench.subject.dialect.on_gpu
        self._outcomes: dict[tuple[Sample, Execution], list[Computed]] = {}
        self._compiled_alone: set[Op] = set()  # since XLA refused one of their types or shapes

    def row(self, op: Op, modes: Sequence[str]) -> Row:
        row = Row()
        for dtype in op.dtypes:
            values = functools.cache(functools.partial(value_batches, op, dtype))
            for mode in modes:
                batches = gradient_batches(op, dtype) if mode == "gradient" else values()
                blank = GridCell(op=op.name, dtype=dtype, mode=mode, verdict="undefined")
                try:
                    row.cells.append(self._cell(blank, op, batches))
                except Untestable as obstacle:  # the stack's failure, and not the op's
                    row.obstacles.append(str(obstacle))
                    self._bench.start_anew()
            self._outcomes.clear()
        return row

    def _cell(self, blank: GridCell, op: Op, batches: Sequence[Batch]) -> GridCell:
        subject = self._bench.subject
        mode = "eager" if blank.mode == "gradient" else blank.mode
        setup = Execution(mode, on_card=self._on_a_card)
        if not batches:
            return blank
        if not subject.has(op) or subject.lab.version.release < op.since:
            return blank.changed(verdict="refused", summary="this release lacks it")
        if mode not in subject.dialect.modes:
            return blank.changed(verdict="refused", summary="this release lacks the mode")
        if self._on_a_card:
            needs = f"{op.code} {mode}".encode()
            subject.lab.require_parts(Source(Path("op.py"), needs, alone=True))
        if mode == "xla" and subject.dialect.since(2, 5) and op not in self._compiled_alone:
            self._screen(op, batches, setup)
        tally = _Tally()
        for failure in self._failures(batches, setup, tally):
            if wrong := self._evidence.establish(blank, failure):
                return wrong
            tally.doubts.append(f"its script did not repeat this: {brief(failure.fault.text)}")
        return self._settled(blank, tally)

    def _screen(self, op: Op, batches: Sequence[Batch], setup: Execution) -> None:
        """Compile the batches as one, since most of XLA's time is a fixed cost.

        Only what passes is kept. Whatever else happens must happen again alone.
        """
        due = [batch for batch in batches if (batch[0], setup) not in self._outcomes]
        due = [batch for batch in due if not isinstance(batch[0].oracle, CrashOracle)]
        if len(due) < 2:
            return
        families = [[sample.program for sample in batch] for batch in due]
        answers = self._bench.compile_together(families, setup)
        if answers is None:
            self._compiled_alone.add(op)
            return
        for batch, outcomes in zip(due, answers, strict=True):
            pairs = zip(batch, outcomes, strict=True)
            if all(sample.oracle.accepts(outcome) for sample, outcome in pairs):
                self._outcomes[batch[0], setup] = outcomes

    def _failures(
        self, batches: Sequence[Batch], setup: Execution, tally: _Tally
    ) -> Iterator[CellFailure]:
        """Run the batches one by one, and note in the tally all that is no failure."""
        for batch in batches:
            if tally.refusals and not tally.passed and batch[0].kind != "ordinary":
                return  # the type has no kernel
            outcomes = self._run(batch, setup)
            refused = [outcome.failure for outcome in outcomes if is_refusal(outcome)]
            tally.refusals += map(str, refused[:1])
            for number, (sample, outcome) in enumerate(zip(batch, outcomes, strict=True)):
                if is_refusal(outcome):
                    continue
                oracle = self._oracle(batch, number, setup)
                fault = oracle.fault_in(outcome)
                if not fault:
                    if isinstance(oracle, CrashOracle):
                        continue
                    if oracle.program.has_reference or oracle.witness:
                        tally.passed.append(sample.kind)
                    tally.on_the_card |= "CPU:0" not in outcome.device.split("device:")
                elif fault.kind == "hang" and sample.kind == "large":
                    continue  # it may only be slow
                elif fault.kind == "disagreement" and _is_the_usual_witness(setup):
                    tally.doubts.append(f"XLA differs, and NumPy lacks the op: {fault.text}")
                else:
                    yield CellFailure(sample.kind, oracle, setup, fault, _witness_for(setup))

    def _oracle(self, batch: Batch, number: int, setup: Execution) -> Oracle:
        """Make a sample's oracle. Where NumPy lacks the op, an unrelated kernel is the witness."""
        sample = batch[number]
        if sample.program.has_reference:
            return sample.oracle
        witness = self._run(batch, _witness_for(setup))[number]
        return Oracle(sample.program, witness) if sample.oracle.accepts(witness) else sample.oracle

    def _run(self, batch: Batch, setup: Execution) -> list[Computed]:
        if (batch[0], setup) not in self._outcomes:
            outcomes = self._bench.run_twins([sample.program for sample in batch], setup)
            self._outcomes[batch[0], setup] = outcomes
            if setup.on_card:
                self._check_the_stack(outcomes)
        return self._outcomes[batch[0], setup]

    def _check_the_stack(self, outcomes: Sequence[Computed]) -> None:
        for outcome in outcomes:
            if outcome.failure:
                stack_faults.check_failure(outcome.failure.message)
                if stack_faults.is_out_of_memory(outcome.failure.message):
                    raise Untestable("the card ran out of memory: give fewer --jobs")
                if not is_refusal(outcome):
                    self._bench.start_anew()
        if any(map(is_refusal, outcomes)):
            self._require_the_card()

    def _require_the_card(self) -> None:
        """Raise if the card is gone, since it then refuses every op as if a kernel were missing."""
        (outcome,) = self._bench.run_twins([_canary().program], Execution("eager", on_card=True))
        if not _canary().oracle.accepts(outcome):
            raise Untestable(f"the card cannot add two numbers ({brief(str(outcome.failure))})")

    def _settled(self, blank: GridCell, tally: _Tally) -> GridCell:
        if tally.doubts:
            return blank.changed(summary=tally.doubts[0])
        if "ordinary" in tally.passed:
            ran_on = ("gpu" if tally.on_the_card else "cpu") if self._on_a_card else None
            inputs = tuple(dict.fromkeys(tally.passed))
            return blank.changed(verdict="right", inputs=inputs, ran_on=ran_on)
        if tally.refusals:
            return blank.changed(verdict="refused", summary=brief(tally.refusals[0]))
        return blank.changed(summary="NumPy lacks the op, and XLA cannot judge it")


@functools.cache
def _canary() -> Sample:
    return value_batches(OPS["add"], "float32")[0][0]


def _is_the_usual_witness(setup: Execution) -> bool:
    """Say whether a setup is the one by which ops without a reference are judged.

    The CPU's own kernel is what such an op means, so no disagreement shows it to be wrong.
    """
    return setup.mode != "xla" and not setup.on_card


def _witness_for(setup: Execution) -> Execution:
    if _is_the_usual_witness(setup):
        return replace(setup, mode="xla")
    return Execution("eager", on_cpu=setup.on_card)
