"""Recovers data from results that hold only sentences, as those of earlier versions do.

The wordings here are those that were stored. They stay as they are when a message is reworded.
"""

import functools
import re

from tfrepro.model.missing import Missing
from tfrepro.model.symptom import Kind, Symptom

_KINDS: dict[str, Kind] = {
    "Exit": "exit",
    "Timeout": "timeout",
    "OutOfMemory": "memory",
    **dict.fromkeys(("TooSlow", "SlowStart", "Growth", "Unrepeatable"), "bound"),
}
_SIGNAL = re.compile(r"SIG[A-Z0-9]+|Signal\d+")


@functools.lru_cache(maxsize=4096)
def symptom_in(text: str) -> Symptom:
    """Read a symptom's one line, "Name: message"."""
    name, _, message = text.partition(":")
    kind = "signal" if _SIGNAL.fullmatch(name) else _KINDS.get(name, "exception")
    return Symptom(kind, name, message.removeprefix(" "))


def missing_in(reason: str) -> Missing:
    """Tell from the reason of an untestable result whether a `needs` mark kept it from running."""
    if reason == "needs --device gpu":
        return Missing.MARKED_GPU
    return Missing.MARKED_NEED if reason.startswith("needs ") else Missing.NOTHING
