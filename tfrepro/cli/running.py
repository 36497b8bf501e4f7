"""`run` and `matrix`."""

import importlib
import sys
import threading
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tfrepro.cli import shared
from tfrepro.cli.shared import PATH
from tfrepro.errors import UsageError

if TYPE_CHECKING:
    from tfrepro.corpus.comparing import Group
    from tfrepro.results import Result

_MOST_RELEASES_IN_DETAIL = 3

run_options = shared.stacked(
    shared.tf_option,
    click.option("--python", metavar="PATH", help="Your own interpreter, in place of --tf."),
    click.option("--expect", metavar="REGEX", help="A script's symptom. Others are untestable."),
    shared.trial_options,
    click.option("-k", "keyword", metavar="EXPRESSION", help="Choose tests, as in pytest."),
    click.option("--slow", is_flag=True, help="Include the tests marked slow."),
    click.option("--thorough", is_flag=True, help="Let hypothesis explore and shrink."),
    click.option("--jobs", "-j", type=click.IntRange(1), default=1, help="Trials at a time."),
    click.option("--shard", metavar="K/N", help="Run the K-th of N parts."),
    click.option("--results", type=PATH, help="Append results to this file as they arrive."),
    click.option("--resume", is_flag=True, help="Leave out what --results already has."),
    shared.corpus_option,
    shared.json_option,
)


@click.command()
@click.argument("targets", nargs=-1, required=True, metavar="TARGET...")
@run_options
def run(as_json: bool, **arguments: Any) -> int:
    """Say whether cases or scripts show their bug on a release.

    A TARGET is a case's id or folder, a test such as ID::test_name, or a Python script.
    Exits with 0 if clean, 1 if reproduced, 125 if untestable or inconclusive, 128 on an error.
    """
    from tfrepro.results.records import overall

    results = run_counted(**arguments)
    present(results, as_json=as_json, folded=False)
    return overall(results).exit_code


@click.command()
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
@run_options
@click.option(
    "--on",
    type=click.Choice(["symptom", "output", "time", "memory"]),
    default="symptom",
    help="Group releases by a script's output, or compare its cost with the first release's.",
)
@click.option("--factor", type=click.FloatRange(1), default=1.5, help="For --on time and memory.")
@shared.output_option
def matrix(
    as_json: bool, on: str, factor: float, outputs: tuple[Path, ...], **arguments: Any
) -> int:
    """Run targets (by default, all cases) across releases.

    Exits with 1 only where a case contradicts its `affects` marks, with 128 on an error, and with
    125 if nothing could be tested.
    """
    from tfrepro.results.export import check_destination, export
    from tfrepro.results.records import matrix_exit_code

    for path in outputs:
        check_destination(path)
    results, groups = (
        (run_counted(**arguments), []) if on == "symptom" else _compare(on, factor, arguments)
    )
    for path in outputs:
        export(results, path, arguments["corpus"])
    if on == "output":
        _present_groups(results, groups, as_json=as_json)
    else:
        many = len({result.setup.label for result in results}) > _MOST_RELEASES_IN_DETAIL
        present(results, as_json=as_json, folded=many and on == "symptom")
    return 0 if arguments["shard"] and not results else matrix_exit_code(results)


def _compare(
    on: str, factor: float, arguments: dict[str, Any]
) -> "tuple[list[Result], list[Group]]":
    from tfrepro.corpus.comparing import compare_releases

    if arguments["resume"] or arguments["shard"] or arguments["expect"] or not arguments["targets"]:
        raise UsageError(f"--on {on} needs a target, and takes no --resume, --shard or --expect.")
    taken = {
        name: arguments[name]
        for name in ("targets", "tf", "python", "options", "corpus", "results")
    }
    return compare_releases(on=on, factor=factor, **taken)


def _present_groups(results: "list[Result]", groups: "list[Group]", *, as_json: bool) -> None:
    from tfrepro.results.terminal import plain

    if as_json:
        listed = [result.to_json() for result in results]
        shared.print_json({"results": listed, "groups": [asdict(group) for group in groups]})
        return
    for group in groups:
        shared.show(plain(f"{group.target} on {', '.join(group.releases)}", "bold"))
        shared.show(plain(f"{group.output or '(prints nothing)'}\n"), wrap=False)
    for result in results:
        if not result.verdict.is_decided:
            shared.show(
                plain(f"{result.target} on {result.release}: {result.verdict}, {result.summary}")
            )


def run_counted(**arguments: Any) -> "list[Result]":
    from tfrepro.corpus.runner import run

    # The tables' libraries load while TensorFlow does, and not after it.
    threading.Thread(target=importlib.import_module, args=["tfrepro.results.terminal"]).start()
    counter = _Counter()
    try:
        return run(**arguments, on_result=counter.add)
    finally:
        counter.finish()


class _Counter:
    """A running count on a terminal, and elsewhere a line now and then."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._live = sys.stderr.isatty()

    def add(self, result: "Result") -> None:
        self._counts[result.release] += 1
        count = self._counts[result.release]
        text = f"{result.release}: {count} done, now at {result.target}"
        if self._live:
            click.echo(f"\x1b[K{text[:79]}\r", err=True, nl=False)
        elif count % 50 == 0:
            click.echo(text, err=True)

    def finish(self) -> None:
        if self._live:
            click.echo("\x1b[K", err=True, nl=False)


def present(results: "list[Result]", *, as_json: bool, folded: bool) -> None:
    if as_json:
        shared.print_json({"results": [result.to_json() for result in results]})
        return
    from tfrepro.results import terminal

    # Across many releases, a script's failures are the answer, and need no explaining.
    notable = [r for r in results if not folded or r.surprise or r.verdict == "error"]
    shared.show(terminal.explanations(notable), wrap=False)
    shared.show(terminal.range_table(results) if folded else terminal.verdict_table(results))


COMMANDS = [run, matrix]
