"""Puts this process into the cell that the host has planned.

As a program, it then runs a command there: boot.py contain ORDER LINE COMMAND...
"""

import json
import os
import signal
import socket
import sys
from typing import Any, Dict, Sequence

from . import landlock, namespaces


def enter(order: Dict[str, Any], line_descriptor: int, descriptors: Sequence[int]) -> None:
    """Contain this process as the order says.

    `descriptors` are those that only the contained process may keep open.
    """
    with socket.socket(socket.AF_UNIX, fileno=line_descriptor) as line:
        if order["means"] == "landlock":
            landlock.enter(order, line)
    if order["means"] == "namespaces":
        namespaces.enter(order, descriptors)


def main(order: str, line_descriptor: str, *command: str) -> None:
    folder = os.getcwd()
    try:
        enter(json.loads(order), int(line_descriptor), ())
    except OSError as error:
        sys.exit(error.strerror)
    os.chdir(folder)  # into the mounts that cover it now
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would too
    os.execvp(command[0], list(command))
