"""A cell is wrong only once a script of its own has failed, in a trial of its own."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tfrepro.corpus.lookup import Entry
from tfrepro.envs.cards import takes_one_process
from tfrepro.errors import ToolError, Untestable
from tfrepro.fuzz import scripts, shrink
from tfrepro.fuzz.bench import Bench
from tfrepro.fuzz.causes import ShrunkFailure, known_as
from tfrepro.fuzz.oracles import Fault, Oracle, is_refusal
from tfrepro.fuzz.program import Program
from tfrepro.fuzz.render import render
from tfrepro.fuzz.setups import Execution
from tfrepro.model import Verdict
from tfrepro.results.op_grid import CellVerdict, GridCell
from tfrepro.source.script import Source
from tfrepro.trials.scripts import run_script

_MOST_RUNS = {"eager": 30, "function": 10, "xla": 6}  # to shrink the inputs
_PATIENCE = 3  # times the time-out, so that a busy machine makes no hang
_LONGEST_SUMMARY = 200
_NAMES_OF_THE_RUN = re.compile(
    r"\{\{function_node [^}]*\}\}|__inference_\w+(\[[^\]]*\]?)?| name: *$"
)
_CHANCES = 3  # of a script to fail, since a race may not show at once


@dataclass(frozen=True)
class CellFailure:
    """One input on which a cell's op was wrong."""

    kind: str  # of its input
    oracle: Oracle
    setup: Execution
    fault: Fault
    witness: Execution  # which judges it if NumPy cannot

    @property
    def program(self) -> Program:
        return self.oracle.program


class CellConfirmer:
    """The step that shrinks a cell's failure, writes its script, and runs that."""

    def __init__(self, bench: Bench, folder: Path, cases: Sequence[Entry]) -> None:
        self._bench, self._folder, self._cases = bench, folder, cases

    def establish(self, blank: GridCell, failure: CellFailure) -> GridCell | None:
        """Give the wrong cell, or None if the failure does not come again."""
        failure = self._shrunk(failure)
        cpu = self._on_the_cpu(failure) if failure.setup.on_card else None
        text = self._script(blank, failure, cpu)
        if not self._fails_alone(text, failure.fault):
            return None
        script = scripts.save_script(self._folder, "_".join(blank.place), text)
        summary = brief(failure.fault.text)
        if failure.fault.kind == "disagreement":
            summary += f", which it gives {failure.witness}"
        case = known_as(self._cause(failure, cpu), self._bench.subject.lab.version, self._cases)
        return blank.changed(
            verdict="wrong",
            inputs=(failure.kind,),
            summary=summary,
            script=script.name,
            case=case,
            gpu_status=next((entry.gpu_status for entry in self._cases if entry.id == case), None),
            cpu=cpu,
        )

    def _again(self, failure: CellFailure, oracle: Oracle, setup: Execution) -> CellFailure | None:
        """Run the oracle's program in that setup, and give its failure if it is like this one."""
        fault = oracle.fault_in(self._bench.run(oracle.program, setup))
        if fault and failure.fault.is_like(fault):
            return replace(failure, oracle=oracle, setup=setup, fault=fault)
        return None

    def _shrunk(self, failure: CellFailure) -> CellFailure:
        if failure.kind == "large" or failure.fault.kind in ("hang", "crash"):
            return failure  # each run is slow
        smallest = failure

        def fails(program: Program) -> bool:
            nonlocal smallest
            witness = None if program.has_reference else self._bench.run(program, failure.witness)
            found = self._again(failure, Oracle(program, witness), failure.setup)
            smallest = found or smallest
            return found is not None

        passes = (lambda program: _around(program, smallest.fault.element), shrink.smaller_inputs)
        shrink.shrink(failure.program, fails, passes, _MOST_RUNS[failure.setup.mode])
        return smallest

    def _on_the_cpu(self, failure: CellFailure) -> CellVerdict:
        outcome = self._bench.run(failure.program, Execution(failure.setup.mode, on_cpu=True))
        if is_refusal(outcome):
            return "refused"
        return "wrong" if failure.oracle.fault_in(outcome) else "right"

    def _cause(self, failure: CellFailure, cpu: CellVerdict | None) -> ShrunkFailure:
        """Find the other setups that fail alike, by which a case is told from its neighbours."""
        wrong, right = [failure.setup], list[Execution]()
        others = {"function": ["eager", "function-unoptimised"], "xla": ["eager"]}
        for mode in others.get(failure.setup.mode, []) if failure.fault.kind != "hang" else []:
            setup = replace(failure.setup, mode=mode)
            if self._again(failure, failure.oracle, setup):
                wrong.append(setup)
            else:
                right.append(setup)
        if cpu not in (None, "wrong"):
            right.append(Execution(failure.setup.mode, on_cpu=True))
        return ShrunkFailure(failure.program, failure.fault, tuple(wrong), tuple(right))

    def _script(self, cell: GridCell, failure: CellFailure, cpu: CellVerdict | None) -> str:
        subject, fault = self._bench.subject, failure.fault
        what = f"{cell.op} in {cell.dtype}"
        if cell.mode == "gradient":
            what = f"The gradient of {what}"
        title = f"{what} {scripts.COMPLAINTS[fault.kind]} {failure.setup}"
        story = f"Seen on TensorFlow {subject.lab.version}."
        if fault.kind == "disagreement":
            story += f" The bounds are from what it gives {failure.witness}. Either may be wrong."
        elif cpu:
            story += f" On the CPU it is {cpu}."
        code = render(failure.program, failure.setup, subject.dialect)
        body = scripts.checking(code, fault, failure.oracle)
        return scripts.tidied(scripts.assemble(title, story, failure.setup, body))

    def _fails_alone(self, text: str, fault: Fault) -> bool:
        subject = self._bench.subject
        source = Source(self._folder / "cell.py", text.encode(), alone=True)
        if subject.lab.card and takes_one_process(subject.lab.card):
            self._bench.start_anew()  # or the script would find the card taken
        expected = scripts.symptom_of(fault)
        timeout = _PATIENCE * subject.timeout
        for _ in range(_CHANCES):
            outcome = run_script(subject.lab, source, expect=expected, timeout=timeout)
            if outcome.verdict == Verdict.REPRODUCED:
                return True
            if outcome.verdict == Verdict.ERROR:
                raise ToolError(outcome.reason)
            if outcome.verdict == Verdict.UNTESTABLE and not outcome.symptom:
                raise Untestable(outcome.reason)
        return False


def brief(message: str) -> str:
    """Cut an error of TensorFlow's down to what differs from one cause to the next."""
    if kernel := re.search(r"No registered '(\w+)' OpKernel for '?(\w+)", message):
        return f"no kernel of {kernel[1]} for {kernel[2]} with these types"
    plain = _NAMES_OF_THE_RUN.sub("", message)
    return textwrap.shorten(plain, _LONGEST_SUMMARY, placeholder="...")


def _around(program: Program, element: tuple[int, ...]) -> Iterator[Program]:
    """Offer the wrong element alone, and then its row, as suits an elementwise op."""
    shapes = {given.value.shape for given in program.inputs}
    if len(shapes) > 1 or not element or len(shapes.pop()) != len(element):
        return
    cut = tuple(slice(index, index + 1) for index in element)
    for part in (cut, cut[:1]):
        inputs = tuple(replace(given, value=given.value[part]) for given in program.inputs)
        if inputs[0].value.size:
            yield replace(program, inputs=inputs)
