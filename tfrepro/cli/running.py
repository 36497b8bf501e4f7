"""`run` and `matrix`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tfrepro import progress
from tfrepro.cli import flags, result_views
from tfrepro.cli.answers import show_answer
from tfrepro.cli.commands import TakesACommand
from tfrepro.cli.result_views import ResultList
from tfrepro.cli.results import check_destinations
from tfrepro.model import Result, Verdict, overall

if TYPE_CHECKING:
    from tfrepro.corpus.lookup import Entry

_MOST_RELEASES_IN_DETAIL = 3
_MOST_LOOKED_UP = 20  # failures
_OF_THE_QUESTION = ("on", "expect", "factor", "patience")
_OF_THE_CHOICE = ("keyword", "slow", "thorough", "jobs", "shard", "results", "resume")


@click.command(cls=TakesACommand)
@click.argument("targets", nargs=-1, required=True, metavar="TARGET... | -- COMMAND")
@flags.expect_option
@flags.run_options(jobs=1)
def run(as_json: bool, corpus: Path | None, **arguments: Any) -> int:
    """Say whether cases, scripts or a project show a bug on a release.

    A TARGET is a case's id or folder, a test such as ID::test_name, a Python script, a file or
    folder of tests, or a notebook. A COMMAND, such as pytest, runs in the current folder.
    Exits with 0 if clean, 1 if reproduced, 125 if untestable or inconclusive, and 128 on an error.
    """
    from tfrepro.matrix import run

    with result_views.counting(corpus, as_json=as_json) as on_result:
        results = run(**arguments, corpus=corpus, on_result=on_result)
    listed = ResultList(results, corpus, _known_cases(results, corpus))
    show_answer({"results": listed}, result_views.describe(listed), as_json=as_json)
    return overall(results).exit_code


def _known_cases(results: list[Result], corpus: Path | None) -> dict[int, "Entry"]:
    """Find the cases that the failures of the user's own code match, by position."""
    failures = []
    for position, result in enumerate(results):
        is_the_user_s = result.command or Path(result.target).is_file()
        if is_the_user_s and result.verdict == Verdict.REPRODUCED:
            failures.append(position)
    if not failures:
        return {}
    from tfrepro.corpus.matching import case_behind

    cases = {}
    for position in failures[:_MOST_LOOKED_UP]:
        case = case_behind(results[position], corpus)
        if case:
            cases[position] = case
    return cases


@click.command(cls=TakesACommand)
@click.argument("targets", nargs=-1, metavar="[TARGET... | -- COMMAND]")
@flags.question_options
@flags.run_options(jobs=1)
@flags.output_option
@click.option(
    "--brief", is_flag=True, help="Show each report's claim, and a line for each release."
)
def matrix(as_json: bool, brief: bool, outputs: tuple[Path, ...], **given: Any) -> int:
    """Run targets across releases. By default it runs all cases.

    --on output groups releases by what a script prints, and --on time or memory compares each with
    the first. Exits with 1 where a case contradicts its `affects` marks or a project's test fails,
    with 128 on an error, and with 125 if nothing could be tested.
    """
    from tfrepro.bugs import Settings
    from tfrepro.matrix import Matrix, choose_tests, exit_code, failing_tests

    check_destinations(outputs)
    corpus = given["corpus"]
    settings = Settings(**{name: given[name] for name in _OF_THE_QUESTION})
    choice = choose_tests(**{name: given[name] for name in _OF_THE_CHOICE})
    grid = Matrix(given["targets"], corpus, settings, choice, given["options"])
    with result_views.counting(corpus, as_json=as_json) as on_result:
        results = grid.run(
            tf=given["tf"], python=given["python"], log=given["results"], on_result=on_result
        )
    for path in outputs:
        from tfrepro.render.export import export

        export(results, path, corpus)
    if settings.on == "output":
        text = result_views.describe_outputs(results, grid.groups)
        show_answer({"results": results, "groups": grid.groups}, text, as_json=as_json)
    else:
        listed = ResultList(results, corpus, known_cases={})
        releases = len({result.setup.label for result in results})
        folded = settings.on == "symptom" and releases > _MOST_RELEASES_IN_DETAIL
        if brief:
            text = result_views.describe_briefly(listed)
        else:
            text = result_views.describe(listed, folded=folded)
        show_answer({"results": listed}, text, as_json=as_json)
    failing_releases = dict.fromkeys(result.release for result in failing_tests(results))
    if failing_releases:
        progress.say(f"The project has failing tests on {', '.join(failing_releases)}.")
    return 0 if choice.shard and not results else exit_code(results)
