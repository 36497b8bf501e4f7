"""A minimisation from start to end: see the bug, shrink, format, confirm, write."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tfrepro import destinations, progress
from tfrepro.algorithms.reduction import Pass, Reducer
from tfrepro.errors import Inconclusive, ToolError, UsageError
from tfrepro.minimize.bug import Bug
from tfrepro.model import Options
from tfrepro.output.scrubbing import for_file, for_script
from tfrepro.question import Settings, new_question
from tfrepro.shrinking import expressions, structure
from tfrepro.shrinking.draft import Draft
from tfrepro.shrinking.values import replace_by_values
from tfrepro.source.rewriting import as_utf8, formatted
from tfrepro.source.script import Source, parse
from tfrepro.targets import resolve_one
from tfrepro.trials.lab import Lab, one_subject
from tfrepro.trials.machine import cores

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
    patience: float = Settings.patience,
    minutes: float = 10,
    jobs: int | None = None,
    python: str | Path | None = None,
    options: Options | None = None,
    corpus: Path | None = None,
) -> Minimized:
    """Shrink a script, or a case's repro.py, as `tfrepro minimize` does."""
    started = time.monotonic()
    resolved = resolve_one(script, corpus, in_project=False)
    resolved.require_its_device(options, on)
    target, settings = (
        resolved.require_script(),
        Settings(on, expect, None, factor, patience=patience),
    )
    target.source.require_python()
    output = _destination(target.source.path, output)
    question = new_question(settings)
    with open_labs(settings, tf, python, good, options) as labs:
        bug = Bug(question, target, *labs)
        start = bug.start
        progress.say(f"{count_lines(start.content)} lines show it: {question.actual}")
        shrinking = Shrinking(bug, minutes, jobs)
        try:
            result = shrinking.run()
        except (KeyboardInterrupt, ToolError):
            if shrinking.best is not start:
                output = destinations.free_name(output)
                destinations.save_script(output, formatted(shrinking.best.content))
                progress.say(f"Wrote the best so far to {output}. It was not confirmed.")
            raise
        result, remarks = _as_private_as_it_can_be(result, bug)
    output = destinations.free_name(output)
    destinations.save_script(output, result.content, is_confirmed=True)
    return Minimized(
        output=output,
        lines_before=count_lines(start.content),
        lines=count_lines(result.content),
        symptom=question.actual,
        tries=shrinking.tries,
        seconds=round(time.monotonic() - started, 1),
        finished=shrinking.finished,
        notes=question.notes + bug.advice + remarks,
    )


def count_lines(content: bytes) -> int:
    return sum(bool(line.strip()) for line in content.splitlines())


def _destination(script: Path, output: Path | None) -> Path:
    output = Path(output or f"{script.stem}_minimal.py")
    if output.exists() and output.samefile(script):
        raise UsageError(f"-o {output} is the script itself: name another file.")
    destinations.check_file(output)
    return output


def _as_private_as_it_can_be(result: Draft, bug: Bug) -> tuple[Draft, list[str]]:
    """Take secrets and home folders out of the result, as far as it still shows the bug."""
    text = Source(Path(), result.content, alone=True).text
    if (scrubbed := for_file(text)) == text:
        return result, []
    kept = (
        "It needs a path in your home folder, or a value that may be secret, so it has kept that."
    )
    candidates = {
        as_utf8(scrubbed): "Secrets or home folders were taken out of it.",
        for_script(result.content): kept,
    }
    for content, remark in candidates.items():
        draft = replace(result, content=content)
        if content == result.content or (parse(content) and bug.confirm(draft)):
            return draft, [remark]
    return result, [kept]


@contextlib.contextmanager
def open_labs(
    settings: Settings,
    tf: str | None,
    python: str | Path | None,
    good: str | None,
    options: Options | None,
) -> Iterator[tuple[Lab, Lab | None]]:
    settings.require_a_change()
    if settings.on != "symptom" and good is None:
        raise UsageError(f"--on {settings.on} compares two releases: give --good.")
    bad, other = one_subject(tf, python), one_subject(good, None) if good is not None else None
    if bad == other:
        raise UsageError(f"--tf and --good are both {bad}: give two releases.")
    with Lab(bad, options) as bad_lab, contextlib.ExitStack() as stack:
        yield bad_lab, stack.enter_context(Lab(other, options)) if other else None


def tiers_of_passes(values: Pass[Draft]) -> list[list[Pass[Draft]]]:
    """Whole statements go first, since each one that goes takes many smaller tries with it."""
    return [
        [structure.keep_the_relevant, structure.drop_unused, structure.drop_statements],
        [structure.unwrap_blocks, structure.inline_functions, expressions.drop_parameters],
        [structure.dissolve_classes],
        [expressions.shrink_numbers, expressions.shrink_lists],
        [expressions.skip_operations, expressions.drop_arguments, values],
        [structure.inline_variables],  # last, since it costs names
    ]


class Shrinking:
    def __init__(self, bug: Bug, minutes: float, jobs: int | None = None) -> None:
        self._bug, start = bug, bug.start
        self._started = time.monotonic()
        self._lines = count_lines(start.content)
        self.finished = False
        self._reducer = Reducer(
            start,
            bug.holds,
            allows=bug.allows,
            out_of_time=lambda: time.monotonic() > self._started + 60 * minutes,
            on_step=self._show,
            jobs=(jobs or min(cores(), _MOST_JOBS)) if bug.question.can_share_the_machine else 1,
        )

    @property
    def best(self) -> Draft:
        return self._reducer.best

    @property
    def tries(self) -> int:
        return self._reducer.tries

    def run(self) -> Draft:
        """The smallest script that was confirmed, formatted."""
        tiers = tiers_of_passes(replace_by_values(self._bug.output_of))
        for attempts_left in reversed(range(_MOST_ATTEMPTS + 1)):
            if attempts_left:
                self.finished = self._reducer.run(tiers)
            progress.say("Confirming the result in a new process")
            if result := self._confirmed(self.best):
                return result
            if len(self._reducer.steps) == 1:
                break
            progress.say("It does not hold up: going back to the last step that does")
            self._reducer.step_back(lambda draft: bool(self._confirmed(draft)))
            self._bug.question.be_stricter()
        raise Inconclusive("The bug showed, but does not hold up in new processes: try --fresh.")

    def _confirmed(self, draft: Draft) -> Draft | None:
        draft = replace(draft, content=formatted(draft.content))
        return draft if self._bug.confirm(draft) else None

    def _show(self, draft: Draft) -> None:
        if (lines := count_lines(draft.content)) != self._lines:
            self._lines = lines
            seconds = time.monotonic() - self._started
            progress.say(f"{lines} lines after {self.tries} tries, {seconds:.0f} s")
