"""Writes results to a file, in the form that its name asks for."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tfrepro.corpus.cases import Case, is_case, list_cases
from tfrepro.errors import UsageError
from tfrepro.results import markdown, page
from tfrepro.results.records import Result
from tfrepro.results.store import write_results
from tfrepro.storage import write_atomically

_RENDERERS = {".md": markdown.render, ".html": page.render}


def check_destination(path: Path) -> None:
    if not path.name.endswith((*_RENDERERS, ".jsonl", ".jsonl.gz")):
        raise UsageError(f"{path} names no format: end it in .md, .html, .jsonl or .jsonl.gz.")
    if not path.absolute().parent.is_dir():
        raise UsageError(f"The folder of {path} does not exist: create it first.")


def export(results: Sequence[Result], path: Path, corpus: Path | None = None) -> None:
    check_destination(path)
    if render := _RENDERERS.get(path.suffix):
        folders = {Path(result.location) for result in results if result.location}
        cases = [*list_cases(corpus), *(Case(folder) for folder in folders if is_case(folder))]
        write_atomically(path, render(results, {case.id: case for case in cases}))
    else:
        write_results(path, results)


def compact(result: Result) -> Result:
    """For publishing: without tracebacks and output, which hold paths, or the case's folder."""
    symptom, reason = (text and _without_paths(text) for text in (result.symptom, result.reason))
    return replace(
        result,
        symptom=symptom,
        reason=reason,
        figures=result.figures[-1:],
        detail=None,
        location=None,
    )


def _without_paths(text: str) -> str:
    # 1.x messages name source files without their first slash.
    text = re.sub(r"(?<![\w/:.])/?(?:[\w.@+-]+/){2,}(?=[\w.-]+\.py\b)", ".../", text)
    return re.sub(r"(?<![\w/:.])/(?!job:|device:)(?:[\w.@+-]+/)+(?=[\w.-])", ".../", text)
