"""`diagnose`, `bisect`, `explain`, `minimize`, `report`, `triage`, `import` and `fuzz`."""

import signal
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tfrepro.cli import shared
from tfrepro.errors import Inconclusive
from tfrepro.output import streams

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


if TYPE_CHECKING:
    pass


@click.command(cls=shared.TakesACommand)
@click.argument("target", metavar="TARGET | -- COMMAND")
@click.option("--good", metavar="RELEASE", help="One without the bug, older or newer.")
@click.option("--bad", metavar="RELEASE", help="One with the bug.")
@click.option("--package", metavar="NAME", help="Search this package's releases instead.")
@click.option("--tf", metavar="RELEASE", help="The TensorFlow for --package.  [default: latest]")
@shared.question_options
@click.option("--workload", metavar="CALL", help="What to measure, such as 'start_up(depth=2)'.")
@click.option("--confidence", default=0.99, show_default=True, help="For a flaky bug.")
@click.option("--all", "every", is_flag=True, help="Try every minor line, to find every boundary.")
@click.option("--nightly", is_flag=True, help="Narrow down to release candidates and nightlies.")
@click.option("--blame", is_flag=True, help="Swap Python, NumPy, Keras and protobuf across it.")
@shared.trial_options
@shared.corpus_option
@shared.json_option
def bisect(as_json: bool, **arguments: Any) -> int:
    """Find the release that broke a script, a case or a project, and the one that fixed it.

    An end that is left out is searched for. Exits with 125 if there is no boundary.
    """
    from tfrepro.bisect import bisect

    found = bisect(**arguments)
    if as_json:
        streams.show_json(found.to_json())
    else:
        streams.show(found.to_markdown().rstrip())
    return 0 if found.boundaries else Inconclusive.exit_code


@click.command(cls=shared.TakesACommand)
@click.argument("target", metavar="TARGET | -- COMMAND")
@click.option(
    "--good", required=True, metavar="RELEASE", help="One without the bug, older or newer."
)
@click.option("--bad", required=True, metavar="RELEASE", help="One with the bug.")
@click.option(
    "--output", "-o", type=shared.PATH, default=".", metavar="DIR", help="For patch.py and op.py."
)
@shared.question_options
@click.option("--workload", metavar="CALL", help="What to measure, such as 'start_up(depth=2)'.")
@click.option(
    "--minutes",
    type=click.FloatRange(0, min_open=True),
    default=5,
    show_default=True,
    help="The time budget for grafting functions.",
)
@click.option("--record", is_flag=True, help="Store the cause in the case's folder.")
@shared.trial_options
@shared.corpus_option
@shared.json_option
def explain(as_json: bool, **arguments: Any) -> int:
    """Find the function, package, switch or op that makes two releases differ, and write a patch.

    With --on output it also names the first tensor that differs. Exits with 125 without a cause.
    """
    from tfrepro.explain import explain

    found = explain(**arguments)
    if as_json:
        streams.show_json(found.to_json())
    else:
        streams.show(*found.lines)
    return Inconclusive.exit_code if found.cause.kind == "unknown" else 0


@click.command(cls=shared.TakesACommand)
@click.argument("target", metavar="TARGET | -- COMMAND")
@click.option("--tf", metavar="RELEASE", help="The release to run on.  [default: latest]")
@shared.python_option
@click.option("--seconds", type=float, help="Stop this long after TensorFlow's import.")
@click.option("--output", "-o", type=shared.PATH, help="Draw the run on this .html page.")
@click.option("--record", is_flag=True, help="Store what a case's script runs, in its folder.")
@shared.trial_options
@shared.corpus_option
@shared.json_option
def diagnose(as_json: bool, **arguments: Any) -> int:
    """Run a program once, and name the lines that make it slow, leak, or meet a known bug.

    Exits with 1 if there is a finding, and with 125 if there is none but the program failed.
    """
    from tfrepro.diagnose import diagnose

    found = diagnose(**arguments)
    if as_json:
        streams.show_json(found.to_json())
    else:
        streams.show(*found.lines)
    return found.exit_code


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
        streams.show_json(asdict(found) | {"output": str(found.output)})
        return
    lines = [
        found.output.read_text(errors="replace") if found.output.is_file() else "",
        f"Wrote {found.output}: {found.lines_before} lines to {found.lines}, "
        f"in {found.seconds:.0f} s and {found.tries} tries.",
        f"Confirmed in a new process: {found.symptom}",
        *([] if found.finished else ["The time ran out: minimize the result to go on."]),
        *found.notes,
    ]
    streams.show(*lines)


