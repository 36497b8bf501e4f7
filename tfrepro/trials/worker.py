"""The host's handle on a supervisor process."""

import contextlib
import os
import random
import re
import signal
import socket
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from tfrepro.containment import ProcessCell
from tfrepro.containment.cell import BOOT
from tfrepro.errors import ImportFailed, KilledFromOutside, ToolError, Untestable
from tfrepro.processes import kill_group
from tfrepro.worker import wire

IMPORT_TIMEOUT = 600.0


def new_hash_seed() -> str:
    """Chosen here, and not left to Python, so that a result can record it."""
    return str(random.SystemRandom().randrange(1, 2**32))


@dataclass(frozen=True)
class Launch:
    """How a worker's child becomes a trial."""

    folder: Path
    variables: Mapping[str, str]
    cell: ProcessCell
    command: Sequence[str] = ()  # of a new process, if it is to be one


class Worker:
    """A process that has imported TensorFlow, and forks for each trial."""

    def __init__(
        self,
        python: Path,
        variables: Mapping[str, str],
        scratch: Path,
        on_start: Callable[[int], None] = lambda pid: None,
        *,
        preload: bool,
    ) -> None:
        home = str(scratch)
        self.variables = {"PYTHONHASHSEED": new_hash_seed(), "HOME": home, "TMPDIR": home}
        self.variables |= variables
        self._control, theirs = socket.socketpair()
        arguments = [str(theirs.fileno()), home, "tensorflow" if preload else "nothing"]
        with theirs, tempfile.TemporaryFile(dir=scratch) as log:
            # It needs no parent-death signal: it ends, and cleans up, when `_control` closes.
            self._process = subprocess.Popen(
                [python, BOOT, "supervisor", *arguments],
                cwd=scratch,
                env=self.variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
            theirs.close()
            try:
                on_start(self._process.pid)
                self._control.settimeout(IMPORT_TIMEOUT)
                self.greeting: dict[str, Any] = wire.receive(self._control)
            except BaseException as error:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._process.wait(1 if isinstance(error, EOFError) else 0)
                self.close()
                if not isinstance(error, EOFError | OSError):
                    raise
                log.seek(0)
                output = log.read().decode(errors="replace")
                code = self._process.returncode
                raise _explain_import(python, code, output) from error
        self.prefixes = list(map(Path, self.greeting["prefixes"]))
        self.path = [Path(entry) for entry in self.greeting["path"] if os.path.isabs(entry)]
        self.modules: list[str] = self.greeting.get("modules", [])
        self.pid: int = self.greeting["pid"]
        self.memory: int = psutil.Process(self.pid).memory_info().rss

    @property
    def can_fork(self) -> bool:
        return bool(self.greeting["can_fork"])

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def launch(self, descriptors: Sequence[int], launch: Launch) -> None:
        order = {
            "folder": str(launch.folder),
            "variables": dict(launch.variables),
            "cell": launch.cell.order,
            "command": list(launch.command),
        }
        try:
            socket.send_fds(self._control, [b"!"], descriptors)
            self._control.sendall(wire.pack(order))
        except OSError as error:
            raise self.lose() from error

    def lose(self) -> ToolError:
        """Close a worker that has gone silent, and give the error that says so.

        A dying process closes its sockets before it ends, and must not pass for alive.
        """
        self.close()
        return KilledFromOutside(
            "The worker process was killed, perhaps for lack of memory: run again."
        )

    def close(self) -> None:
        if self.is_alive:
            kill_group(self._process.pid)
        self._process.wait()
        self._control.close()


def _explain_import(python: Path, code: int, output: str) -> ToolError | Untestable:
    if code == -signal.SIGILL or re.search(r"compiled to use \w+ instructions, but", output):
        return Untestable("This release needs instructions, such as AVX, that this CPU lacks.")
    errors = re.findall(r"(?m)^[\w.]*(?:Error|Exception)\b.*", output)
    if errors:
        cause = errors[-1]
    elif code < 0:
        cause = signal.strsignal(-code)
    else:
        cause = output[-200:].strip()
    cause = cause or f"exit status {code}"
    return ImportFailed(
        f"{os.fspath(python)} cannot import TensorFlow ({cause}): "
        "check --python, --with and --env, or rebuild after `tfrepro env prune`.",
        cause,
    )
