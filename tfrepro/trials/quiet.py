"""Keeps other trials off the machine while one is timed, across all runs that share a cache.

A readers-writer lock: ordinary work shares it, and timed work has it alone. The turnstile keeps
newcomers out while timed work waits, so that it cannot starve.
"""

import contextlib
import threading
import time
from collections.abc import Iterator

from tfrepro.storage import lock

_held = threading.local()


@contextlib.contextmanager
def _hold(*, shared: bool) -> Iterator[None]:
    outer = getattr(_held, "shared", None)
    if outer is not None:
        assert shared or not outer, "timed work cannot start inside untimed work"
        yield
        return
    asked = time.monotonic()
    with lock("turnstile"):
        room = lock("quiet", shared=shared)
    _held.waited = waited() + time.monotonic() - asked
    with room:
        _held.shared = shared
        try:
            yield
        finally:
            _held.shared = None


def waited() -> float:
    """The seconds that this thread has spent waiting for its turn, in all."""
    return getattr(_held, "waited", 0.0)


def working() -> contextlib.AbstractContextManager[None]:
    return _hold(shared=True)


def timing() -> contextlib.AbstractContextManager[None]:
    return _hold(shared=False)
