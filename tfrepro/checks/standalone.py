"""Runs a report's code under its checks, in a script that needs only Python and TensorFlow."""

import contextlib
import inspect
import os
import sys
import tempfile
import tokenize
import traceback
from typing import Any, Iterator, List

from .findings import Check, Transcript, weigh


class BugShows(AssertionError):
    """What the report describes has happened."""

    excess = 0.0  # of a timing: how many times its bound it is


class Inconclusive(SystemExit):
    """The run shows neither the bug nor the right behaviour. 125 makes `git bisect` skip."""

    def __init__(self, reason: str) -> None:
        super().__init__(125)
        self.reason = reason
        print("Inconclusive:", reason)

    def __str__(self) -> str:
        return self.reason


@contextlib.contextmanager
def copying(descriptor: int, texts: List[str]) -> Iterator[None]:
    """Keep what Python and C++ write to a stream, and pass it on at the end."""
    stream = (sys.stdout, sys.stderr)[descriptor - 1]
    stream.flush()
    original = os.dup(descriptor)
    with tempfile.TemporaryFile() as copy:
        os.dup2(copy.fileno(), descriptor)
        try:
            yield
        finally:
            stream.flush()
            os.dup2(original, descriptor)
            copy.seek(0)
            texts.append(copy.read().decode(errors="replace"))
            stream.write(texts[-1])


def check_the_code_below(*checks: Check) -> None:
    """Run the rest of the calling file, and exit: with 0 if the report's complaints do not hold."""
    caller = inspect.stack(0)[1]
    with tokenize.open(caller.filename) as file:
        text = file.read()
    start = text.split("\n").index("# The report's code", caller.lineno - 1) + 1
    ours = {name: kind for name, kind in globals().items() if isinstance(kind, type)}
    events: List[Any] = []
    streams: List[str] = []
    leader = min(checks, key=lambda check: check.recorder is Check.recorder)
    options = {**checks[0].recording, **leader.recording}
    failure: Any = None
    with contextlib.ExitStack() as held:
        for descriptor in (2, 1):
            if any(getattr(check, "reads", 0) == descriptor for check in checks):
                held.enter_context(copying(descriptor, streams))
            else:
                held.callback(streams.append, "")
        try:
            recorder = leader.recorder(events.append, **options)
            recorder.run(text, caller.filename, caller.frame.f_globals, start)
        except SystemExit as stop:
            failure = stop if stop.code else None
        except Exception as error:
            failure = error
    globals().update(ours)  # the report's code may have taken their names
    run = Transcript(events, streams[0], streams[1], "an exit" * isinstance(failure, SystemExit))
    found = [(check, check.judge(run)) for check in checks]
    verdict, number = weigh(found)
    finding = None if number is None else found[number][1]
    if failure and verdict == "inconclusive":
        raise failure
    if failure:
        traceback.print_exception(type(failure), failure, failure.__traceback__)
    if finding and verdict == "reproduced":
        shows = BugShows(finding.detail)
        shows.excess = finding.excess or 0
        raise shows
    if verdict == "inconclusive":
        raise Inconclusive(finding.detail if finding else "it does nothing that can be checked")
    sys.exit(0)
