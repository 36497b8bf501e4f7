"""Takes out of a program's text what a terminal would obey, and not show."""

import re

_SEQUENCE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*+[ -/]*+[@-~]"  # colours, and moves of the cursor
    # Titles, links, the clipboard and pictures.
    r"|(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x80-\x9f]*+(?:\x07|\x1b\\|\x9c)"
    r"|\x1b[ -/]*+[0-~]"  # resets, and changes of the character set
    r"|[\x07\x08]"
)
_LINE_END = re.compile(r"\r++\n?|[\x0b\x0c]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")  # XML cannot hold the last two


def without_escapes(text: str) -> str:
    """Drop escape sequences, bells and backspaces. Lines stay as they are."""
    return _SEQUENCE.sub("", text)


def printable(text: str) -> str:
    """Leave no control character but tabs and newlines."""
    if text.isprintable() or not _CONTROL.search(text):
        return text
    return _CONTROL.sub("\ufffd", _LINE_END.sub("\n", without_escapes(text)))
