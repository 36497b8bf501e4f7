"""`import`."""

from dataclasses import asdict
from pathlib import Path

import click

from tfrepro.cli import shared


@click.command("import")
@click.argument("source", metavar="FILE_OR_URL")
@click.option(
    "--output",
    "-o",
    "folder",
    type=shared.PATH,
    required=True,
    metavar="DIR",
    help="The case's folder, which must be new or empty.",
)
@shared.json_option
def import_(source: str, folder: Path, as_json: bool) -> None:
    """Turn a bug report into a case. Runs nothing.

    FILE_OR_URL is a report's text, a notebook, a script, - for stdin, or the address of a GitHub
    issue. GITHUB_TOKEN is used if it is set. Exits with 2 if there is no code.
    """
    from tfrepro.intake import import_report

    imported = import_report(source, folder)
    if as_json:
        shared.print_json(asdict(imported) | {"folder": str(imported.folder)})
        return
    lines = [
        f"Wrote {imported.folder}: {', '.join(imported.files)}",
        f"Release: {imported.release or 'none is named'}",
        f"Error: {imported.error or 'none is reported'}",
    ]
    for heading, sentences in (("Changed:", imported.changes), ("Left to do:", imported.todo)):
        if sentences:
            lines += [heading, *(f"  {sentence}" for sentence in sentences)]
    lines.append(f"Read repro.py, then run it: {imported.command}")
    shared.show_lines(*lines)


COMMANDS: list[click.Command] = [import_]
