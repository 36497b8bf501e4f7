"""Runs many programs in one child, and starts another when that one dies."""

import collections
import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from tfrepro.experiments.switches import ONEDNN
from tfrepro.fuzz.ops.op import Array, Op
from tfrepro.fuzz.program import Program, has_control_flow
from tfrepro.fuzz.render import render, render_inputs, render_part
from tfrepro.fuzz.setups import Dialect, Execution, spellings
from tfrepro.model import Reproduced, Symptom
from tfrepro.source.script import Source
from tfrepro.trials import machine
from tfrepro.trials.lab import Lab
from tfrepro.trials.trial import Trial

TIMEOUT = 20.0  # a program takes a fraction of a second
_RUNS_IN_A_CHILD = 2000  # TensorFlow keeps something of each, but a new child starts slowly
_OPTIMISER_FAILED = re.compile(r"(?i)(optimiz|grappler|remapper|folding).*(fail|error)")
_NOT_VECTORIZED = re.compile(
    r"expected to be (not )?loop invariant|[Nn]o (registered )?converter"
    r"|Required handle data not set|stack a variant-dtype tensor"  # of a branch inside an op
)
RUNNER = Path(__file__).with_name("runner.py")


@dataclass(frozen=True)
class Computed:
    """What one run of a program gave."""

    values: list[Array] = field(default_factory=list)
    static: list[list[int | None] | None] = field(default_factory=list)
    failure: Symptom | None = None
    declined: bool = False  # the failure is within what the mode's documentation warns of
    device: str = ""  # whose memory holds the result, where that was asked


@dataclass(frozen=True)
class FuzzedRelease:
    """A release, ready to be fuzzed."""

    lab: Lab
    dialect: Dialect
    # Whether the caller asks, op by op, if the parts of the CUDA stack that it needs have passed.
    checks_parts: bool = False

    @classmethod
    def survey(cls, lab: Lab, ops: list[Op], *, checks_parts: bool = False) -> "FuzzedRelease":
        """Ask the release which of the ops it has, and under which names."""
        lab.prepare()
        subject = cls(lab, Dialect(lab.version), checks_parts)
        names = sorted({name for op in ops for name in op.api_names})
        with Bench(subject) as bench:
            setup = Execution("session", subject.onednn_settings[0])
            there = bench.call(setup, "existing", [s for name in names for s in spellings(name)])
        found = {name: next((s for s in spellings(name) if s in there), None) for name in names}
        renamed = {name: spelling for name, spelling in found.items() if spelling}
        missing = frozenset(found.keys() - renamed.keys())
        dialect = Dialect(lab.version, renamed, missing, lab.options.device == "gpu")
        return cls(lab, dialect, checks_parts)

    def has(self, op: Op) -> bool:
        return self.dialect.missing.isdisjoint(op.api_names)

    @property
    def timeout(self) -> float:
        return self.lab.options.timeout or TIMEOUT

    @property
    def logs_warnings(self) -> bool:
        return self.lab.spec().options.variables.get("TF_CPP_MIN_LOG_LEVEL", "0") in ("0", "1")

    @property
    def onednn_settings(self) -> list[bool | None]:
        chosen = ONEDNN in self.lab.spec().options.variables
        free = self.dialect.since(2, 5) and not chosen and self.lab.options.device == "cpu"
        return [False, True] if free else [None]


