"""Writes home folders as ~, and gives them back where a path must work again."""

import os
import re
import shlex
from collections.abc import Iterable

# Where a path may start: also after `\n` in the repr of a string, in -I/usr/include, and within the
# folder that stands in for the user's files.
_START = r"(?:(?<![\w.~])|(?<=\\[nrt])|(?<=-[A-Z])|(?<=/files))"
ANY_HOME = re.compile(rf"""(?:{_START}/(?:home|Users)/|[A-Z]:\\++Users\\++)[^\s/\\'"`:,;)\]]+""")
_SHORTENED = re.compile(r"(?:(?<![\w.~])|(?<=-[A-Z]))(~[\w.-]*+)(?=/|$)")


class Homes:
    """The spellings of home folders, which files show as ~."""

    def __init__(self) -> None:
        home = os.path.expanduser("~")
        spellings = {os.path.normpath(home), os.path.realpath(home)}
        self._own = sorted((path for path in spellings if path.strip("/~")), key=len, reverse=True)
        patterns = [_START + re.escape(path) for path in self._own]
        # TensorFlow 1 names source files without their first slash.
        nested = [path[1:] for path in self._own if "/" in path[1:]]
        patterns += [rf"(?<![\w./~-]){re.escape(path)}(?=/)" for path in nested]
        self._pattern = re.compile(rf"(?:{'|'.join(patterns)})(?![\w-]|\.\w)")

    def shorten(self, text: str) -> str:
        if any(path[1:] in text for path in self._own):
            text = self._pattern.sub("~", text)
        if "/home/" in text or "Users" in text:
            text = ANY_HOME.sub(_shorten_another, text)
        return text


def _shorten_another(found: re.Match[str]) -> str:
    """Keep the way to a folder of this machine, as a rerun needs it. Drop the name of any other."""
    if not os.path.isdir(found[0]):
        return "~"
    account = f"~{os.path.basename(found[0])}"
    return account if os.path.expanduser(account) == found[0] else found[0]


def expand(text: str) -> str:
    """Undo `Homes.shorten`, with this machine's home folder."""
    return _SHORTENED.sub(lambda found: os.path.expanduser(found[1]), text)


def shell_line(words: Iterable[str]) -> str:
    """Join words for a shell, which expands ~ only at the start of a word and outside quotes."""
    return " ".join(map(_shell_word, words))


def _shell_word(word: str) -> str:
    spelled, done = "", 0
    for found in _SHORTENED.finditer(word):
        if found.start() == 0:
            done = found.end() + 1  # with the slash, which must not be quoted either
            spelled = word[:done]
        elif found[1] == "~":
            spelled += _quoted(word[done : found.start()]) + '"$HOME"'
            done = found.end()
    return spelled + _quoted(word[done:]) or "''"


def _quoted(text: str) -> str:
    return shlex.quote(text) if text else ""
