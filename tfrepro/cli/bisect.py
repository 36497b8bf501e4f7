"""`bisect`."""

from typing import Any

import click

from tfrepro.cli import shared
from tfrepro.errors import Inconclusive


@click.command()
@click.argument("target")
@click.option("--good", metavar="RELEASE", help="One without the bug, older or newer.")
@click.option("--bad", metavar="RELEASE", help="One with the bug.")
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
    """Find the release that broke a script or a case, and the one that fixed it.

    An end that is left out is searched for. Exits with 125 if there is no boundary.
    """
    from tfrepro.bisect import bisect

    found = bisect(**arguments)
    if as_json:
        shared.print_json(found.to_json())
    else:
        shared.show_lines(found.to_markdown().rstrip())
    return 0 if found.boundaries else Inconclusive.exit_code


COMMANDS = [bisect]