class Bench:
    """Runs programs on a release, for one thread at a time."""

    def __init__(self, subject: FuzzedRelease) -> None:
        self.subject = subject
        self._children: dict[bool | None, tuple[Trial, contextlib.ExitStack]] = {}
        self._runs: collections.Counter[bool | None] = collections.Counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.start_anew()

    def run(self, program: Program, setup: Execution) -> Computed:
        code = render(program, setup, self.subject.dialect)
        try:
            reply = self.call(setup, "execute", code.prepare, code.step, code.static_shapes)
        except Reproduced as death:
            self._retire(setup.onednn)
            return Computed(failure=death.symptom)
        return _computed(reply, program, setup)

    def run_twins(self, programs: Sequence[Program], setup: Execution) -> list[Computed]:
        """Run programs that differ only in the values that they are fed."""
        code = render(programs[0], setup, self.subject.dialect)
        inputs = [render_inputs(program) for program in programs[1:]]
        arguments = (code.prepare, inputs, code.tensors, code.static_shapes)
        try:
            replies = self.call(setup, "execute_twins", *arguments, runs=len(programs))
        except Reproduced as death:
            self._retire(setup.onednn)
            if len(programs) == 1:
                return [Computed(failure=death.symptom)]
            return [self.run_twins([program], setup)[0] for program in programs]
        return [_computed(reply, programs[0], setup) for reply in replies]

    def compile_together(
        self, families: Sequence[Sequence[Program]], setup: Execution
    ) -> list[list[Computed]] | None:
        """Run each family of twins, with one compilation for all. None if anything goes amiss."""
        dialect = self.subject.dialect
        parts = [render_part(twins[0], dialect, on_card=setup.on_card) for twins in families]
        inputs = [[render_inputs(program) for program in twins[1:]] for twins in families]
        runs = sum(map(len, families))
        replies = self._try(setup, "execute_compiled", parts, inputs, setup.device, runs=runs)
        if replies is None:
            return None
        return [
            [_computed(reply, twins[0], setup) for reply in own]
            for twins, own in zip(families, replies, strict=True)
        ]

    def start_anew(self) -> None:
        """End the children. After some errors CUDA fails whatever it is asked."""
        for onednn in list(self._children):
            self._retire(onednn)

    def run_together(self, programs: Sequence[Program], setup: Execution) -> list[Computed]:
        """Run them in one tf.function. If anything goes amiss there, run each alone."""
        shared = self._run_shared(programs, setup) if len(programs) > 1 else None
        return shared or [self.run(program, setup) for program in programs]

    def call(self, setup: Execution, function: str, *arguments: Any, runs: int = 1) -> Any:
        with machine.shared():  # not between calls, when another run's timed trial may go ahead
            trial = self._child(setup)
            trial.take_output()
            self._runs[setup.onednn] += runs
            return trial.call(function, *arguments)

    def _try(self, setup: Execution, function: str, *arguments: Any, runs: int) -> Any:
        """Call a function that runs many programs. Give None if it fails, for whichever of them."""
        try:
            return self.call(setup, function, *arguments, runs=runs)
        except Reproduced as failure:
            if failure.symptom.kind != "exception":
                self._retire(setup.onednn)
            return None

    def _run_shared(self, programs: Sequence[Program], setup: Execution) -> list[Computed] | None:
        parts = [render_part(program, self.subject.dialect) for program in programs]
        replies = self._try(setup, "execute_together", parts, runs=len(parts))
        if replies is None:
            return None
        # A pass of the optimiser that one program upsets is dropped for the whole graph.
        _, log = self._children[setup.onednn][0].take_output()
        if _OPTIMISER_FAILED.search(log):
            return None
        return [Computed(reply["values"], reply["static"]) for reply in replies]

    def _child(self, setup: Execution) -> Trial:
        if self._runs[setup.onednn] >= _RUNS_IN_A_CHILD:
            self._retire(setup.onednn)
        if setup.onednn not in self._children:
            self._children[setup.onednn] = self._start(setup)
        return self._children[setup.onednn][0]

    def _retire(self, onednn: bool | None) -> None:
        del self._runs[onednn]
        if child := self._children.pop(onednn, None):
            child[1].close()

    def _start(self, setup: Execution) -> tuple[Trial, contextlib.ExitStack]:
        lab, source = self.subject.lab, Source(RUNNER, alone=True)
        with contextlib.ExitStack() as stack:
            workspace = stack.enter_context(lab.workspace(source))
            call = ["existing"] if self.subject.checks_parts else []  # which needs no part
            trial = stack.enter_context(lab.trial(workspace, extra=setup.variables, call=call))
            trial.load()
            trial.timeout = self.subject.timeout
            return trial, stack.pop_all()


def _computed(reply: dict[str, Any], program: Program, setup: Execution) -> Computed:
    if "error" in reply:
        failure = Symptom("exception", reply["error"], reply["message"])
        return Computed(failure=failure, declined=_is_past_limits(program, setup, failure))
    return Computed(reply["values"], reply["static"], device=reply.get("device", ""))


def _is_past_limits(program: Program, setup: Execution, failure: Symptom) -> bool:
    """Say whether `vectorized_map` failed on something that its documentation excludes."""
    if setup.mode != "vectorized":
        return False
    return has_control_flow(program) or bool(_NOT_VECTORIZED.search(failure.message))
