"""Lines and tables for a terminal, which are broken only between words.

Rich's own tables cut or fold a word that does not fit, and then an id or an address can be neither
copied nor searched for. Here such a word runs past the margin. All text is scrubbed before it is
broken into lines, and none is read as markup.
"""

import itertools
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import ConsoleOptions
from rich.segment import Segment
from rich.style import Style

from tfrepro.output.scrubbing import Scrub

_GAP = 2  # between columns
_LONGEST_PLAIN_WORD = 12  # a column need not be wide enough for longer words


class Styled(NamedTuple):
    """Text with a style of Rich's, such as "bold red"."""

    text: str
    style: str = ""
    whole: bool = False  # never broken, even at a space


def _styled(part: str | Styled, scrub: Scrub) -> Styled:
    if isinstance(part, str):
        part = Styled(part)
    return part._replace(text=scrub.text(part.text))


def _segment(text: str, style: str) -> Segment:
    return Segment(text, Style.parse(style) if style else None)


class StyledLine:
    """A line in several styles, which is never broken."""

    def __init__(self, *parts: str | Styled) -> None:
        self._parts = parts

    def __rich_console__(self, console: object, options: ConsoleOptions) -> Iterator[Segment]:
        scrub = Scrub(for_a_file=False)
        for part in self._parts:
            text, style, _ = _styled(part, scrub)
            yield _segment(text, style)
        yield Segment.line()


class Table:
    """Rows in columns that share the terminal's width. Without headers it has no rule."""

    def __init__(self, *headers: str, indent: int = 0) -> None:
        self._headers = [Styled(header, "bold", whole=True) for header in headers]
        self._indent = indent
        self._rows: list[Sequence[str | Styled]] = []

    def add_row(self, *cells: str | Styled) -> None:
        self._rows.append(cells)

    def __rich_console__(self, console: object, options: ConsoleOptions) -> Iterator[Segment]:
        scrub = Scrub(for_a_file=False)
        rows = []
        for row in filter(None, [self._headers, *self._rows]):
            rows.append([_styled(cell, scrub) for cell in row])
        widths = _column_widths(rows, options.max_width - self._indent)
        if self._headers:
            length = min(sum(widths) + _GAP * (len(widths) - 1), options.max_width)
            rule = "-" if options.ascii_only else "─"
            yield from self._draw_row(rows.pop(0), widths)
            yield Segment(f"{rule * length}\n")
        for cells in rows:
            yield from self._draw_row(cells, widths)

    def _draw_row(self, cells: Sequence[Styled], widths: Sequence[int]) -> Iterator[Segment]:
        columns = [_wrap(cell, width) for cell, width in zip(cells, widths, strict=True)]
        for texts in itertools.zip_longest(*columns, fillvalue=""):
            padding = self._indent  # is written only before text, so no line ends in spaces
            for text, cell, width in zip(texts, cells, widths, strict=True):
                if text:
                    yield Segment(" " * padding)
                    yield _segment(text, cell.style)
                    padding = 0
                padding += max(width - cell_len(text), 0) + _GAP
            yield Segment.line()


def _wrap(cell: Styled, width: int) -> list[str]:
    """Break a cell's lines at spaces. The breaks that it has are kept."""
    lines = []
    for line in cell.text.splitlines():
        if cell.whole or len(line) <= width:
            lines.append(line.rstrip())
        else:
            lines += textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False)
    return lines


def _column_widths(rows: Sequence[Sequence[Styled]], available: int) -> list[int]:
    """Narrow the widest column until the table fits, or until none can be narrower."""
    columns = list(zip(*rows, strict=True))
    widths = [_widest(column, wrapped_at=available) for column in columns]
    least_widths = [_least_width(column) for column in columns]
    if columns:  # what is too long for the last column displaces nothing
        least_widths[-1] = min(least_widths[-1], _LONGEST_PLAIN_WORD)
    for _ in range(sum(widths) + _GAP * (len(widths) - 1) - available):
        spare = [number for number, width in enumerate(widths) if width > least_widths[number]]
        if not spare:
            break
        widths[max(spare, key=lambda number: widths[number])] -= 1
    return widths


def _least_width(column: Sequence[Styled]) -> int:
    """Leave room for each cell that stays whole, and for ordinary words."""
    whole = _widest([cell for cell in column if cell.whole], wrapped_at=1)
    longest_word = _widest(column, wrapped_at=1)
    return max(whole, min(longest_word, _LONGEST_PLAIN_WORD))


def _widest(column: Sequence[Styled], wrapped_at: int) -> int:
    lines = (line for cell in column for line in _wrap(cell, max(wrapped_at, 1)))
    return max(map(cell_len, lines), default=1)
