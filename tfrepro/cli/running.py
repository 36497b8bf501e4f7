"""`run` and `matrix`."""

import contextlib
import importlib
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tfrepro import progress
from tfrepro.cli import shared
from tfrepro.cli.shared import PATH
from tfrepro.model import Result, overall
from tfrepro.output import streams
from tfrepro.output.scrubbing import for_terminal

if TYPE_CHECKING:
    from tfrepro.corpus.lookup import Entry

_MOST_RELEASES_IN_DETAIL = 3
_MOST_LOOKED_UP = 20  # failures
_LONGEST_SHOWN = 20_000  # characters of one output


def run_options_with(*, jobs: int | None) -> Callable[[shared.Command], shared.Command]:
    """Make the options of a command that runs targets, with its default for --jobs."""
    return shared.stacked(
        shared.tf_option,
        shared.python_option,
        shared.trial_options,
        click.option("-k", "keyword", metavar="EXPRESSION", help="Choose tests, as in pytest."),
        click.option("--slow", is_flag=True, help="Include the tests marked slow."),
        click.option("--thorough", is_flag=True, help="Let hypothesis explore and shrink."),
        click.option(
            "--jobs", "-j", type=click.IntRange(1), default=jobs, help="Trials at a time."
        ),
        click.option("--shard", metavar="K/N", help="Run the K-th of N parts."),
        click.option("--results", type=PATH, help="Append results to this file as they arrive."),
        click.option("--resume", is_flag=True, help="Leave out what --results already has."),
        shared.corpus_option,
        shared.json_option,
    )


run_options = run_options_with(jobs=1)


@click.command(cls=shared.TakesACommand)
@click.argument("targets", nargs=-1, required=True, metavar="TARGET... | -- COMMAND")
@shared.expect_option
@run_options
def run(as_json: bool, **arguments: Any) -> int:
    """Say whether cases, scripts or a project show a bug on a release.

    A TARGET is a case's id or folder, a test such as ID::test_name, a Python script, a file or
    folder of tests, or a notebook. A COMMAND, such as pytest, runs in the current folder.
    Exits with 0 if clean, 1 if reproduced, 125 if untestable or inconclusive, and 128 on an error.
    """
    from tfrepro.matrix import run

    view = View(as_json=as_json, corpus=arguments["corpus"])
    with view.counting() as on_result:
        results = run(**arguments, on_result=on_result)
    view.present(results, _cases_behind(results, arguments["corpus"]))
    return overall(results).exit_code


def _cases_behind(results: list[Result], corpus: Path | None) -> dict[int, "Entry"]:
    """By position, the cases that the failures of the user's own code match."""
    failures = {n: r for n, r in enumerate(results) if r.verdict == "reproduced"}
    own = {n: r for n, r in failures.items() if r.command or Path(r.target).is_file()}
    if not own:
        return {}
    from tfrepro.corpus.matching import case_behind

    found = ((n, case_behind(result, corpus)) for n, result in list(own.items())[:_MOST_LOOKED_UP])
    return {n: entry for n, entry in found if entry}


@click.command(cls=shared.TakesACommand)
@click.argument("targets", nargs=-1, metavar="[TARGET... | -- COMMAND]")
@shared.question_options
@run_options
@shared.output_option
@click.option(
    "--brief", is_flag=True, help="Show each report's claim, and a line for each release."
)
def matrix(as_json: bool, brief: bool, outputs: tuple[Path, ...], **given: Any) -> int:
    """Run targets (by default, all cases) across releases.

    --on output groups releases by what a script prints, and --on time or memory compares each with
    the first. Exits with 1 where a case contradicts its `affects` marks or a project's test fails,
    with 128 on an error, and with 125 if nothing could be tested.
    """
    from tfrepro.corpus.measured import cases_of
    from tfrepro.matrix import Matrix, choose_tests, exit_code, failing_tests
    from tfrepro.question import Settings
    from tfrepro.render import export, terminal

    def pick(names: str) -> dict[str, Any]:
        return {name: given[name] for name in names.split()}

    for path in outputs:
        export.check_destination(path)
    settings, corpus = Settings(**pick("on expect factor patience")), given["corpus"]
    choice = choose_tests(**pick("keyword slow thorough jobs shard results resume"))
    grid = Matrix(given["targets"], corpus, settings, choice, given["options"])
    view = View(as_json=as_json, corpus=corpus)
    with view.counting() as on_result:
        results = grid.run(**pick("tf python"), log=given["results"], on_result=on_result)
    for path in outputs:
        export.export(results, path, corpus)
    if settings.on == "output":
        view.present_groups(results, grid.groups)
    elif brief and not as_json:
        view.explain([each for each in results if each.surprise or each.verdict == "error"])
        streams.draw(terminal.brief(results, cases_of(results, corpus)))
    else:
        many = len({result.setup.label for result in results}) > _MOST_RELEASES_IN_DETAIL
        replace(view, folded=many and settings.on == "symptom").present(results)
    if failed := failing_tests(results):
        releases = ", ".join(dict.fromkeys(result.release for result in failed))
        progress.say(f"The project has failing tests on {releases}.")
    return 0 if choice.shard and not results else exit_code(results)


