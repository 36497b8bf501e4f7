"""`results` and `propose`: questions to stored results. Neither runs TensorFlow."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tfrepro import progress
from tfrepro.cli import flags
from tfrepro.cli.answers import Text, show_answer
from tfrepro.cli.commands import SectionedCommand
from tfrepro.cli.result_views import ResultList
from tfrepro.errors import UsageError

if TYPE_CHECKING:
    from tfrepro.corpus.proposals import Proposal
    from tfrepro.results.op_grid import Grid

_files_argument = click.argument("files", nargs=-1, type=flags.PATH, metavar="[FILE]...")


@click.command(cls=SectionedCommand)
@_files_argument
@flags.output_option
@click.option("--compact", is_flag=True, help="Leave out tracebacks, output and paths.")
@click.option("--record", is_flag=True, help="Store them in the folders of their cases.")
@flags.corpus_option
@flags.json_option
def results(
    files: tuple[Path, ...],
    outputs: tuple[Path, ...],
    compact: bool,
    record: bool,
    corpus: Path | None,
    as_json: bool,
) -> None:
    """Merge result files, and show or publish the matrix.

    Without a FILE it takes the corpus's own results.
    """
    from tfrepro.corpus import measured
    from tfrepro.results import op_grid

    check_destinations(outputs)
    result_files, grids = op_grid.sort_files(files)
    if grids and (record or any(path.suffix != ".html" for path in outputs)):
        raise UsageError("Only a page (.html) can hold a grid. To join grids, use `cat`.")
    found = measured.load(result_files, corpus) if result_files or not grids else []
    if record:
        progress.say(f"Recorded the results of {len(measured.record(found, corpus))} cases.")
    if compact:
        found = [result.compact() for result in found]
    for path in outputs:
        from tfrepro.render.export import export

        is_the_shipped_page = path.suffix == ".html" and not (files or corpus)
        export(found, path, corpus, op_grid.shipped_grids() if is_the_shipped_page else grids)
    listed = ResultList(found, corpus)
    text = [] if outputs or record else _describe_stored(listed, grids)
    show_answer({"results": listed, "grids": grids}, text, as_json=as_json)


def check_destinations(outputs: Sequence[Path]) -> None:
    """Refuse a file that the matrix cannot be written to, before any work is done."""
    for path in outputs:
        from tfrepro.render.export import check_destination

        check_destination(path)


def _describe_stored(listed: ResultList, grids: Sequence["Grid"]) -> Text:
    from tfrepro.render import op_grid, terminal

    if listed.results or not grids:
        yield terminal.range_table(listed.results, listed.gpu_statuses())
    for grid in grids:
        yield from op_grid.describe(grid)


@click.command(cls=SectionedCommand)
@_files_argument
@click.option("--all", "everything", is_flag=True, help="Also where the marks already fit.")
@flags.corpus_option
@flags.json_option
def propose(files: tuple[Path, ...], everything: bool, corpus: Path | None, as_json: bool) -> None:
    """Print the `affects` marks that fit the results.

    It reads the results in FILE, and passes over the tests whose present marks fit.
    """
    from tfrepro.corpus import measured, proposals
    from tfrepro.targets.case_runner import marks_of_tests

    results = measured.load(files, corpus)
    cases = measured.cases_of(results, corpus)
    targets = cases.keys() & {result.target for result in results}
    found = proposals.propose(results, marks_of_tests(cases[target] for target in targets))
    if not everything:
        found = [proposal for proposal in found if proposal.differs]
    show_answer({"proposals": found}, _describe_proposals(found), as_json=as_json)


def _describe_proposals(proposals: Sequence["Proposal"]) -> Text:
    if not proposals:
        yield "The marks fit the results."
    for proposal in proposals:
        yield f"# {proposal.case}: {', '.join(proposal.tests)}"
        yield from proposal.marks or ["# no mark: it never showed"]
        yield ""
