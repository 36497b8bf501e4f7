"""What is taken out of everything that is written: escapes, secrets and, in files, home folders.

Data are scrubbed before they are encoded or laid out. So JSON, XML and HTML stay valid, and neither
an escaped character nor a broken line can hide a secret.
"""

import contextlib
import os
import shlex
from typing import Any

from tfrepro.model.escapes import printable
from tfrepro.model.passwords import without_passwords
from tfrepro.model.secrets import (
    known_secrets,
    without_certain_secrets,
    without_secrets,
)
from tfrepro.output import homes

_COMMANDS = ("rerun", "command", "flags")  # under these keys are a shell's line, or its words
# Under these are tfrepro's own words, which a password such as "clean" must not garble.
_OWN_WORDS = ("kind", "verdict", "expected", "surprise", "time", "device")
_NUMBERS = {int, float}
_LONGEST_COMMAND = 100_000  # shlex takes quadratic time for one long word


class Scrub:
    """Scrubs the parts of one document. It does not see secrets that are met after it was made."""

    def __init__(self, *, for_a_file: bool) -> None:
        self._known = known_secrets()
        self._homes = homes.Homes() if for_a_file else None
        self._seen: dict[str, str] = {}

    def text(self, text: str) -> str:
        if text not in self._seen:
            # Escapes go first, since one may stand in the middle of a secret.
            scrubbed = without_secrets(printable(self._known.hide(text)), self._known)
            self._seen[text] = self._homes.shorten(scrubbed) if self._homes else scrubbed
        return self._seen[text]

    def command(self, line: str) -> str:
        """Scrub a command, so that it can still be pasted into a shell."""
        scrubbed = self.text(line)
        has_a_home = self._homes and "~" in line
        if (scrubbed != line or has_a_home) and len(line) < _LONGEST_COMMAND:
            with contextlib.suppress(ValueError):
                return homes.shell_line(self.words(shlex.split(line)))
        return scrubbed

    def words(self, words: list[str]) -> list[str]:
        return [self.text(word) for word in without_passwords(words)]

    def data(self, value: Any) -> Any:
        """Copy what is about to become JSON, with every string scrubbed."""
        if isinstance(value, str):
            return self._string(value)
        if isinstance(value, dict):
            return {self._key(key): self._item(key, item) for key, item in value.items()}
        if isinstance(value, list | tuple) and not _NUMBERS.issuperset(map(type, value)):
            return [self.data(item) for item in value]
        return value

    def _string(self, text: str) -> str:
        scrubbed = self.text(text)
        # A program may read a path from stdout, and one that exists is no password.
        if scrubbed != text and not self._homes and "/" in text and os.path.lexists(text):
            return text
        return scrubbed

    def _key(self, key: Any) -> Any:
        is_a_field = not isinstance(key, str) or (len(key) < 20 and key.isidentifier())
        return key if is_a_field else self.text(key)

    def _item(self, key: Any, item: Any) -> Any:
        if isinstance(item, str):
            if key in _COMMANDS:
                return self.command(item)
            if key in _OWN_WORDS and len(item) <= 20 and item.isprintable():
                return item
            return self._string(item)
        if key in _COMMANDS and isinstance(item, list) and {*map(type, item)} == {str}:
            return self.words(item)
        return self.data(item)


def for_terminal(text: str) -> str:
    return Scrub(for_a_file=False).text(text)


def for_file(text: str) -> str:
    return Scrub(for_a_file=True).text(text)


def for_input(content: bytes) -> bytes:
    """Scrub what a program must still read: paths stay, and so does what only may be a secret."""
    text = without_certain_secrets(content.decode(errors="surrogateescape"))
    return text.encode(errors="surrogateescape")


def for_script(content: bytes) -> bytes:
    """Scrub Python likewise. It has the escape character only in strings and comments."""
    return for_input(content).replace(b"\x1b", rb"\x1b")


def with_homes(value: Any) -> Any:
    """Copy data that were read from a file, with this machine's home folder for each ~."""
    if isinstance(value, str):
        return homes.expand(value) if "~" in value else value
    if isinstance(value, dict):
        return {with_homes(key): with_homes(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [with_homes(item) for item in value]
    return value
