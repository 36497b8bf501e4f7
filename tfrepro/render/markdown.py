"""Pieces of Markdown, in which a user's text stays text."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from tfrepro.corpus.cases import Case
from tfrepro.corpus.causes import causes_of
from tfrepro.corpus.gpu_status import gpu_status_of, with_status
from tfrepro.output.scrubbing import for_terminal


def code(text: str) -> str:
    """Make a code span. In one, nothing is markup, a link or a mention."""
    text = _in_one_line(text)
    if "`" not in text:
        return f"`{text}`" if text else ""
    fence = "`" * (1 + _longest_backticks(text))
    return f"{fence} {text} {fence}"


def _in_one_line(text: str) -> str:
    """Join the lines, and scrub them now: once escaped, a secret could not be recognised."""
    return " ".join(for_terminal(text).split())


def fenced(text: str, language: str = "") -> str:
    """Make a code block that no text can end early."""
    fence = "`" * max(3, 1 + _longest_backticks(text))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def escape(text: str) -> str:
    """Make a line of text in which nothing is markup, a mention or a reference."""
    # GitHub finds mentions and references after rendering, so only an invisible gap stops those.
    text = re.sub(r"(@(?=\w)|#(?=\d))", "\\1\N{WORD JOINER}", _in_one_line(text))
    return re.sub(r"([\\`*_\[\]<>|&~$#!])", r"\\\1", text)


def with_spans(text: str) -> str:
    """Escape a sentence of ours, and keep the code spans in it."""
    parts = _in_one_line(text).split("`")
    spans = [
        code(part) if number % 2 else escape(f"x{part}x")[1:-1] for number, part in enumerate(parts)
    ]
    return "".join(spans)


def in_a_cell(text: str) -> str:
    """Make a code span for a table's cell."""
    return code(text).replace("|", "\\|")


def list_of_cases(cases: Sequence[Case]) -> list[str]:
    """List the cases that have an address, with their causes. An id means nothing elsewhere."""
    lines = []
    for case in filter(link_of, cases):
        title = with_status(case.title, gpu_status_of(case))
        lines += [f"- {link_of(case)}: {escape(title)}", *list_of_causes(case, "  ")]
    return lines


def list_of_causes(case: Case, indent: str = "") -> list[str]:
    """List what `explain` has recorded for a case."""
    return [f"{indent}- {escape(str(cause))}" for cause in causes_of(case)]


def link_of(case: Case | None) -> str | None:
    """Give the web address of a case's report, made safe for a link."""
    url = case.url if case else None
    is_web = isinstance(url, str) and url.startswith(("https://", "http://"))
    return quote(for_terminal(str(url)), safe=":/?#=&%") if is_web else None
