"""Runs many jobs a release at a time, so that each release is imported once."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from tfrepro.releases import Release
from tfrepro.threads import as_they_finish

# It gives each release before it runs anything there, or None to be put off until the end.
Job = Iterator[Release | None]


class Schedule:
    """Jobs that wait for a release. The newest goes first, as a job's next one is mostly older."""

    def __init__(self) -> None:
        self._waiting: dict[Release | None, list[Job]] = {}

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, job: Job) -> None:
        """Run a job until it needs a release, or is done."""
        with suppress(StopIteration):
            wanted = next(job)
            self._waiting.setdefault(wanted, []).append(job)

    def run(self, at_a_time: int, announce: Callable[[Release, int], None]) -> None:
        """Finish all jobs. `announce` hears of each release, and how many jobs wait for it."""
        while self._waiting:
            release = max(filter(None, self._waiting), default=None)
            due = self._waiting.pop(release)
            if release:
                announce(release, len(due))
            for _ in as_they_finish(self.add, due, at_a_time):
                pass
