"""`triage` and `import`: from somebody's report to a verdict, or to a case."""

import signal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tfrepro.cli import flags
from tfrepro.cli.answers import Text, show_answer
from tfrepro.cli.commands import SectionedCommand
from tfrepro.errors import ToolError, UsageError

if TYPE_CHECKING:
    from tfrepro.intake import Imported
    from tfrepro.triage import Tracker, Triage

_claim_option = click.option(
    "--claim",
    metavar="EXPRESSION",
    help="What should be true at the script's end, in place of what the report says.",
)


@click.command(cls=SectionedCommand)
@click.argument("source", metavar="FILE_OR_URL")
@click.option("--tf", metavar="RELEASE", help="In place of the one that the report names.")
@click.option("--output", "-o", type=flags.PATH, metavar="DIR", help="[default: triaged_NAME]")
@click.option("--quick", is_flag=True, help="Stop after the first verdict.")
@click.option("--trust", is_flag=True, help="Run the report's code outside the sandbox.")
@_claim_option
@click.option("--shard", metavar="K/N", help="Of many reports, take the K-th of N parts.")
@flags.with_options(
    "device",
    "cuda",
    "extras",
    "variables",
    "data",
    "timeout",
    "memory",
    "fresh",
    "writable",
    "keep",
)
@flags.corpus_option
@flags.json_option
def triage(as_json: bool, shard: str | None, **arguments: Any) -> int:
    """Say whether a report is true, since when, and if it is fixed.

    FILE_OR_URL is a report's text, a notebook, a script, - for stdin, or the address of a GitHub
    issue. It writes a case and a reply, and posts nothing. Exits as `run` does. Ctrl-C keeps the
    verdict that it has.

    For a folder of reports, or the address of a list of issues, it writes one table, and exits with
    0. The same command then carries on, or tries only a release that is new.
    """
    from tfrepro.intake.list_addresses import is_a_list
    from tfrepro.triage import triage

    if Path(arguments["source"]).is_dir() or is_a_list(arguments["source"]):
        return _triage_all(as_json, shard=shard, **arguments)
    if shard:
        raise UsageError("--shard divides many reports: give a folder or a list of issues.")
    found = triage(**arguments)
    show_answer(found, _describe_triage(found), as_json=as_json)
    return 128 + signal.SIGINT if found.interrupted else found.verdict.exit_code


def _triage_all(as_json: bool, claim: str | None, **arguments: Any) -> int:
    from tfrepro.triage import triage_all

    if claim is not None:
        raise UsageError("--claim is about one script: give one report.")
    found = triage_all(**arguments)
    show_answer(found, _describe_tracker(found), as_json=as_json)
    if found.interrupted:
        return 128 + signal.SIGINT
    has_failed = found.notes or any(report.verdict == "error" for report in found.reports)
    return ToolError.exit_code if has_failed else 0


def _describe_tracker(found: "Tracker") -> Text:
    for report in found.reports:
        same = f" of {report.same_as}" if report.same_as else ""
        yield f"{report.name}: {report.status}{same}. {report.summary}"
    yield ""
    yield from (f"Changed: {one.name}: {one.change}" for one in found.reports if one.change)
    yield from found.notes
    yield found.summary or "There are no reports."
    yield f"Wrote {found.table}, {found.page}"


def _describe_triage(found: "Triage") -> Text:
    yield from _describe_claim(found.claim)
    packages = f" with {', '.join(found.packages)}" if found.packages else ""
    yield f"{found.release}{packages}: {found.verdict}"
    if found.detail:
        yield f"  {found.detail}"
    if found.complaints[1:]:
        yield "Each complaint:"
        yield from (f"  {complaint.verdict}: {complaint.text}" for complaint in found.complaints)
    if found.behaviours:
        yield "What the script does:"
        yield from (f"  {behaviour}" for behaviour in found.behaviours)
    if found.verdict == "inconclusive":
        yield "To settle it, say what should be true at its end: --claim 'EXPRESSION'"
    if found.duplicates:
        yield f"May be the same as: {', '.join(found.duplicates)}"
    for case, gpu_status in found.gpu_status.items():
        yield f"  {case}: {gpu_status}"
    for case, causes in found.causes.items():
        for cause in causes:
            yield f"  {case}: {cause}"
    yield from found.notes
    yield ""
    yield found.summary
    written = [str(path) for path in (found.script, found.minimal, found.reply) if path]
    yield f"Wrote {', '.join(written)}"


def _describe_claim(claim: dict[str, str]) -> Text:
    yield f"Claim: {claim['text']}"
    if claim["words"]:
        yield f"  from: {claim['words']}"


@click.command("import", cls=SectionedCommand)
@click.argument("source", metavar="FILE_OR_URL")
@click.option(
    "--output",
    "-o",
    "folder",
    type=flags.PATH,
    required=True,
    metavar="DIR",
    help="The case's folder, which must be new or empty.",
)
@_claim_option
@flags.json_option
def import_(source: str, folder: Path, claim: str | None, as_json: bool) -> None:
    """Turn a bug report into a case. It runs nothing.

    FILE_OR_URL is a report's text, a notebook, a script, - for stdin, or the address of a GitHub
    issue. GITHUB_TOKEN is used if it is set. Exits with 2 if there is no code.
    """
    from tfrepro.intake import import_report

    imported = import_report(source, folder, claim=claim)
    show_answer(imported, _describe_imported(imported), as_json=as_json)


def _describe_imported(imported: "Imported") -> Text:
    yield f"Wrote {imported.folder}: {', '.join(imported.files)}"
    yield f"Release: {imported.release or 'none is named'}"
    yield f"Error: {imported.error or 'none is reported'}"
    yield from _describe_claim(imported.claim)
    for heading, sentences in (("Changed:", imported.changes), ("Left to do:", imported.todo)):
        if sentences:
            yield heading
        for sentence in sentences:
            yield f"  {sentence}"
    yield f"Read repro.py, then run it: {imported.command}"
