"""Child processes that never outlive tfrepro."""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from tfrepro.worker.system import die_with_parent


@contextlib.contextmanager
def supervised(
    command: Sequence[str], *, grace: float = 0, **popen: Any
) -> Iterator["subprocess.Popen[bytes]"]:
    """Run `command` in a process group of its own, which ends with the block.

    With `grace`, a command that still runs is interrupted first, and has that long to clean up.
    """
    last_word = signal.SIGINT if grace else signal.SIGKILL

    def prepare() -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # shells ignore it in background jobs
        die_with_parent(last_word)

    def stop(process: "subprocess.Popen[bytes]") -> None:
        try:
            if grace and process.poll() is None:
                kill_group(process.pid, signal.SIGINT)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(grace)
        finally:
            kill_group(process.pid)
            process.wait()

    with contextlib.ExitStack() as stack:
        with _interruptions_put_off():
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                start_new_session=True,
                preexec_fn=prepare,
                **popen,
            )
            stack.enter_context(process)
            stack.callback(stop, process)
        yield process


@contextlib.contextmanager
def _interruptions_put_off() -> Iterator[None]:
    """Python runs hooks around a fork, and drops a KeyboardInterrupt that is raised in one."""
    received: list[int] = []
    handlers = {}
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
            if callable(signal.getsignal(number)):
                handlers[number] = signal.signal(number, lambda sent, _: received.append(sent))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])


def kill_group(leader: int, number: int = signal.SIGKILL) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)
