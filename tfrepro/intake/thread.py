"""A report's text, from a file or stdin, as the parts of import hand it on."""

import contextlib
import re
import sys
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from tfrepro.errors import UsageError

_CODE_HEADING = re.compile(r"(?i)reproduc(?!ed)|\brepro\b|(?<!custom )\bcode\b|\bexample\b")
_LOG_HEADING = re.compile(r"(?i)\blogs?\b|\boutput\b|trace ?back|stack ?trace")

SIZE_LIMIT = 10_000_000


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
    """The posts of a report."""

    posts: list[str]  # in the order in which they are searched for code
    title: str = ""
    url: str | None = None
    day: date | None = None  # on which it was posted
    is_listed: bool = False  # it is one of many, so requests for it wait out a rate limit


@dataclass
class Notes:
    """What the user is told. Each sentence is said once."""

    changes: dict[str, None] = field(default_factory=dict)
    todo: dict[str, None] = field(default_factory=dict)
    is_python_2: bool = False  # whether a repair has shown that the script was written for it
    is_for_old_keras: bool = False  # whether the report names a Keras that is not `tf.keras`

    def changed(self, sentence: str) -> None:
        self.changes[sentence] = None

    def left(self, sentence: str) -> None:
        self.todo[sentence] = None

    def take(self, other: "Notes") -> None:
        self.changes |= other.changes
        self.todo |= other.todo


def quoted(text: str, limit: int = 70) -> str:
    """Make a stranger's text fit to stand in a sentence on a terminal."""
    shown = "".join(c if c.isprintable() else "\ufffd" for c in " ".join(text[:999].split()))
    return f"`{shown if len(shown) <= limit else shown[: limit - 3] + '...'}`"


def listed(texts: list[str], most: int = 6) -> str:
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(map(quoted, texts[:most])) + more


def too_large(name: str) -> UsageError:
    return UsageError(f"{name} is over 10 MB: cut it down to the code and the error.")


def read_bytes(path: Path | None, name: str) -> bytes:
    """Read a file or, with no path, stdin."""
    try:
        with path.open("rb") if path else contextlib.nullcontext(sys.stdin.buffer) as stream:
            content = stream.read(SIZE_LIMIT + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {name} ({error.strerror}): check the path.") from None
    if len(content) > SIZE_LIMIT:
        raise too_large(name)
    return content


def decode(content: bytes, name: str) -> str:
    text: str | None
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        from bs4 import UnicodeDammit  # slow to import, and seldom needed

        text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise UsageError(f"{name} is not text: give Markdown, a notebook or a script, in UTF-8.")
    return tidy(text)


def tidy(text: str) -> str:
    """Give it Unix line ends, and nothing that a UTF-8 source file cannot hold."""
    text = re.sub(r"\r{1,2}\n|\r", "\n", text.lstrip("\ufeff").rstrip("\x1a"))
    return re.sub("[\0\ud800-\udfff]", "\ufffd", text)
