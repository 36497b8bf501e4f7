"""Reads a Jupyter notebook's cells, and the output saved with them."""

import json
import re
from collections.abc import Iterator
from typing import Any

from tfrepro.errors import UsageError
from tfrepro.intake.reading import tidy, without_colours
from tfrepro.intake.thread import Passage


def is_notebook(text: str) -> bool:
    return bool(re.match(r'\s*\{\s*"', text) and re.search(r'"(cells|nbformat)"\s*:', text))


def cells_of(text: str, name: str) -> list[Passage]:
    try:
        return [passage for cell in json.loads(text)["cells"] for passage in _passages(cell)]
    except json.JSONDecodeError as error:
        cause = f"its JSON breaks at line {error.lineno}"
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError):
        cause = "its cells are not those of format 4"
    raise UsageError(f"{name} is no readable notebook ({cause}): save it again from Jupyter.")


def _passages(cell: dict[str, Any]) -> Iterator[Passage]:
    source = _text(cell.get("source"))
    if cell["cell_type"] != "code":
        yield Passage(source, language="text only")
        return
    # Such a cell holds another language, unless it writes a Python file.
    foreign = re.match(r"\s*%%(?!time|capture|prun|(write)?file \S+\.py\b)", source)
    yield Passage(source, fenced=True, language="commands" if foreign else "python")
    for output in cell.get("outputs") or []:
        if output.get("output_type") == "error":
            said = f"Traceback (most recent call last):\n{output['ename']}: {output['evalue']}"
        else:
            said = output.get("text") or output.get("data", {}).get("text/plain")
        yield Passage(without_colours(_text(said)), True, "text only", heading="Output")


def _text(value: str | list[str] | None) -> str:
    return tidy("".join(value or ""))
