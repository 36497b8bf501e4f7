"""From a file or stdin to text, whatever saved it."""

import codecs
import contextlib
import re
import sys
from importlib.util import decode_source
from pathlib import Path

from tfrepro.errors import UsageError

SIZE_LIMIT = 10_000_000

# UTF-32 comes first, since its little-endian mark starts with that of UTF-16.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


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
    try:
        text = _decode(content)
    except UnicodeError:
        text = None
    if text is None or "\0" in text:
        raise UsageError(f"{name} is not text: give Markdown, a notebook or a Python script.")
    return tidy(text)


def tidy(text: str) -> str:
    """With Unix line ends, and nothing that a UTF-8 source file cannot hold."""
    text = re.sub(r"\r{1,2}\n|\r", "\n", text.lstrip("\ufeff").rstrip("\x1a"))
    return re.sub("[\0\ud800-\udfff]", "\ufffd", text)


def without_colours(text: str) -> str:
    return re.sub(r"\x1b\[[\d;]*[mK]", "", text)


def _decode(content: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if content.startswith(mark):
            return content.decode(encoding)
    # In UTF-16 with no mark, every other byte of Latin text is zero.
    head = content[:2000]
    for encoding, high_bytes in (("utf-16-le", head[1::2]), ("utf-16-be", head[::2])):
        if high_bytes.count(0) > 0.6 * len(high_bytes):
            return content.decode(encoding)
    # UTF-8 comes first, since a heading such as "# Bad encoding: latin-1" reads as a declaration.
    with contextlib.suppress(UnicodeError):
        return content.decode()
    with contextlib.suppress(SyntaxError, UnicodeError, LookupError):
        return decode_source(content)
    return content.decode("cp1252", errors="replace")
