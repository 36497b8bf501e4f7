"""From a file or stdin to text, whatever saved it."""

import contextlib
import re
import sys
from pathlib import Path

from bs4 import UnicodeDammit

from tfrepro.errors import UsageError

SIZE_LIMIT = 10_000_000


def too_large(name: str) -> UsageError:
    return UsageError(f"{name} is over 10 MB: cut it down to the code and the error.")


def read_bytes(path: Path | None, name: str) -> bytes:
    """With no path, it reads stdin."""
    try:
        with path.open("rb") if path else contextlib.nullcontext(sys.stdin.buffer) as stream:
            content = stream.read(SIZE_LIMIT + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {name} ({error.strerror}): check the path.") from None
    if len(content) > SIZE_LIMIT:
        raise too_large(name)
    return content


def decode(content: bytes, name: str) -> str:
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise UsageError(f"{name} is not text: give Markdown, a notebook or a script, in UTF-8.")
    return tidy(text)


def tidy(text: str) -> str:
    """With Unix line ends, and nothing that a UTF-8 source file cannot hold."""
    text = re.sub(r"\r{1,2}\n|\r", "\n", text.lstrip("\ufeff").rstrip("\x1a"))
    return re.sub("[\0\ud800-\udfff]", "\ufffd", text)


def without_colours(text: str) -> str:
    return re.sub(r"\x1b\[[\d;]*[mK]", "", text)