@click.command(cls=shared.TakesACommand)
@click.argument("target", metavar="TARGET | -- COMMAND")
@click.option("--output", "-o", type=shared.PATH, default="report", help="[default: report]")
@click.option("--bisect", is_flag=True, help="Find the releases that bound the bug.")
@click.option("--minimize", is_flag=True, help="Shrink the script first.")
@click.option("--thorough", is_flag=True, help="Let hypothesis explore and shrink the example.")
@click.option("--notebook", is_flag=True, help="Also write repro.ipynb.")
@click.option("--nightly/--no-nightly", default=True, help="Whether to try the nightly.")
@bug_options
def report(as_json: bool, **arguments: Any) -> None:
    """Write a bug report for a script, a case, a test or a project's command. It posts nothing.

    Without --tf it tries the latest release, then those that the target names, and with --bisect
    searches older ones. Exits with 125, and writes nothing, if the bug does not show.
    """
    from tfrepro.report import report

    found = report(**arguments)
    files = [str(path) for path in found.files]
    if as_json:
        streams.show_json(asdict(found) | {"files": files})
        return
    lines = [
        f"Shown in a new process: {found.symptom}",
        f"On the nightly: {found.nightly}",
        *found.notes,
        f"Title: {found.title}",
        f"Tracker: {found.tracker}",
        f"Wrote {', '.join(files)}. Read them before you post.",
        *found.left_to_do,
        f"This address opens a new issue, filled in: {found.address}",
    ]
    streams.show(*lines)


claim_option = click.option(
    "--claim",
    metavar="EXPRESSION",
    help="What should be true at the script's end, in place of what the report says.",
)


@click.command()
@click.argument("source", metavar="FILE_OR_URL")
@click.option("--tf", metavar="RELEASE", help="In place of the one that the report names.")
@click.option("--output", "-o", type=shared.PATH, metavar="DIR", help="[default: triaged_NAME]")
@click.option("--quick", is_flag=True, help="Stop after the first verdict.")
@click.option("--trust", is_flag=True, help="Run the report's code outside the sandbox.")
@claim_option
@shared.with_options(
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
@shared.corpus_option
@shared.json_option
def triage(as_json: bool, **arguments: Any) -> int:
    """Say whether a bug report is true, since when, and whether it is fixed.

    FILE_OR_URL is a report's text, a notebook, a script, - for stdin, or the address of a GitHub
    issue. It writes a case and a reply, and posts nothing. Exits as `run` does. Ctrl-C keeps the
    verdict that it has.
    """
    from tfrepro.triage import triage

    found = triage(**arguments)
    status = 128 + signal.SIGINT if found.interrupted else found.verdict.exit_code
    if as_json:
        streams.show_json(found.to_json())
        return status
    packages = f" with {', '.join(found.packages)}" * bool(found.packages)
    lines = [*_claim_lines(found.claim), f"{found.release}{packages}: {found.verdict}"]
    lines += [f"  {found.detail}"] * bool(found.detail)
    if found.verdict != "reproduced" and found.output:
        lines += ["It printed:", *(f"  {line}" for line in found.output.splitlines())]
    if found.verdict == "inconclusive":
        lines.append("To settle it, say what should be true at its end: --claim 'EXPRESSION'")
    lines += [f"May be the same as: {', '.join(found.duplicates)}"] * bool(found.duplicates)
    lines += [f"  {case}: {gpu_status}" for case, gpu_status in found.gpu_status.items()]
    lines += [f"  {case}: {cause}" for case, causes in found.causes.items() for cause in causes]
    written = ", ".join(str(each) for each in (found.script, found.minimal, found.reply) if each)
    streams.show(*lines, *found.notes, "", found.summary, f"Wrote {written}")
    return status


def _claim_lines(claim: dict[str, str]) -> list[str]:
    return [f"Claim: {claim['text']}", *[f"  from: {claim['words']}"] * bool(claim["words"])]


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
@claim_option
@shared.json_option
def import_(source: str, folder: Path, claim: str | None, as_json: bool) -> None:
    """Turn a bug report into a case. Runs nothing.

    FILE_OR_URL is a report's text, a notebook, a script, - for stdin, or the address of a GitHub
    issue. GITHUB_TOKEN is used if it is set. Exits with 2 if there is no code.
    """
    from tfrepro.intake import import_report

    imported = import_report(source, folder, claim=claim)
    if as_json:
        streams.show_json(asdict(imported) | {"folder": str(imported.folder)})
        return
    lines = [
        f"Wrote {imported.folder}: {', '.join(imported.files)}",
        f"Release: {imported.release or 'none is named'}",
        f"Error: {imported.error or 'none is reported'}",
        *_claim_lines(imported.claim),
    ]
    for heading, sentences in (("Changed:", imported.changes), ("Left to do:", imported.todo)):
        if sentences:
            lines += [heading, *(f"  {sentence}" for sentence in sentences)]
    lines.append(f"Read repro.py, then run it: {imported.command}")
    streams.show(*lines)


COMMANDS = [diagnose, bisect, explain, minimize, report, triage, import_]
