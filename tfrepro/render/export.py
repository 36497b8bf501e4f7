"""Writes results to a file, in the form that its name asks for."""

from collections.abc import Sequence
from pathlib import Path

from tfrepro import destinations
from tfrepro.corpus.measured import cases_of
from tfrepro.errors import UsageError
from tfrepro.model import Result
from tfrepro.render import page, table
from tfrepro.results.op_grid import Grid
from tfrepro.results.store import add_results, check_mergeable


def check_destination(path: Path) -> None:
    """Raise `UsageError` unless results can be written there."""
    if path.suffix in (".md", ".html"):
        destinations.check_file(path)
    elif path.name.endswith((".jsonl", ".jsonl.gz")):
        check_mergeable(path)
    else:
        raise UsageError(f"{path} names no format: end it in .md, .html, .jsonl or .jsonl.gz.")


def export(
    results: Sequence[Result], path: Path, corpus: Path | None = None, grids: Sequence[Grid] = ()
) -> None:
    """Replace a page of ours, or add to a file of results.

    Only HTML has a place for `grids`.
    """
    if path.suffix == ".html":
        data = page.data_of(results, cases_of(results, corpus), grids)
        destinations.save_document(path, page.matrix, data)
    elif path.suffix == ".md":
        rows = table.rows_of(results, cases_of(results, corpus))
        destinations.save_document(path, table.render, rows)
    else:
        add_results(path, results)
