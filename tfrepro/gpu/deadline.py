"""Ends work at a set time, by the way that Ctrl-C takes.

Whatever runs then, a download, the proof or a trial, is already made to clean up after Ctrl-C and
to leave no verdict. So nothing below has to know of the time.
"""

import contextlib
import math
import signal
import time
from collections.abc import Iterator

from tfrepro.errors import UsageError

_LEAST_RESERVE, _MOST_RESERVE = 12.0, 45.0  # seconds for cleaning up and for writing the files


class OutOfTime(KeyboardInterrupt):
    """The interrupt by which a deadline ends the work."""


class Deadline:
    """The time at which work on the card must end."""

    def __init__(self, minutes: float | None) -> None:
        """Start the clock. With None there is no deadline."""
        if minutes is not None and not 0 < minutes < 10**6:
            raise UsageError(f"--minutes {minutes:g} is no time to run for: give one like 20.")
        seconds = math.inf if minutes is None else 60 * minutes
        self._reserve = min(max(seconds / 20, _LEAST_RESERVE), _MOST_RESERVE)
        self._end_of_work = time.monotonic() + seconds - self._reserve

    @property
    def seconds_left(self) -> float:
        return self._end_of_work - time.monotonic()

    @contextlib.contextmanager
    def enforced(self) -> Iterator[None]:
        """Raise `OutOfTime` in the block at the end of the time for work. For the main thread."""
        if (left := self.seconds_left) <= 0:
            raise OutOfTime
        if left == math.inf:
            yield
            return

        def interrupt(*_: object) -> None:
            raise OutOfTime

        previous = signal.signal(signal.SIGALRM, interrupt)
        try:
            # It rings again, as a second Ctrl-C would, for a clean-up that drags on.
            signal.setitimer(signal.ITIMER_REAL, left, self._reserve / 3)
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, previous)
