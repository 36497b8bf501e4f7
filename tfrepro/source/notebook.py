"""Reads a Jupyter notebook, and turns its cells into one script."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec

from tfrepro.errors import UsageError
from tfrepro.model.escapes import without_escapes
from tfrepro.model.tracebacks import HEADING
from tfrepro.source import magics

Text = str | list[str] | None

DISPLAY = "from builtins import print as display"  # Jupyter has it without an import

_NEXT_IN_A_CHAIN = re.compile(r"(?m)^(?:During handling of the above|The above exception was the)")
_COLAB_S_ADVICE = re.compile(r"\n-{20,}\s*NOTE: ")
_LEFT_OUT = "# Jupyter: "
_WRITES = re.compile(r"\s*%%(?:write)?file +(?:(-a) +)?(\S+) *\n")
TIMED = re.compile(r"(\s*)%(?:time|timeit|prun)(?: +-[nrp] ?\d+| +-[oq])* +(?=\S)")
_CELL_MAGIC = re.compile(r"\s*%%(\w+)(.*)\n?")
_STRING_OR_COMMENT = re.compile(
    r"""(?s)#[^\n]*|("{3}|'{3})(?:.*?\1|(?P<unclosed>.*))|(["'])(?:\\.|[^\\\n])*?\3"""
)
_MAGIC = re.compile(
    r"(\s*)(?:(?:\w[\w, ]*= *)?(?:!(?!=)|%%?[a-z]|get_ipython\(\)\.)|pip +install |\?|[\w.]+\?+$)"
)


@dataclass(frozen=True)
class CellOutput:
    """What a cell showed when the notebook was saved."""

    output_type: str = ""
    ename: str = ""
    evalue: str = ""
    traceback: list[str] = field(default_factory=list)
    text: Text = None
    data: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        if self.output_type == "error":
            return f"{HEADING}\n{self.ename}: {self._message}"
        return "".join(map(str, self.text or self.data.get("text/plain") or ""))

    @property
    def _message(self) -> str:
        """Colab saves "ignored" in its place, and keeps the message at the traceback's end."""
        if self.evalue != "ignored":
            return self.evalue
        text = without_escapes("\n".join(self.traceback))
        last = _NEXT_IN_A_CHAIN.split(text)[-1]
        name = re.escape(self.ename.rpartition(".")[2])
        # The first such line, since a message may quote another error of its own class.
        error = re.search(rf"(?ms)^(?:\w+\.)*{name}:(.*)", last)
        message = _COLAB_S_ADVICE.split(error[1])[0].strip() if error else ""
        return "" if message == "ignored" else message


@dataclass(frozen=True)
class NotebookCell:
    """A cell, as a notebook's JSON has it."""

    cell_type: str
    source: Text = None
    outputs: list[CellOutput] | None = None

    @property
    def text(self) -> str:
        return "".join(self.source or "")

    @property
    def is_foreign(self) -> bool:
        """Whether it holds another language than Python."""
        return bool(re.match(r"\s*%%(?!time|capture|prun|memit|(write)?file \S+\.py\b)", self.text))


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
    parts = [
        "\n".join([f"# Cell {number}", *_python_of(cell)]) for number, cell in enumerate(code, 1)
    ]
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
    text, magic = cell.text, _CELL_MAGIC.match(cell.text)
    if magic and re.fullmatch(r"(script +)?python[\d.]*", (magic[1] + magic[2]).strip()):
        yield from magics.in_a_new_python(["-c", text[magic.end() :]])
    elif cell.is_foreign:
        yield from (_LEFT_OUT + line for line in _lines_of(text))
    elif magic and magics.is_measuring(magic[1]):
        yield from filter(None, [magics.after_options(magic[1], magic[2])])  # its set-up
        indent = "    " if magic[1] == "timeit" else ""
        if indent:
            yield from (magics.REPEAT, f"{indent}pass")
        yield from _without_magics(_lines_of(text[magic.end() :]), indent)
    else:
        yield from _without_magics(_lines_of(text), "")


def _lines_of(text: str) -> list[str]:
    """Split only where Python would. Like Jupyter, take the first line's indentation off all."""
    lines = re.split(r"\r\n?|\n", text.removesuffix("\n"))
    first = next((line for line in lines if line.strip()), "")
    indent = first[: len(first) - len(first.lstrip(" \t"))]
    return [line.removeprefix(indent) for line in lines]


def _without_magics(lines: list[str], indent: str) -> Iterator[str]:
    """Translate a cell's lines, and put `indent` before each statement."""
    pending = iter(lines)
    since: list[str] = []  # inside brackets or a string, a line that starts with % is no magic
    for line in pending:
        is_a_magic = bool(_MAGIC.match(line))
        if not (is_a_magic or indent) or not _is_complete("".join(since)):
            since.append(line + "\n")
            yield line
            continue
        while is_a_magic and line.endswith("\\"):
            line = line[:-1] + " " + next(pending, "").strip()
        translated = _without_magic(line) if is_a_magic else [line]
        since = [translated[-1] + "\n"]
        yield from (indent + part for part in translated)


def _without_magic(line: str) -> list[str]:
    code = line.strip()
    indent = line[: len(line) - len(line.lstrip())]
    if python := magics.as_python(code):
        return [indent + part for part in python]
    return [(indent and f"{indent}pass  ") + _LEFT_OUT + code]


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
    if skipped := [command for command in commands if not re.search(r"\bpip[\d.]* ", command)]:
        yield f"not run: {', '.join(skipped[:3])}"


def untried_in(script: str) -> list[str]:
    """List what `as_script` left out that could have shown a bug."""
    found: list[str] = []
    for cell in re.split(r"(?m)^# Cell \d+$", script) if _LEFT_OUT in script else ():
        lines = re.findall(f"{_LEFT_OUT}(.*\\S)", cell.replace(f"\\\n{_LEFT_OUT}", ""))
        magic = _CELL_MAGIC.match(lines[0]) if lines else None
        if magic and magic[1] in ("bash", "sh", "shell"):
            lines = lines[1:]
        elif magic and magic[1] != "capture":
            lines = lines[:1]  # the rest is in a language of its own
        found += filter(magics.could_show_a_bug, lines)
    return found
