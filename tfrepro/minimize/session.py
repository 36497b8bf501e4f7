"""`tfrepro minimize`: see the bug, make one script of a project, shrink that, and write it."""

import time
from dataclasses import replace
from pathlib import Path

from tfrepro import destinations, progress
from tfrepro.bugs import Bug, Settings, new_bug
from tfrepro.errors import ToolError, UsageError
from tfrepro.experiments import establish, shrink, traceable
from tfrepro.experiments.ends import labs_to_compare
from tfrepro.experiments.reduction import count_lines
from tfrepro.minimize.answer import Minimized, saved
from tfrepro.model import Options
from tfrepro.source.rewriting import formatted
from tfrepro.targets import Name, Script, Target, resolve_one
from tfrepro.trials.pool import Labs


def minimize(
    script: Name,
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
    attach_data: bool = False,
    python: str | Path | None = None,
    options: Options | None = None,
    corpus: Path | None = None,
) -> Minimized:
    """Shrink a script, a case, or a project's test or command, as `tfrepro minimize` does."""
    started = time.monotonic()
    target = resolve_one(script, corpus, in_project=bool(options and options.requirements) or None)
    target.require_its_device(options, on)
    target.require_python()
    output = _destination(target, output)
    settings = Settings(on, expect, None, factor, patience=patience)
    settings.check()

    def timed(answer: Minimized) -> Minimized:
        return replace(answer, seconds=round(time.monotonic() - started, 1))

    with Labs(options) as labs:
        bad, other = labs_to_compare(labs, settings, tf, python, good)
        held = None
        if target.needs_extracting:
            from tfrepro import extraction  # these import NumPy, and would slow every start
            from tfrepro.minimize import projects

            found = extraction.extract(
                target, settings, bad, other, labs, minutes, jobs=jobs, attach_data=attach_data
            )
            if isinstance(found, extraction.Extracted):
                return timed(projects.as_one_script(found, output))
            if not target.script:
                return timed(
                    projects.as_a_project(found, bad, other, output, attach_data=attach_data)
                )
            held = found
        original = traceable(target.require_script())
        bug = establish(new_bug(settings), original, bad, other)
        answer = _as_a_script(bug, original, output, minutes, jobs)
        left = replace(original, source=original.source.revised(answer.output.read_bytes()))
        if held and left.needs_extracting:
            answer = replace(answer, held_back=held.reason, notes=[*answer.notes, held.note])
        return timed(answer)


def _as_a_script(
    bug: Bug, script: Script, output: Path, minutes: float, jobs: int | None
) -> Minimized:
    lines_before = count_lines(script.source.content)
    progress.say(f"{lines_before} lines show it: {bug.actual}")
    steps: list[bytes] = []
    try:
        shrunk = shrink(bug, script, minutes=minutes, jobs=jobs, on_step=steps.append)
    except (KeyboardInterrupt, ToolError):
        if steps:
            output = destinations.free_name(output)
            destinations.save_script(output, formatted(steps[-1]))
            progress.say(f"Wrote the best so far to {output}. It was not confirmed.")
        raise
    return saved(shrunk, output, lines_before, [*bug.notes, *shrunk.advice])


def _destination(target: Target, output: Path | None) -> Path:
    script = target.source.path if target.script else None
    output = Path(output or (f"{script.stem}_minimal.py" if script else "minimal.py"))
    if script and output.exists() and output.samefile(script):
        raise UsageError(f"-o {output} is the script itself: name another file.")
    destinations.check_file(output)
    return output
