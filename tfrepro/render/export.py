"""Writes results to a file, in the form that its name asks for."""

from collections.abc import Sequence
from pathlib import Path

from tfrepro.corpus.measured import cases_of
from tfrepro.errors import UsageError
from tfrepro.model import Result
from tfrepro.render import markdown, page
from tfrepro.results.store import add_results, read_results
from tfrepro.storage import write_atomically

_RENDERERS = {".md": markdown.render, ".html": page.render}


def check_destination(path: Path) -> None:
    if not path.name.endswith((*_RENDERERS, ".jsonl", ".jsonl.gz")):
        raise UsageError(f"{path} names no format: end it in .md, .html, .jsonl or .jsonl.gz.")
    if not path.absolute().parent.is_dir():
        raise UsageError(f"The folder of {path} does not exist: create it first.")
    if path.suffix not in _RENDERERS and path.exists():
        read_results(path)  # refuses a file of some other kind


def export(results: Sequence[Result], path: Path, corpus: Path | None = None) -> None:
    """A page is replaced. A result file keeps what it has, and gains these."""
    check_destination(path)
    if render := _RENDERERS.get(path.suffix):
        write_atomically(path, render(results, cases_of(results, corpus)))
    else:
        add_results(path, results)
