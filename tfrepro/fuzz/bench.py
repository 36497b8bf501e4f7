"""Runs many programs in one child, and starts another when that one dies."""

import contextlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from tfrepro.fuzz.ops.op import Array, Op
from tfrepro.fuzz.program import Program
from tfrepro.fuzz.render import render
from tfrepro.fuzz.setups import ONEDNN, Dialect, Execution, spellings
from tfrepro.model import Reproduced, Symptom
from tfrepro.source.script import Source
from tfrepro.trials import machine
from tfrepro.trials.lab import Lab
from tfrepro.trials.trial import Trial

TIMEOUT = 20.0  # a program takes a fraction of a second
_PROGRAMS_IN_A_CHILD = 400  # TensorFlow keeps something of each
_RUNNER = Path(__file__).with_name("runner.py")


@dataclass(frozen=True)
class Computed:
    values: list[Array] = field(default_factory=list)
    static: list[list[int | None] | None] = field(default_factory=list)
    failure: Symptom | None = None


@dataclass(frozen=True)
class Fuzzed:
    """A release, ready to be fuzzed."""

    lab: Lab
    dialect: Dialect

    @classmethod
    def survey(cls, lab: Lab, ops: list[Op]) -> "Fuzzed":
        """Ask the release which of the ops it has, and under which names."""
        lab.prepare()
        subject = cls(lab, Dialect(lab.version))
        names = sorted({name for op in ops for name in op.api_names})
        with Bench(subject) as bench:
            setup = Execution("session", subject.onednn_settings[0])
            there = bench.call(setup, "existing", [s for name in names for s in spellings(name)])
        found = {name: next((s for s in spellings(name) if s in there), None) for name in names}
        renamed = {name: spelling for name, spelling in found.items() if spelling}
        missing = frozenset(found.keys() - renamed.keys())
        return cls(lab, Dialect(lab.version, renamed, missing, lab.options.device == "gpu"))

    def has(self, op: Op) -> bool:
        return self.dialect.missing.isdisjoint(op.api_names)

    @property
    def timeout(self) -> float:
        return self.lab.options.timeout or TIMEOUT

    @property
    def onednn_settings(self) -> list[bool | None]:
        chosen = ONEDNN in self.lab.spec().options.variables
        free = self.dialect.since(2, 5) and not chosen and self.lab.options.device == "cpu"
        return [False, True] if free else [None]


class Bench:
    """Runs programs on a release, for one thread."""

    def __init__(self, subject: Fuzzed) -> None:
        self.subject = subject
        self._children: dict[bool | None, tuple[Trial, contextlib.ExitStack]] = {}
        self._runs = 0
        self._turn = contextlib.ExitStack()

    def __enter__(self) -> Self:
        self._turn.enter_context(machine.shared())
        return self

    def __exit__(self, *_: object) -> None:
        with self._turn:
            self.restart()

    def restart(self) -> None:
        """The next program gets a child in which nothing has run."""
        self._runs = 0
        while self._children:
            self._children.popitem()[1][1].close()

    def run(self, program: Program, setup: Execution) -> Computed:
        code = render(program, setup, self.subject.dialect)
        if self._runs >= _PROGRAMS_IN_A_CHILD:
            self.restart()
        self._runs += 1
        self._turn.close()  # another run's timed trial may be waiting, and our children are idle
        self._turn.enter_context(machine.shared())
        try:
            reply = self.call(setup, "execute", code.prepare, code.step, code.static_shapes)
        except Reproduced as death:
            self.restart()
            return Computed(failure=death.symptom)
        if "error" in reply:
            return Computed(failure=Symptom("exception", reply["error"], reply["message"]))
        return Computed(reply["values"], reply["static"])

    def call(self, setup: Execution, function: str, *arguments: Any) -> Any:
        if setup.onednn not in self._children:
            self._children[setup.onednn] = self._start(setup)
        trial, _ = self._children[setup.onednn]
        return trial.call(function, *arguments)

    def _start(self, setup: Execution) -> tuple[Trial, contextlib.ExitStack]:
        lab, source = self.subject.lab, Source(_RUNNER, alone=True)
        with contextlib.ExitStack() as stack:
            workspace = stack.enter_context(lab.workspace(source))
            trial = stack.enter_context(lab.trial(workspace, extra=setup.variables))
            trial.load()
            trial.timeout = self.subject.timeout
            return trial, stack.pop_all()
