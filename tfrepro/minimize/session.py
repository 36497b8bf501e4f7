"""`tfrepro minimize`: see the bug, shrink the script, take out what is private, and write it."""

import time
from dataclasses import dataclass
from pathlib import Path

from tfrepro import destinations, progress
from tfrepro.bugs import Settings, new_bug
from tfrepro.errors import ToolError, UsageError
from tfrepro.experiments import Shrunk, establish, shrink, traceable
from tfrepro.experiments.ends import labs_to_compare
from tfrepro.experiments.reduction import count_lines
from tfrepro.model import Options
from tfrepro.output.scrubbing import for_file, for_script
from tfrepro.source.parsing import parse
from tfrepro.source.rewriting import as_utf8, formatted
from tfrepro.targets import resolve_one
from tfrepro.trials.pool import Labs


@dataclass(frozen=True, kw_only=True)
class Minimized:
    """The answer of `tfrepro minimize`."""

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
    original = traceable(resolved.require_script())
    output = _destination(original.source.path, output)
    bug = new_bug(Settings(on, expect, None, factor, patience=patience))
    lines_before = count_lines(original.source.content)
    with Labs(options) as labs:
        bug = establish(bug, original, *labs_to_compare(labs, bug.settings, tf, python, good))
        progress.say(f"{lines_before} lines show it: {bug.actual}")
        steps: list[bytes] = []
        try:
            shrunk = shrink(bug, original, minutes=minutes, jobs=jobs, on_step=steps.append)
        except (KeyboardInterrupt, ToolError):
            if steps:
                output = destinations.free_name(output)
                destinations.save_script(output, formatted(steps[-1]))
                progress.say(f"Wrote the best so far to {output}. It was not confirmed.")
            raise
        content, remarks = _as_private_as_it_can_be(shrunk)
    output = destinations.free_name(output)
    destinations.save_script(output, content, is_confirmed=True)
    return Minimized(
        output=output,
        lines_before=lines_before,
        lines=count_lines(content),
        symptom=shrunk.bug.actual,
        tries=shrunk.tries,
        seconds=round(time.monotonic() - started, 1),
        finished=shrunk.finished,
        notes=[*bug.notes, *shrunk.advice, *remarks],
    )


def _destination(script: Path, output: Path | None) -> Path:
    output = Path(output or f"{script.stem}_minimal.py")
    if output.exists() and output.samefile(script):
        raise UsageError(f"-o {output} is the script itself: name another file.")
    destinations.check_file(output)
    return output


def _as_private_as_it_can_be(shrunk: Shrunk) -> tuple[bytes, list[str]]:
    """Take secrets and home folders out of the result, as far as it still shows the bug."""
    source = shrunk.script.source
    scrubbed = for_file(source.text)
    if scrubbed == source.text:
        return source.content, []
    kept = (
        "It needs a path in your home folder, or a value that may be secret, so it has kept that."
    )
    candidates = {
        as_utf8(scrubbed): "Secrets or home folders were taken out of it.",
        for_script(source.content): kept,
    }
    for content, remark in candidates.items():
        if content == source.content:
            break
        if parse(content) and shrunk.still_shows(content):
            return content, [remark]
    return source.content, [kept]
