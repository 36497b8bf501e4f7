"""When a smaller script still shows the same bug."""

import math
import re
from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path

from tfrepro.errors import Inconclusive, ToolError
from tfrepro.minimize.program import Edit, Program
from tfrepro.trials import Verdict
from tfrepro.trials.lab import Lab
from tfrepro.trials.scripts import ScriptRun, run_script
from tfrepro.trials.source import Source

# An edit can make an endless loop, so a try gets only so much longer than the first script took.
_PATIENCE, _LEAST_SECONDS = 10, 5.0


class Criterion(ABC):
    """`establish` comes first, and raises `Inconclusive` if the script shows no such bug."""

    can_share_the_machine = True

    def __init__(self, path: Path, bad: Lab, good: Lab | None) -> None:
        self.path, self.bad, self.good = path, bad, good
        self.name = str(path)  # what messages call the script
        self.expected = self.actual = ""  # in a line each
        self.shown: ScriptRun | None = None  # the latest run that was checked to show the bug
        self.notes: list[str] = []  # on the bug
        self.advice: list[str] = []  # on shrinking it further
        self._timeout: float | None = None

    @abstractmethod
    def establish(self, program: Program) -> Program: ...

    @abstractmethod
    def holds(self, program: Program) -> bool:
        """The quick check of each try."""

    @abstractmethod
    def confirm(self, program: Program) -> bool:
        """The thorough check of a result, in new processes."""

    @abstractmethod
    def shows_on(self, lab: Lab, program: Program) -> bool:
        """Of a third release. Raises `Untestable` if it is like neither of the others."""

    def allows(self, program: Program, edit: Edit) -> bool:
        return True

    def be_stricter(self) -> None:  # noqa: B027  (most have no luck to guard against)
        """A step has passed `holds` and then failed `confirm`."""

    def output_of(self, content: bytes) -> str:
        return self._run(self.bad, content, timeout=self._timeout).stdout

    def _run(
        self, lab: Lab, content: bytes, *, fresh: bool = False, timeout: float | None = None
    ) -> ScriptRun:
        source = Source(self.path, content)
        # With these set already, a script that sets them before its import can be forked.
        extra = {} if fresh else source.early_variables
        run = run_script(lab, source, fresh=fresh, timeout=timeout, extra=extra)
        if run.verdict == Verdict.ERROR:
            raise ToolError(run.reason)
        return run

    def _allow_for(self, seconds: float) -> None:
        limit = self.bad.options.timeout or math.inf
        self._timeout = min(limit, max(_LEAST_SECONDS, _PATIENCE * seconds))

    def _no_bug(self, lab: Lab, what: str) -> Inconclusive:
        return Inconclusive(f"On {lab.subject}, {self.name} {what}")


def with_culprit(program: Program, line: int | None) -> Program:
    return replace(program, culprit=program.origins_at(line))


def words_of(message: str) -> list[str]:
    """A message without what shrinking changes: numbers, shapes, paths and the names of nodes."""
    varying = r"\{\{.*?\}\}|\[\[.*|\[Op:.*|\(defined at.*|'[^']*'|\"[^\"]*\"|\S*[/\d]\S*"
    return re.findall(r"[A-Za-z]{2,}", re.sub(varying, " ", message))
