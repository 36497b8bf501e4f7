"""Writes results to a file, in the form that its name asks for."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tfrepro import destinations
from tfrepro.corpus.measured import cases_of
from tfrepro.errors import UsageError
from tfrepro.model import Result
from tfrepro.render import markdown, page
from tfrepro.results.store import add_results, check_mergeable

_PAGES: dict[str, tuple[Callable[..., Any], Callable[[Any], str]]] = {
    ".md": (markdown.rows_of, markdown.table),
    ".html": (page.data_of, page.matrix),
}


def check_destination(path: Path) -> None:
    if path.suffix in _PAGES:
        destinations.check_file(path)
    elif path.name.endswith((".jsonl", ".jsonl.gz")):
        check_mergeable(path)
    else:
        raise UsageError(f"{path} names no format: end it in .md, .html, .jsonl or .jsonl.gz.")


def export(results: Sequence[Result], path: Path, corpus: Path | None = None) -> None:
    """A page of ours is replaced. A result file keeps what it has, and gains these."""
    if path.suffix in _PAGES:
        gather, render = _PAGES[path.suffix]
        destinations.save_document(path, render, gather(results, cases_of(results, corpus)))
    else:
        add_results(path, results)
