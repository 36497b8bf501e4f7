"""Reads a Jupyter notebook, and turns its cells into one script."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec

from tfrepro.errors import UsageError

Text = str | list[str] | None

DISPLAY = "from builtins import print as display"  # Jupyter has it without an import

_LEFT_OUT = "# Jupyter: "
_WRITES = re.compile(r"\s*%%(?:write)?file +(?:(-a) +)?(\S+) *\n")
TIMED = re.compile(r"(\s*)%(?:time|timeit|prun)(?: +-[nrp] ?\d+| +-[oq])* +(?=\S)")
_SETS = re.compile(r"(\s*)%(?:set_)?env +(\w+)[= ] *(.*)")
_STRING_OR_COMMENT = re.compile(
    r"""(?s)#[^\n]*|("{3}|'{3})(?:.*?\1|(?P<unclosed>.*))|(["'])(?:\\.|[^\\\n])*?\3"""
)
_MAGIC = re.compile(
    r"(\s*)(?:(?:\w+ *= *)?(?:!(?!=)|%%?[a-z]|get_ipython\(\)\.)|pip +install |\?|[\w.]+\?+$)"
)


@dataclass(frozen=True)
class Output:
    output_type: str = ""
    ename: str = ""
    evalue: str = ""
    text: Text = None
    data: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        if self.output_type == "error":
            return f"Traceback (most recent call last):\n{self.ename}: {self.evalue}"
        return "".join(map(str, self.text or self.data.get("text/plain") or ""))


@dataclass(frozen=True)
class NotebookCell:
    cell_type: str
    source: Text = None
    outputs: list[Output] | None = None

    @property
    def text(self) -> str:
        return "".join(self.source or "")

    @property
    def is_foreign(self) -> bool:
        """Whether it holds another language than Python."""
        return bool(re.match(r"\s*%%(?!time|capture|prun|(write)?file \S+\.py\b)", self.text))


def is_notebook(text: str) -> bool:
    return bool(re.match(r'\s*\{\s*"', text) and re.search(r'"(cells|nbformat)"\s*:', text))


def read_cells(text: str, name: str) -> list[NotebookCell]:
    try:
        return msgspec.convert(json.loads(text)["cells"], list[NotebookCell])
    except json.JSONDecodeError as error:
        cause = f"its JSON breaks at line {error.lineno}"
    except (KeyError, TypeError, ValueError, RecursionError, msgspec.ValidationError):
        cause = "its cells are not those of format 4"
    raise UsageError(f"{name} is no readable notebook ({cause}): save it again from Jupyter.")


def as_script(cells: list[NotebookCell]) -> str:
    """Join the code cells, each under a comment with its number. Shell commands become comments."""
    code = (cell for cell in cells if cell.cell_type == "code")
    parts = ["\n".join([f"# Cell {n}", *_python_of(cell)]) for n, cell in enumerate(code, 1)]
    script = "\n\n".join(parts) + "\n"
    if re.search(r"(?<![\w.])display\(", script):
        script = f"{DISPLAY}\n\n{script}"
    future = r"(?m)^from __future__ import [\w, ]+\n"  # a cell may have it, but a script only first
    return "".join(re.findall(future, script)) + re.sub(future, "", script)


def _python_of(cell: NotebookCell) -> Iterator[str]:
    if writes := _WRITES.match(cell.text):
        yield f"with open({writes[2]!r}, {'a' if writes[1] else 'w'!r}) as _file:"
        yield f"    _file.write({cell.text[writes.end() :]!r})"
        return
    statement = ""  # so far: inside brackets or a string, a line that starts with % is no magic
    for line in cell.text.splitlines():
        if cell.is_foreign:
            line = _LEFT_OUT + line
        elif _is_complete(statement):
            statement, line = "", _without_magic(line)
        statement += line + "\n"
        yield line


def _without_magic(line: str) -> str:
    if timed := TIMED.match(line):
        return timed[1] + line[timed.end() :]
    if sets := _SETS.match(line):
        return f"{sets[1]}import os; os.environ[{sets[2]!r}] = {sets[3].strip()!r}"
    if magic := _MAGIC.match(line):
        return (magic[1] and f"{magic[1]}pass  ") + _LEFT_OUT + line.strip()
    return line


def _is_complete(statement: str) -> bool:
    def outside(text: re.Match[str]) -> str:
        return "(" if text["unclosed"] is not None else ""

    rest = _STRING_OR_COMMENT.sub(outside, statement)
    is_open = sum(map(rest.count, "([{")) > sum(map(rest.count, ")]}"))
    return not (is_open or rest.endswith("\\\n"))


def notes_on(script: str, line: int | None) -> Iterator[str]:
    """Say which cell a line is in, and which of a notebook's commands were not run."""
    cells = re.findall(r"(?m)^# Cell (\d+)$", "\n".join(script.split("\n")[: line or 0]))
    yield from (f"in code cell {number}" for number in cells[-1:])
    commands = re.findall(f"{_LEFT_OUT}((?:\\w+ *= *)?!.*|%(?:run|cd|%bash|%sh|%script).*)", script)
    if skipped := [each for each in commands if not re.search(r"\bpip[\d.]* ", each)]:
        yield f"not run: {', '.join(skipped[:3])}"
