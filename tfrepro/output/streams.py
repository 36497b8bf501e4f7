"""Writes to stdout, which holds nothing but the answer, and to stderr, which has all else."""

import json
import sys
from typing import TYPE_CHECKING, TextIO

from tfrepro.output.scrubbing import Scrub, for_terminal

if TYPE_CHECKING:
    from pathlib import Path

    from rich.console import RenderableType

_ERASE_LINE = "\x1b[K"


def show(*lines: str) -> None:
    """Print lines of the answer. Long ones stay whole, so that they can be copied."""
    _write(sys.stdout, for_terminal("\n".join(lines)) + "\n")


def show_json(document: object) -> None:
    _write(sys.stdout, json.dumps(Scrub(for_a_file=False).data(document), indent=2) + "\n")


def show_path(path: "Path") -> None:
    """Print a path of our own making exactly, for a program to read."""
    _write(sys.stdout, f"{path}\n")


def draw(renderable: "RenderableType") -> None:
    """Print the tables and styled lines of `render.layout`, in colour on a terminal.

    Those scrub their text before they break it into lines. What has passed by that is caught here,
    if it is in one piece.
    """
    from rich.console import Console
    from rich.segment import Segment, Segments

    console, scrub = Console(highlight=False), Scrub(for_a_file=False)
    parts = [Segment(scrub.text(part.text), part.style) for part in console.render(renderable)]
    with console.capture() as styled:
        console.print(Segments(parts), crop=False)
    _write(sys.stdout, styled.get())


def tell(text: str) -> None:
    """Print progress, advice or an error."""
    _write(sys.stderr, for_terminal(text) + "\n")


def has_status_line() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def set_status(text: str) -> None:
    """Show a line that the next one overwrites, if stderr is a terminal."""
    if has_status_line():
        _write(sys.stderr, f"{_ERASE_LINE}{for_terminal(text)[:79]}\r")


def _write(stream: TextIO | None, text: str) -> None:
    if stream is None:  # it was closed before we started
        return
    encoding = stream.encoding or "utf-8"  # scripts print what the terminal's encoding lacks
    stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
    stream.flush()
