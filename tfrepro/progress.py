"""Progress lines. They go to stderr, so that stdout holds nothing but the answer."""

from collections.abc import Callable

from tfrepro.output import streams

_sink: Callable[[str], None] = streams.tell


def say(text: str) -> None:
    _sink(text)


def redirect(sink: Callable[[str], None]) -> Callable[[str], None]:
    """Send progress to `sink` from now on. Return the previous one, by which it is to be shown."""
    global _sink
    previous, _sink = _sink, sink
    return previous
