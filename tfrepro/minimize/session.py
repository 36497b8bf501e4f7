"""A minimisation from start to end: see the bug, shrink, format, confirm, write."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tfrepro import progress
from tfrepro.corpus.targets import resolve_one, source_of
from tfrepro.errors import Inconclusive, ToolError, UsageError
from tfrepro.minimize import classes, expressions, structure
from tfrepro.minimize.criteria import Criterion
from tfrepro.minimize.differences import SameDifferenceInOutput, SameExtraCost
from tfrepro.minimize.failures import SameFailure
from tfrepro.minimize.formatting import formatted
from tfrepro.minimize.program import Program
from tfrepro.minimize.reducer import Pass, Reducer
from tfrepro.minimize.values import replace_by_values
from tfrepro.results.machine import cores
from tfrepro.storage import write_atomically
from tfrepro.trials import Options
from tfrepro.trials.lab import Lab, one_subject
from tfrepro.trials.scripts import check_pattern

_MOST_JOBS = 4  # tries beside a successful one are wasted
_MOST_ATTEMPTS = 3


@dataclass(frozen=True, kw_only=True)
class Minimized:
    output: Path
    lines_before: int  # blank lines are not counted
    lines: int
    symptom: str
    tries: int
    seconds: float
    finished: bool  # False if the time budget ended it
    notes: list[str]


def minimize(
    script: str | Path,
    tf: str | None = None,
    output: Path | None = None,
    *,
    good: str | None = None,
    on: str = "symptom",
    expect: str | None = None,
    factor: float = 1.5,
    minutes: float = 10,
    jobs: int | None = None,
    python: str | Path | None = None,
    options: Options | None = None,
    corpus: Path | None = None,
) -> Minimized:
    """Shrink a script, or a case's repro.py, as `tfrepro minimize` does."""
    started = time.monotonic()
    source = source_of(resolve_one(str(script), corpus))
    start = Program(source.require_python(), source.content)
    output = _destination(source.path, output)
    check_question(on, good, expect, factor)
    with open_labs(tf, python, good, options) as (bad_lab, good_lab):
        criterion = criterion_for(source.path, bad_lab, good_lab, on, expect, factor)
        start = criterion.establish(start)
        progress.say(f"{count_lines(start.content)} lines show it: {criterion.actual}")
        shrinking = Shrinking(criterion, start, minutes, jobs)
        try:
            result = shrinking.run()
        except (KeyboardInterrupt, ToolError):
            if shrinking.best is not start:
                write_atomically(output, formatted(shrinking.best.content))
                progress.say(f"Wrote the best so far to {output}. It was not confirmed.")
            raise
    write_atomically(output, result.content)
    return Minimized(
        output=output,
        lines_before=count_lines(start.content),
        lines=count_lines(result.content),
        symptom=criterion.actual,
        tries=shrinking.tries,
        seconds=round(time.monotonic() - started, 1),
        finished=shrinking.finished,
        notes=criterion.notes + criterion.advice,
    )


def count_lines(content: bytes) -> int:
    return sum(bool(line.strip()) for line in content.splitlines())


def _destination(script: Path, output: Path | None) -> Path:
    if output is None:
        output = Path(f"{script.stem}_minimal.py")
        if output.exists():
            raise UsageError(f"{output} exists already: name the file to write with -o.")
    if output.exists() and (output.is_dir() or output.samefile(script)):
        what = "a folder" if output.is_dir() else "the script itself"
        raise UsageError(f"-o {output} is {what}: name another file.")
    if not output.absolute().parent.is_dir():
        raise UsageError(f"The folder of {output} does not exist: create it first.")
    return output


def check_question(on: str, good: str | None, expect: str | None, factor: float) -> None:
    check_pattern(expect)
    if on not in ("symptom", "output", "time", "memory"):
        raise UsageError(f"--on {on} is unknown: choose symptom, output, time or memory.")
    if on != "symptom" and (good is None or expect is not None):
        raise UsageError(f"--on {on} compares two releases: give --good, and no --expect.")
    if not factor > 1:
        raise UsageError(f"--factor {factor:g} is no change: give more than 1.")


@contextlib.contextmanager
def open_labs(
    tf: str | None, python: str | Path | None, good: str | None, options: Options | None
) -> Iterator[tuple[Lab, Lab | None]]:
    bad, other = one_subject(tf, python), one_subject(good, None) if good is not None else None
    if bad == other:
        raise UsageError(f"--tf and --good are both {bad}: give two releases.")
    with Lab(bad, options) as bad_lab, contextlib.ExitStack() as stack:
        yield bad_lab, stack.enter_context(Lab(other, options)) if other else None


def criterion_for(
    path: Path, bad: Lab, good: Lab | None, on: str, expect: str | None, factor: float
) -> Criterion:
    if on == "symptom" or good is None:
        return SameFailure(path, bad, good, expect)
    if on == "output":
        return SameDifferenceInOutput(path, bad, good)
    return SameExtraCost(path, bad, good, "time" if on == "time" else "memory", factor)


def tiers_of_passes(values: Pass) -> list[list[Pass]]:
    """Whole statements go first, since each one that goes takes many smaller tries with it."""
    return [
        [structure.keep_the_relevant, structure.drop_unused, structure.drop_statements],
        [structure.unwrap_blocks, structure.inline_functions, expressions.drop_parameters],
        [classes.dissolve_classes],
        [expressions.shrink_numbers, expressions.shrink_lists],
        [expressions.skip_operations, expressions.drop_arguments, values],
        [structure.inline_variables],  # last, since it costs names
    ]


class Shrinking:
    def __init__(
        self, criterion: Criterion, start: Program, minutes: float, jobs: int | None = None
    ) -> None:
        self._criterion = criterion
        self._started = time.monotonic()
        self._lines = count_lines(start.content)
        self.finished = False
        self._reducer = Reducer(
            start,
            criterion.holds,
            allows=criterion.allows,
            out_of_time=lambda: time.monotonic() > self._started + 60 * minutes,
            on_step=self._show,
            jobs=(jobs or min(cores(), _MOST_JOBS)) if criterion.can_share_the_machine else 1,
        )

    @property
    def best(self) -> Program:
        return self._reducer.best

    @property
    def tries(self) -> int:
        return self._reducer.tries

    def run(self) -> Program:
        """The smallest script that was confirmed, formatted."""
        tiers = tiers_of_passes(replace_by_values(self._criterion.output_of))
        for attempts_left in reversed(range(_MOST_ATTEMPTS + 1)):
            if attempts_left:
                self.finished = self._reducer.run(tiers)
            progress.say("Confirming the result in a new process")
            if result := self._confirmed(self.best):
                return result
            if len(self._reducer.steps) == 1:
                break
            progress.say("It does not hold up: going back to the last step that does")
            self._reducer.step_back(lambda program: bool(self._confirmed(program)))
            self._criterion.be_stricter()
        raise Inconclusive("The bug showed, but does not hold up in new processes: try --fresh.")

    def _confirmed(self, program: Program) -> Program | None:
        program = replace(program, content=formatted(program.content))
        return program if self._criterion.confirm(program) else None

    def _show(self, program: Program) -> None:
        if (lines := count_lines(program.content)) != self._lines:
            self._lines = lines
            seconds = time.monotonic() - self._started
            progress.say(f"{lines} lines after {self.tries} tries, {seconds:.0f} s")
