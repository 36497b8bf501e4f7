"""The cost of a script or a workload on one release, as something to sample."""

import ast
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from tfrepro.errors import ToolError, Untestable, UsageError
from tfrepro.measure.comparison import Timer
from tfrepro.measure.repro import Repro, Workload, warmed_timer
from tfrepro.trials import Reproduced, Verdict
from tfrepro.trials.lab import Lab
from tfrepro.trials.scripts import ScriptRun, run_script
from tfrepro.trials.source import Source

Cost = Literal["time", "memory"]

# Added to both sides, so that a ratio of two trifles, such as a fork's page faults, is near 1.
_TRIFLE = {"time": 0.02, "memory": 30e6}


@dataclass(frozen=True)
class Call:
    """A workload as the command line names it: `start_up` or `start_up(depth=2)`."""

    name: str
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> Self:
        with contextlib.suppress(SyntaxError, ValueError):
            match ast.parse(text.strip(), mode="eval").body:
                case ast.Name(id=name):
                    return cls(name)
                case ast.Call(func=ast.Name(id=name), args=args, keywords=keywords):
                    kwargs = {str(each.arg): ast.literal_eval(each.value) for each in keywords}
                    return cls(name, tuple(map(ast.literal_eval, args)), kwargs)
        raise UsageError(f"--workload {text!r} is no call: write it like 'start_up(depth=2)'.")


@dataclass(frozen=True)
class Gauge:
    source: Source
    cost: Cost
    workload: Call | None = None

    @contextlib.contextmanager
    def on(self, lab: Lab, *, fresh: bool = False) -> Iterator[Timer]:
        """Raises `Untestable` if the work fails there."""
        if self.workload is None:
            self._run_script(lab, fresh=False)  # a first run also pays for reading from disk
            yield lambda: self._run_script(lab, fresh=fresh)
            return
        with lab.folder_for(self.source) as folder:
            repro = Repro(lab, self.source, folder).using(fresh=fresh)
            workload = Workload(repro, self.workload.name, self.workload.args, self.workload.kwargs)
            try:
                if self.cost == "memory":
                    yield lambda: _peak_memory(workload) + _TRIFLE["memory"]
                else:
                    with workload._started() as trial:
                        yield warmed_timer(trial)
            except Reproduced as failure:
                raise Untestable(f"it fails: {failure}") from failure

    def _run_script(self, lab: Lab, *, fresh: bool) -> float:
        run = run_script(lab, self.source, fresh=fresh)
        if run.verdict == Verdict.ERROR:
            raise ToolError(run.reason)
        if run.verdict != Verdict.CLEAN:
            raise Untestable(run.reason or f"it fails: {run.symptom}")
        return cost_of(run, self.cost)


def cost_of(run: ScriptRun, cost: Cost) -> float:
    if cost == "time":
        return run.seconds + _TRIFLE["time"]
    if run.memory is None:
        raise Untestable("its memory cannot be measured here")
    return run.memory + _TRIFLE["memory"]


def _peak_memory(workload: Workload) -> float:
    with workload._started() as trial:
        trial.request("time", steps=10)
        if (peak := trial.request("peak_memory")) is None:
            raise Untestable("memory can be measured on Linux only")
        return float(peak)
