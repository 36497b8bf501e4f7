"""Tells the host what was seen, at once, so that a crash or a hang loses nothing.

Events go down the pipe that faulthandler writes to, since every thread and child process can share
it: each is one short write, between a mark and a newline. `trials/observed.py` reads them.
"""

import contextlib
import json
import os
import time
from typing import Optional, Sequence, Tuple

MARK = "\x1e"
VARIABLE = "_TFREPRO_EVENTS"  # leads a child Python to the pipe

_LONGEST_WRITE = 4096  # that a pipe keeps in one piece

_pipe: Optional[Tuple[int, int]] = None  # its descriptor and inode
_trial = 0  # the pid of the trial itself


def send_to(descriptor: int, trial: int) -> None:
    global _pipe, _trial
    _pipe, _trial = (descriptor, os.fstat(descriptor).st_ino), trial


def address() -> str:
    """Give what `join` takes. A path needs no descriptor to be passed on through a shell."""
    assert _pipe
    return f"{_trial} {_pipe[1]} /proc/{os.readlink('/proc/self')}/fd/{_pipe[0]}"


def join(address: str) -> None:
    trial, inode, path = address.split()
    if os.stat(path).st_ino != int(inode):
        raise OSError("the trial has closed its pipe")
    send_to(os.open(path, os.O_WRONLY), int(trial))


def tell(kind: str, what: str = "", name: str = "", places: Sequence[Tuple[str, int]] = ()) -> None:
    event = [kind, what, name[:200], places, os.getpid() != _trial, time.monotonic()]
    line = f"{MARK}{json.dumps(event)}\n".encode()
    if len(line) > _LONGEST_WRITE:
        tell(kind, what, name, places[1:])
        return
    if _pipe and is_heard():
        with contextlib.suppress(OSError):
            os.write(_pipe[0], line)


def is_heard() -> bool:
    """Tell whether the pipe is open. A script may close it, and open a file under its number."""
    try:
        return _pipe is not None and os.fstat(_pipe[0]).st_ino == _pipe[1]
    except OSError:
        return False
