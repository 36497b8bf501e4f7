"""Writes what has become of a project: one script, or else the smallest project."""

import itertools
import os
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from tfrepro import extraction
from tfrepro.experiments.reduction import count_lines
from tfrepro.minimize.answer import Minimized, saved
from tfrepro.output.files import copy
from tfrepro.source.data_files import is_data, on_withheld
from tfrepro.trials.lab import Lab


def as_one_script(found: extraction.Extracted, output: Path) -> Minimized:
    answer = saved(found.shrunk, output, _lines_run(found.seen), found.notes)
    return replace(answer, tries=found.tries, own_values=found.own_values)


def as_a_project(
    held: extraction.HeldBack,
    bad: Lab,
    good: Lab | None,
    output: Path,
    *,
    attach_data: bool,
) -> Minimized:
    """Write the smallest project into a new folder, named as the script would have been."""
    names = (output.with_name(output.stem + (f"_{n}" if n > 1 else "")) for n in itertools.count(1))
    folder = next(name for name in names if not os.path.lexists(name))
    with tempfile.TemporaryDirectory(prefix="tfrepro-") as scratch:
        smallest = extraction.smallest_project(
            held.seen, bad, good, Path(scratch), held.minutes_left
        )
        files = sorted(
            path.relative_to(scratch) for path in Path(scratch).rglob("*") if path.is_file()
        )
        withheld = [] if attach_data else list(filter(is_data, files))
        for file in files:
            if file not in withheld:
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                copy(Path(scratch, file), folder / file)
    notes = [
        *held.seen.notes,
        held.note,
        f"Run `{smallest.project.name}` there. It has your project's names.",
    ]
    if withheld:
        notes.append(on_withheld(withheld))
    return Minimized(
        output=folder,
        lines_before=_lines_run(held.seen),
        lines=_count_in(folder.rglob("*.py")),
        symptom=str(held.seen.symptom or "it behaves otherwise than on the good release"),
        tries=smallest.tries,
        seconds=0,  # the session sets it
        finished=smallest.finished,
        notes=notes,
        held_back=held.reason,
    )


def _lines_run(seen: extraction.ProjectBug) -> int:
    """Count the lines of the modules that the run has read."""
    files = seen.target.files_to_post(seen.outcome)
    own = count_lines(seen.target.source.content) if seen.target.script else 0
    return own + _count_in(file for file in files if file.suffix == ".py")


def _count_in(modules: Iterable[Path]) -> int:
    return sum(count_lines(module.read_bytes()) for module in modules)
