"""`minimize` and `report`: from your script to something that can be posted."""

from typing import TYPE_CHECKING, Any

import click

from tfrepro.cli import flags
from tfrepro.cli.answers import Text, show_answer
from tfrepro.cli.commands import TakesACommand
from tfrepro.model.units import counted

if TYPE_CHECKING:
    from tfrepro.minimize import Minimized
    from tfrepro.report import Report


_attach_data_option = click.option(
    "--attach-data", is_flag=True, help="Let your data go with it, if the bug needs that."
)


@click.command(cls=TakesACommand)
@click.argument("script", metavar="TARGET | -- COMMAND")
@click.option("--output", "-o", type=flags.PATH, help="[default: SCRIPT_minimal.py, minimal.py]")
@_attach_data_option
@flags.jobs_option(None, "Tries at a time.")
@flags.bug_options
def minimize(as_json: bool, **arguments: Any) -> None:
    """Shrink a script or a project to a few lines with the same bug.

    Exits with 125, and writes nothing, if the target does not show one.
    """
    from tfrepro.minimize import minimize

    found = minimize(**arguments)
    show_answer(found, _describe_minimized(found), as_json=as_json)


def _describe_minimized(found: "Minimized") -> Text:
    yield found.output.read_text(errors="replace") if found.output.is_file() else ""
    yield (
        f"Wrote {found.output}: {counted(found.lines_before, 'line')} to {found.lines}, "
        f"in {found.seconds:.0f} s and {counted(found.tries, 'try', 'tries')}."
    )
    if found.output.is_dir():
        yield f"It shows: {found.symptom}"
    else:
        yield f"Confirmed in a new process: {found.symptom}"
    if not found.finished:
        yield "The time ran out: minimize the result to go on."
    yield from found.notes


@click.command(cls=TakesACommand)
@click.argument("target", metavar="TARGET | -- COMMAND")
@click.option("--output", "-o", type=flags.PATH, default="report", help="[default: report]")
@click.option("--bisect", is_flag=True, help="Find the releases that bound the bug.")
@click.option("--minimize", is_flag=True, help="Shrink it to one short script first.")
@_attach_data_option
@flags.thorough_option
@click.option("--notebook", is_flag=True, help="Also write repro.ipynb.")
@click.option("--nightly/--no-nightly", default=True, help="Whether to try the nightly.")
@click.option("--explain/--no-explain", default=True, help="Whether to look for the cause.")
@flags.bug_options
def report(as_json: bool, **arguments: Any) -> None:
    """Write a bug report that is ready to post. It posts nothing.

    It takes a script, a case, a test or a project's command. Without --tf it tries the latest
    release, then those that the target names, and with --bisect searches older ones. Exits with
    125, and writes nothing, if the bug does not show.
    """
    from tfrepro.report import report

    found = report(**arguments)
    show_answer(found, _describe_report(found), as_json=as_json)


def _describe_report(found: "Report") -> Text:
    yield f"Shown in a new process: {found.symptom}"
    yield f"On the nightly: {found.nightly}"
    if cause := found.cause:
        yield f"Cause: it depends on {cause}" if cause.kind == "switch" else f"Cause: {cause}"
        if cause.workaround:
            yield f"Workaround: {cause.workaround}"
    yield from found.notes
    yield f"Title: {found.title}"
    yield f"Tracker: {found.tracker}"
    yield f"Wrote {', '.join(map(str, found.files))}. Read them before you post."
    yield from found.left_to_do
    yield f"This address opens a new issue, filled in: {found.address}"
