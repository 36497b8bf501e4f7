"""Measures the time or the memory of a target, and compares it between two labs."""

import ast
import contextlib
import math
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tfrepro.bugs.settings import Settings
from tfrepro.corpus import Case
from tfrepro.errors import Inconclusive, ToolError, Untestable, UsageError
from tfrepro.measure.comparison import Comparison, Timer, compare, format_ratio
from tfrepro.measure.repro import Repro, Workload, warmed_timer
from tfrepro.measure.sequential import Budget
from tfrepro.model import Reproduced, Verdict
from tfrepro.source.parsing import expression_tree
from tfrepro.source.script import Source
from tfrepro.targets import Target
from tfrepro.trials import machine
from tfrepro.trials.lab import Lab

# Added to both sides, so that a ratio of two trifles, such as a fork's page faults, is near 1.
TRIFLE = {"time": 0.02, "memory": 30e6}


@dataclass(frozen=True)
class Sampler:
    """The cost of one target. Its methods raise `Untestable` where the target fails."""

    target: Target
    settings: Settings

    def sample(self, lab: Lab, timeout: float | None = None) -> float:
        """Run the whole target once, and give its cost."""
        outcome = self.target.run(lab, timeout=timeout)
        if outcome.verdict == Verdict.ERROR:
            raise ToolError(outcome.reason)
        if outcome.verdict != Verdict.CLEAN:
            failure = Reproduced(outcome.symptom) if outcome.symptom else None
            raise Untestable(outcome.reason or f"it fails: {outcome.symptom}") from failure
        cost = outcome.seconds if self.settings.on == "time" else outcome.memory
        if cost is None:
            raise Untestable("its memory cannot be measured here")
        return cost + TRIFLE[self.settings.on]

    @contextlib.contextmanager
    def timer(self, lab: Lab, *, warm: bool = True) -> Iterator[Timer]:
        """Give what takes one sample of the target, or of its workload."""
        if not self.settings.workload:
            if warm:
                self.sample(lab)  # a first run also pays for reading from disk
            yield lambda: self.sample(lab)
            return
        name, args, kwargs = parse_call(self.settings.workload)
        source = self.target.require_script().source
        if not source.defines(name):
            raise UsageError(f"{source.path} has no workload {name}: check the name.")
        with lab.workspace(source) as workspace:
            workload = Workload(Repro(lab, workspace), name, args, kwargs)
            try:
                if self.settings.on == "memory":
                    yield lambda: _peak_memory(workload) + TRIFLE["memory"]
                else:
                    with workload._started() as trial:
                        yield warmed_timer(trial)
            except Reproduced as failure:
                raise Untestable(f"it fails: {failure}") from failure

    def least(self, lab: Lab, enough: float) -> float:
        """Give the least of a few samples, which is near the truth since noise only adds."""
        least = math.inf
        with machine.exclusive(), self.timer(lab, warm=False) as sample:
            for _ in range(3):
                least = min(least, sample())
                if not enough <= least <= 3 * enough:
                    break
        return least

    def compare(self, subject: Lab, control: Lab, bound: float) -> Comparison:
        """Sample in interleaved rounds, until it is known whether the ratio is over the bound."""
        for lab in (subject, control):  # a build need not have the machine to itself
            lab.with_packages(self.target.requirements).prepare()
        patience = self.settings.patience
        budget = Budget(rounds=1000, patience=patience, seconds=min(30, patience))
        with machine.exclusive(), self.timer(subject) as one, self.timer(control) as other:
            return compare(one, other, bound, budget, random.Random())

    def compare_anew(self, costly: Lab, cheap: Lab, bound: float) -> Comparison:
        """See a difference again in new workers, since two can differ by luck all their lives.

        Raises `Inconclusive` if it does not show.
        """
        for lab in (costly, cheap):
            lab.close()
        found = self.compare(costly, cheap, bound)
        if found.ratio.side != "above":
            raise Inconclusive(
                f"The {self.settings.on} changes gradually, or by chance: in new processes "
                f"{costly.title} takes {format_ratio(found.ratio)} that of {cheap.title}."
                + self.so_far(found, bound)
            )
        return found

    def advice(self, found: Comparison, bound: float) -> str:
        """Say what an undecided comparison lacked."""
        more_time = f"give more time, as with --patience {4 * self.settings.patience:g}"
        if found.ratio.ran_out_of_time:
            return f"{found.ratio.rounds} rounds were too few, so {more_time}"
        return f"that is too near {bound:.3g}x to tell: change --factor, or {more_time}"

    def so_far(self, found: Comparison, bound: float) -> str:
        """Give the advice as a further sentence, if the comparison is undecided."""
        return "" if found.ratio.side else f" So far {self.advice(found, bound)}."


def _peak_memory(workload: Workload) -> float:
    with workload._started() as trial:
        trial.request("time", steps=10)
        if (peak := trial.request("peak_memory")) is None:
            raise Untestable("memory can be measured on Linux only")
        return float(peak)


def parse_call(text: str) -> tuple[str, tuple[Any, ...], dict[str, Any]]:
    """Read a workload as the command line names it: `start_up` or `start_up(depth=2)`."""
    with contextlib.suppress(SyntaxError, ValueError):
        match expression_tree(text.strip()):
            case ast.Name(id=name):
                return name, (), {}
            case ast.Call(func=ast.Name(id=name), args=args, keywords=keywords):
                kwargs = {str(word.arg): ast.literal_eval(word.value) for word in keywords}
                return name, tuple(map(ast.literal_eval, args)), kwargs
    raise UsageError(f"--workload {text!r} is no call: write it like 'start_up(depth=2)'.")


def default_workload(case: Case) -> str | None:
    """Name the first function of repro.py that the tests measure and that needs no arguments."""
    tests = "".join(Source(path).text for path in case.test_files)
    measured = set(re.findall(r"(\w+)\.workload\b", tests))
    for node in Source(case.repro).require_python().body:
        match node:
            case ast.FunctionDef(name=name, args=ast.arguments(args=args, defaults=defaults)):
                if name in measured and len(args) == len(defaults):
                    return name
    return None
