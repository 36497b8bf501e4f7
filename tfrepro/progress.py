"""Progress lines. They go to stderr, so that stdout holds nothing but the answer."""

import re
import sys
from collections.abc import Callable


def _to_stderr(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


_sink: Callable[[str], None] = _to_stderr


def say(text: str) -> None:
    _sink(harmless(text))


def redirect(sink: Callable[[str], None]) -> Callable[[str], None]:
    """Send progress to `sink` from now on, and return the previous one."""
    global _sink
    previous, _sink = _sink, sink
    return previous


def harmless(text: str) -> str:
    """Take out of a script's text what could move a terminal's cursor or retitle its window."""
    uncoloured = re.sub(r"\x1b\[[\d;]*m", "", text)
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", uncoloured)
