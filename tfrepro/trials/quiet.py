"""Keeps other trials off the machine while one is timed, across all runs that share a cache.

A readers-writer lock: ordinary work shares it, and timed work has it alone. The turnstile keeps
newcomers out while timed work waits, so that it cannot starve.
"""

import contextlib
import threading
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
    with lock("turnstile"):
        room = lock("quiet", shared=shared)
    with room:
        _held.shared = shared
        try:
            yield
        finally:
            _held.shared = None


def working() -> contextlib.AbstractContextManager[None]:
    return _hold(shared=True)


def timing() -> contextlib.AbstractContextManager[None]:
    return _hold(shared=False)
