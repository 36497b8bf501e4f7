"""`bisect`, `explain` and `diagnose`: when a bug came, and why."""

from typing import Any

import click

from tfrepro.cli import flags
from tfrepro.cli.answers import show_answer
from tfrepro.cli.commands import TakesACommand
from tfrepro.errors import Inconclusive


@click.command(cls=TakesACommand)
@click.argument("target", metavar="TARGET | -- COMMAND")
@flags.good_option
@click.option("--bad", metavar="RELEASE", help="One with the bug.")
@click.option("--package", metavar="NAME", help="Search this package's releases instead.")
@click.option("--tf", metavar="RELEASE", help="The TensorFlow for --package.  [default: latest]")
@flags.question_options
@flags.workload_option
@click.option("--confidence", default=0.99, show_default=True, help="For a flaky bug.")
@click.option("--all", "every", is_flag=True, help="Try every minor line, to find every boundary.")
@click.option("--nightly", is_flag=True, help="Narrow down to release candidates and nightlies.")
@click.option("--blame", is_flag=True, help="Swap Python, NumPy, Keras and protobuf across it.")
@flags.trial_options
@flags.corpus_option
@flags.json_option
def bisect(as_json: bool, **arguments: Any) -> int:
    """Find the release that brought a bug, and the one that fixed it.

    It takes a script, a case or a project. An end that is left out is searched for. Exits with 125
    if there is no boundary.
    """
    from tfrepro.bisect import bisect

    found = bisect(**arguments)
    show_answer(found, [found.to_markdown().rstrip()], as_json=as_json)
    return 0 if found.boundaries else Inconclusive.exit_code


@click.command(cls=TakesACommand)
@click.argument("target", metavar="TARGET | -- COMMAND")
@flags.good_option
@click.option("--bad", required=True, metavar="RELEASE", help="One with the bug.")
@click.option(
    "--output",
    "-o",
    type=flags.PATH,
    default=".",
    metavar="DIR",
    help="For patch.py, op.py and hlo.txt.",
)
@flags.question_options
@flags.workload_option
@flags.minutes_option(5, "The time budget for grafting functions, and for XLA's passes.")
@click.option("--record", is_flag=True, help="Store the cause in the case's folder.")
@flags.trial_options
@flags.corpus_option
@flags.json_option
def explain(as_json: bool, **arguments: Any) -> int:
    """Find what makes two releases differ, and write a patch.

    The cause is a function, a package, a switch or an op. With --on output it also names the first
    tensor that differs. Without --good, only switches are tried. Exits with 125 without a cause.
    """
    from tfrepro.explain import explain

    found = explain(**arguments)
    show_answer(found, found.lines, as_json=as_json)
    return Inconclusive.exit_code if found.cause.kind == "unknown" else 0


@click.command(cls=TakesACommand)
@click.argument("target", metavar="TARGET | -- COMMAND")
@click.option("--tf", metavar="RELEASE", help="The release to run on.  [default: latest]")
@flags.python_option
@click.option("--seconds", type=float, help="Stop this long after TensorFlow's import.")
@click.option("--output", "-o", type=flags.PATH, help="Draw the run on this .html page.")
@click.option("--record", is_flag=True, help="Store what a case's script runs, in its folder.")
@flags.trial_options
@flags.corpus_option
@flags.json_option
def diagnose(as_json: bool, **arguments: Any) -> int:
    """Name a program's lines that are slow, leak, or meet a known bug.

    It runs the program once. Exits with 1 if there is a finding, and with 125 if there is none but
    the program failed.
    """
    from tfrepro.diagnose import diagnose

    found = diagnose(**arguments)
    show_answer(found, found.lines, as_json=as_json)
    return found.exit_code
