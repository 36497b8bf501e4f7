"""`fuzz`."""

import signal
from typing import TYPE_CHECKING, Any

import click

from tfrepro.cli import shared

if TYPE_CHECKING:
    from tfrepro.fuzz import Campaign


def _names(context: click.Context, option: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",")]


@click.command()
@click.option("--tf", metavar="RELEASE", help="The release to fuzz.  [default: latest]")
@shared.python_option
@click.option("--against", metavar="RELEASE", help="Report only where this release differs.")
@click.option("--seed", type=int, help="The same seed gives the same programs.  [default: random]")
@click.option("--minutes", type=float, help="Stop after this long.  [default: 5]")
@click.option("--programs", type=int, help="Stop after this many programs.")
@click.option(
    "--output", "-o", type=shared.PATH, default="findings", show_default=True, help="For scripts."
)
@click.option("--ops", metavar="NAMES", callback=_names, help="Only these, such as relu,argmin.")
@click.option("--list-ops", is_flag=True, help="Print the names of the ops, and stop.")
@click.option(
    "--modes",
    metavar="NAMES",
    callback=_names,
    help="Only these of eager, function, session, xla, function-unoptimised, session-unoptimised.",
)
@click.option("--costs/--no-costs", default=True, help="Also probe time and memory.")
@click.option("--jobs", "-j", default=1, show_default=True, help="Programs to run at once.")
@shared.trial_options
@shared.corpus_option
@shared.json_option
def fuzz(as_json: bool, list_ops: bool, **arguments: Any) -> int:
    """Run random programs, and write a script for each bug that they show.

    Exits with 1 if there is a finding. Ctrl-C keeps what was found.
    """
    from tfrepro.fuzz import fuzz
    from tfrepro.fuzz.ops import OPS

    if list_ops:
        shared.print_json({"ops": sorted(OPS)}) if as_json else click.echo("\n".join(sorted(OPS)))
        return 0
    campaign = fuzz(**arguments)
    if as_json:
        shared.print_json(campaign.to_json())
    else:
        _show(campaign)
    return 128 + signal.SIGINT if campaign.interrupted else int(bool(campaign.findings))


def _show(campaign: "Campaign") -> None:

    lines = []
    for each in campaign.findings:
        status = f"known as {each.known}" if each.known else "new"
        lines += [f"{each.script} ({status}, on {each.release}, seen {each.count}x)"]
        lines += [f"  {each.title}", f"  {each.symptom}"]
    lines += [f"{campaign}. The seed was {campaign.seed}."]
    shared.show_lines(*lines)


COMMANDS = [fuzz]
