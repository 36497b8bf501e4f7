"""`diff`: what an upgrade does, to the corpus's cases or to a project."""

from pathlib import Path
from typing import Any

import click

from tfrepro.cli import flags
from tfrepro.cli.answers import show_answer
from tfrepro.cli.commands import TakesACommand
from tfrepro.errors import UsageError
from tfrepro.model import Options


@click.command(cls=TakesACommand)
@click.argument("old")
@click.argument("new")
@click.argument("command", required=False, metavar="[TARGET | -- COMMAND]")
@click.option(
    "--on",
    type=click.Choice(["symptom", "time"]),
    default="symptom",
    help="With time, also find the tests that got slower.",
)
@flags.cost_options
@click.option(
    "--output",
    "-o",
    "outputs",
    multiple=True,
    type=flags.PATH,
    help="Write .md, .xml (JUnit) or .json.",
)
@flags.trial_options
@click.option(
    "--results", "files", multiple=True, type=flags.PATH, help="Use these, not the corpus's."
)
@flags.corpus_option
@flags.json_option
def diff(
    command: Any, outputs: tuple[Path, ...], files: tuple[Path, ...], as_json: bool, **given: Any
) -> int:
    """Say what an upgrade from release OLD to NEW breaks and fixes.

    With a COMMAND such as pytest, that is asked of the project in the current folder, and it exits
    with 1 if anything breaks. Without one it lists the known bugs and the cells of the op grid
    that change, and runs nothing.
    """
    if command is None:
        if outputs or given["options"] != Options() or given["on"] != "symptom":
            raise UsageError("Those options are for a project: add its command, as in `-- pytest`.")
        from tfrepro.cli import known_changes

        known = known_changes.look_up(given["old"], given["new"], files, given["corpus"])
        show_answer(known, known_changes.describe(known, given["corpus"]), as_json=as_json)
        return 0
    if files:
        raise UsageError("--results is for the corpus, and a command is run anew: drop one.")
    from tfrepro.upgrade import formats, upgrade

    for path in outputs:
        formats.check_destination(path)
    found = upgrade(command=command, **given)
    show_answer(found, [formats.as_text(found)], as_json=as_json)
    for path in outputs:
        formats.export(found, path)
    return found.exit_code