@dataclass(frozen=True, kw_only=True)
class View:
    as_json: bool
    folded: bool = False  # into ranges of releases
    corpus: Path | None = None

    @contextlib.contextmanager
    def counting(self) -> Iterator[Callable[[Result], None]]:
        """Count results as they come, and on Ctrl-C show those that have."""
        # The tables' libraries load while TensorFlow does, and not after it.
        threading.Thread(target=importlib.import_module, args=["rich.table"]).start()
        finished: list[Result] = []

        def add(result: Result) -> None:
            finished.append(result)
            text = f"{len(finished)} done, now at {result.target} on {result.release}"
            if streams.has_status_line():
                streams.set_status(text)
            elif len(finished) % 50 == 0:
                streams.tell(text)

        try:
            try:
                yield add
            finally:
                streams.set_status("")
        except KeyboardInterrupt:
            if finished:
                self.present(finished)
            if any(result.test for result in finished):
                streams.tell("\nSome tests did not run, so a case's verdict may change.")
            raise

    def present(self, results: list[Result], cases: Mapping[int, "Entry"] = {}) -> None:
        from tfrepro.corpus.gpu_status import gpu_statuses_in, results_as_json

        if self.as_json:
            listed = results_as_json(results, self.corpus)
            for number, fields in enumerate(listed):
                fields["case"] = cases[number].id if number in cases else None
            streams.show_json({"results": listed})
            return
        from tfrepro.render import terminal

        # Across many releases, a script's failures are the answer, and need no explaining.
        self.explain([r for r in results if not self.folded or r.surprise or r.verdict == "error"])
        table = terminal.range_table if self.folded else terminal.verdict_table
        streams.draw(table(results, gpu_statuses_in(results, self.corpus)))
        if departures := terminal.departures(each.setup for each in results):
            streams.show(*departures)
        for name, case in {results[n].name: case for n, case in cases.items()}.items():
            streams.show(
                f"{name} looks like the case {case.id}: {case.title}.",
                f"  It affects {', '.join(case.affects)}. Workaround: {case.workaround}",
            )

    def explain(self, results: list[Result]) -> None:
        from tfrepro.render import terminal

        streams.draw(terminal.explanations(results), wrap=False)

    def present_groups(self, results: list[Result], groups: list[dict[str, Any]]) -> None:
        if self.as_json:
            streams.show_json({"results": [each.to_json() for each in results], "groups": groups})
            return
        for group in groups:
            text, cut = for_terminal(group["output"]) or "(prints nothing)", _LONGEST_SHOWN // 2
            if len(text) > _LONGEST_SHOWN:
                text = f"{text[:cut]}\n[... --json has all of it ...]\n{text[-cut:]}"
                text += f"\n[first unlike the first output: {group['unlike']}]" * bool(
                    group["unlike"]
                )
            streams.show(f"{group['target']} on {', '.join(group['releases'])}", text, "")
        for result in (each for each in results if not each.verdict.is_decided):
            streams.show(f"{result.name} on {result.release}: {result.verdict}, {result.summary}")


COMMANDS = [run, matrix]
