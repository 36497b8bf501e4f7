"""Tells a program that is still getting on from one that hangs, by when it has printed."""

import re
import time

# TensorFlow's own log goes on in a hang, as in "still waiting for a response".
_LOG_LINE = re.compile(rb"\d{4}-\d\d-\d\d [\d:.]+: [IWEF] |[IWEF]\d{4} |(INFO|WARNING|ERROR):\w+:")
_ONE_BURST = 0.02  # seconds within which two writes are one piece of news
_JITTER = 0.25


class Pace:
    def __init__(self) -> None:
        self._last: float | None = None
        self._longest_pause = 0.0

    def note(self, output: bytes) -> None:
        now = time.monotonic()
        if _LOG_LINE.match(output) or not output.strip(b"\n"):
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
