"""Tells a program that is still getting on from one that hangs, by when it has printed."""

import time

from tfrepro.model.logs import is_log_line

_LONGEST_PREFIX = 100  # of a log line
_ONE_BURST = 0.02  # seconds within which two writes are one piece of news
_JITTER = 0.25


class Pace:
    """The pauses between a program's writes."""

    def __init__(self) -> None:
        self._last: float | None = None
        self._longest_pause = 0.0

    def note(self, output: bytes) -> None:
        """Record that the program has just printed this."""
        now = time.monotonic()
        # TensorFlow's own log goes on in a hang, as in "still waiting for a response".
        is_logged = is_log_line(output[:_LONGEST_PREFIX].decode(errors="replace"))
        if is_logged or not output.strip(b"\n"):
            return
        if self._last is None:
            self._last = now
        elif now - self._last >= _ONE_BURST:
            self._longest_pause = max(self._longest_pause, now - self._last)
            self._last = now

    def is_kept_up(self, limit: float) -> bool:
        """Say whether the present silence is like the earlier ones, and short beside the limit."""
        if self._last is None or not self._longest_pause:
            return False
        silence = time.monotonic() - self._last
        return silence < min(2 * self._longest_pause + _JITTER, limit / 2)
