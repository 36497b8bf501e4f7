"""`fuzz`: random programs, or the grid."""

import signal
from typing import TYPE_CHECKING, Any

import click

from tfrepro.cli import flags
from tfrepro.cli.answers import Text, show_answer
from tfrepro.cli.commands import SectionedCommand
from tfrepro.errors import Untestable, UsageError

if TYPE_CHECKING:
    from tfrepro.fuzz import Campaign


def _names(context: click.Context, option: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",")]


@click.command(cls=SectionedCommand)
@click.option("--tf", metavar="RELEASE", help="The release to fuzz.  [default: latest]")
@flags.python_option
@click.option("--grid", is_flag=True, help="Run every op by type and mode, on fixed inputs.")
@click.option("--against", metavar="RELEASE", help="Report only where this release differs.")
@click.option("--seed", type=int, help="The same seed gives the same programs.  [default: random]")
@click.option("--minutes", type=float, help="Stop after this long.  [default: 5, but for --grid]")
@click.option("--programs", type=int, help="Stop after this many programs.")
@click.option(
    "--output", "-o", type=flags.PATH, default="findings", show_default=True, help="For scripts."
)
@click.option("--ops", metavar="NAMES", callback=_names, help="Only these, such as relu,argmin.")
@click.option("--list-ops", is_flag=True, help="Print the names of the ops, and stop.")
@click.option(
    "--modes",
    metavar="NAMES",
    callback=_names,
    help="Only these of eager, function, session, xla, function-unoptimised, session-unoptimised, "
    "dataset, vectorized, saved-model. For --grid: eager, function, xla, gradient.",
)
@click.option("--costs/--no-costs", default=True, help="Also probe time and memory.")
@click.option("--jobs", "-j", type=int, help="Programs at once.  [default: 1, or --grid's cores]")
@click.option("--shard", metavar="K/N", help="Only one of N parts of the grid.")
@flags.trial_options
@flags.corpus_option
@flags.json_option
def fuzz(as_json: bool, list_ops: bool, grid: bool, **arguments: Any) -> int:
    """Run random programs, and write a script for each bug found.

    Exits with 1 if there is a finding, or a wrong cell in the grid. Ctrl-C keeps what was found.
    """
    from tfrepro.fuzz import fuzz
    from tfrepro.fuzz.ops import OPS

    if list_ops:
        show_answer({"ops": sorted(OPS)}, sorted(OPS), as_json=as_json)
        return 0
    if grid:
        return _grid(arguments, as_json)
    if arguments.pop("shard") is not None:
        raise UsageError("--shard splits the grid: add --grid, or give each run its own --seed.")
    if arguments["jobs"] is None:
        del arguments["jobs"]
    campaign = fuzz(**arguments)
    show_answer(campaign, _describe_campaign(campaign), as_json=as_json)
    if campaign.interrupted:
        return 128 + signal.SIGINT
    return 1 if campaign.findings else 0


def _grid(arguments: dict[str, Any], as_json: bool) -> int:
    from tfrepro.fuzz import grid
    from tfrepro.render.op_grid import describe

    del arguments["costs"]
    if arguments.pop("against") is not None:
        raise UsageError("A grid is of one release: `tfrepro diff OLD NEW` compares two.")
    for name in ("seed", "programs"):
        if arguments.pop(name) is not None:
            raise UsageError(f"The grid's inputs are fixed: drop --{name}.")
    found = grid(**arguments)
    show_answer(found, describe(found), as_json=as_json)
    if found.interrupted:
        return 128 + signal.SIGINT
    if found.wrong:
        return 1
    return Untestable.exit_code if found.untried else 0


def _describe_campaign(campaign: "Campaign") -> Text:
    for finding in campaign.findings:
        status = f"known as {finding.known}" if finding.known else "new"
        yield f"{finding.script} ({status}, on {finding.release}, seen {finding.count}x)"
        yield f"  {finding.title}"
        yield f"  {finding.symptom}"
    yield f"{campaign}. The seed was {campaign.seed}."
