"""A report as the parts of import hand it on, whichever form it came in."""

import re
from dataclasses import dataclass, field

_CODE_HEADING = re.compile(r"(?i)reproduc(?!ed)|\brepro\b|(?<!custom )\bcode\b|\bexample\b")
_LOG_HEADING = re.compile(r"(?i)\blogs?\b|\boutput\b|trace ?back|stack ?trace")


@dataclass(frozen=True)
class Passage:
    """A fenced block, a notebook's cell, or the text between such."""

    text: str
    fenced: bool = False
    language: str = ""
    heading: str = ""  # the nearest above it
    lead: str = ""  # the line that introduces it

    @property
    def in_code_section(self) -> bool:
        return bool(_CODE_HEADING.search(self.heading))

    @property
    def in_log_section(self) -> bool:
        return bool(_LOG_HEADING.search(self.heading)) and not self.in_code_section


@dataclass(frozen=True)
class Thread:
    posts: list[str]  # in the order in which they are searched for code
    title: str = ""
    url: str | None = None


@dataclass
class Notes:
    """What the user is told. Each sentence is said once."""

    changes: dict[str, None] = field(default_factory=dict)
    todo: dict[str, None] = field(default_factory=dict)

    def changed(self, sentence: str) -> None:
        self.changes[sentence] = None

    def left(self, sentence: str) -> None:
        self.todo[sentence] = None


def quoted(text: str, limit: int = 70) -> str:
    """A stranger's text, fit to stand in a sentence on a terminal."""
    shown = "".join(c if c.isprintable() else "\ufffd" for c in " ".join(text[:999].split()))
    return f"`{shown if len(shown) <= limit else shown[: limit - 3] + '...'}`"


def listed(texts: list[str], most: int = 6) -> str:
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(map(quoted, texts[:most])) + more
