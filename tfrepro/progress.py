"""Progress lines. They go to stderr, so that stdout holds nothing but the answer."""

import sys
from collections.abc import Callable


def _to_stderr(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


_sink: Callable[[str], None] = _to_stderr


def say(text: str) -> None:
    _sink(text)


def redirect(sink: Callable[[str], None]) -> Callable[[str], None]:
    """Send progress to `sink` from now on, and return the previous one."""
    global _sink
    previous, _sink = _sink, sink
    return previous
