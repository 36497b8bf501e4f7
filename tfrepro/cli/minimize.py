"""`minimize` and `report`."""

from dataclasses import asdict
from typing import Any

import click

from tfrepro.cli import shared

bug_options = shared.stacked(
    click.option("--tf", metavar="RELEASE", help="One with the bug.  [default: latest]"),
    shared.python_option,
    click.option("--good", metavar="RELEASE", help="One without the bug, older or newer."),
    shared.question_options,
    click.option(
        "--minutes",
        type=click.FloatRange(0, min_open=True),
        default=10,
        show_default=True,
        help="The time budget for shrinking.",
    ),
    shared.trial_options,
    shared.corpus_option,
    shared.json_option,
)


@click.command()
@click.argument("script")
@click.option("--output", "-o", type=shared.PATH, help="[default: SCRIPT_minimal.py]")
@click.option("--jobs", "-j", type=click.IntRange(1), help="Tries at a time.")
@bug_options
def minimize(as_json: bool, **arguments: Any) -> None:
    """Shrink a script while it still shows the same bug.

    Exits with 125, and writes nothing, if the script does not show one.
    """
    from tfrepro.minimize import minimize

    found = minimize(**arguments)
    if as_json:
        shared.print_json(asdict(found) | {"output": str(found.output)})
        return
    lines = [
        found.output.read_text(errors="replace"),
        f"Wrote {found.output}: {found.lines_before} lines to {found.lines}, "
        f"in {found.seconds:.0f} s and {found.tries} tries.",
        f"Confirmed in a new process: {found.symptom}",
        *([] if found.finished else ["The time ran out: minimize the result to go on."]),
        *found.notes,
    ]
    shared.show_lines(*lines)


@click.command()
@click.argument("target")
@click.option("--output", "-o", type=shared.PATH, default="report", help="[default: report]")
@click.option("--bisect", is_flag=True, help="Find the releases that bound the bug.")
@click.option("--minimize", is_flag=True, help="Shrink the script first.")
@click.option("--thorough", is_flag=True, help="Let hypothesis explore and shrink the example.")
@click.option("--notebook", is_flag=True, help="Also write repro.ipynb.")
@click.option("--nightly/--no-nightly", default=True, help="Whether to try the nightly.")
@bug_options
def report(as_json: bool, **arguments: Any) -> None:
    """Write a bug report for a script, a case or one of its tests. It posts nothing.

    Exits with 125, and writes nothing, if the bug does not show.
    """
    from tfrepro.report import report

    found = report(**arguments)
    files = [str(path) for path in found.files]
    if as_json:
        shared.print_json(asdict(found) | {"files": files})
        return
    lines = [f"Shown in a new process: {found.symptom}", f"On the nightly: {found.nightly}"]
    lines += [*found.notes, f"Wrote {', '.join(files)}. Read them before you post."]
    shared.show_lines(*lines)


COMMANDS = [minimize, report]
