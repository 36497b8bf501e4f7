"""`results` and `propose`: questions to stored results. Neither runs TensorFlow."""

from dataclasses import asdict
from pathlib import Path

import click

from tfrepro import progress
from tfrepro.cli import shared
from tfrepro.cli.shared import PATH
from tfrepro.errors import UsageError
from tfrepro.output import streams

files_argument = click.argument("files", nargs=-1, type=PATH, metavar="[FILE]...")


@click.command()
@files_argument
@shared.output_option
@click.option("--compact", is_flag=True, help="Leave out tracebacks, output and paths.")
@click.option("--record", is_flag=True, help="Store them in the folders of their cases.")
@shared.corpus_option
@shared.json_option
def results(
    files: tuple[Path, ...],
    outputs: tuple[Path, ...],
    compact: bool,
    record: bool,
    corpus: Path | None,
    as_json: bool,
) -> None:
    """Merge result files, and show or publish the matrix. By default, the corpus's own."""
    from tfrepro.corpus import measured
    from tfrepro.corpus.gpu_status import gpu_statuses_in, results_as_json
    from tfrepro.render import export, terminal
    from tfrepro.render.op_grid import describe
    from tfrepro.results import op_grid

    for path in outputs:
        export.check_destination(path)
    result_files, grids = op_grid.sort_files(files)
    if grids and (record or any(path.suffix != ".html" for path in outputs)):
        raise UsageError("Only a page (.html) can hold a grid. To join grids, use `cat`.")
    found = measured.load(result_files, corpus) if result_files or not grids else []
    if record:
        progress.say(f"Recorded the results of {len(measured.record(found, corpus))} cases.")
    if compact:
        found = [result.compact() for result in found]
    for path in outputs:
        is_the_shipped_page = path.suffix == ".html" and not (files or corpus)
        export.export(
            found, path, corpus, op_grid.shipped_grids() if is_the_shipped_page else grids
        )
    if as_json:
        listed = results_as_json(found, corpus)
        streams.show_json({"results": listed, "grids": [grid.to_json() for grid in grids]})
    elif not (outputs or record):
        if found or not grids:
            streams.draw(terminal.range_table(found, gpu_statuses_in(found, corpus)))
        for grid in grids:
            streams.show(*describe(grid))


@click.command()
@files_argument
@click.option("--all", "everything", is_flag=True, help="Also where the marks already fit.")
@shared.corpus_option
@shared.json_option
def propose(files: tuple[Path, ...], everything: bool, corpus: Path | None, as_json: bool) -> None:
    """Print the `affects` marks that fit the results in FILE, where the present ones do not."""
    from tfrepro.corpus import measured, proposals
    from tfrepro.targets.case_runner import marks_of_tests

    results = measured.load(files, corpus)
    cases = measured.cases_of(results, corpus)
    present = marks_of_tests(cases[target] for target in cases.keys() & {r.target for r in results})
    found = [each for each in proposals.propose(results, present) if everything or each.differs]
    if as_json:
        streams.show_json({"proposals": [asdict(each) for each in found]})
        return
    for each in found:
        marks = each.marks or ["# no mark: it never showed"]
        streams.show(f"# {each.case}: {', '.join(each.tests)}", *marks, "")
    if not found:
        streams.show("The marks fit the results.")


COMMANDS = [results, propose]
