"""Contains trials with bubblewrap: no network, no home, and nothing writable but scratch folders.

Every trial has a sandbox of its own. A new process is started in it. A forked trial joins it as a
*cell*, which bubblewrap has built and keeps open. Its worker sits in another sandbox, where no
script runs and which no script can see. The two share only a user namespace, in which the worker
has the right to enter a cell. Its child gives that up before it reads a request.
"""

import contextlib
import functools
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tfrepro.envs import conda
from tfrepro.errors import ToolError
from tfrepro.model import Options
from tfrepro.processes import kill_group
from tfrepro.storage import cache_folder
from tfrepro.trials.workspace import Workspace
from tfrepro.worker.system import NAMESPACES

# A worker's HOME and TMPDIR. A path that its import remembers then leads to each trial's own.
TMP = "/tmp"

_MOST_LINKS = 1000  # bubblewrap takes only so many arguments
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/sys")
_WSL_DEVICE = "/dev/dxg"
_SETTINGS = ("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "localtime", "passwd")
_PATIENCE = 60.0
_READ_ONLY = ("--remount-ro", "/dev", "--remount-ro", "/")

_APART = ("--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try")
_NEW_PROCESS = ("--unshare-all", "--die-with-parent")
# It keeps the host's process numbers: a cell must lie below its own namespace to be joined.
_WORKER = (
    *("--unshare-user", *_APART),
    *("--cap-add", "CAP_SYS_ADMIN", "--cap-add", "CAP_SYS_CHROOT", "--cap-add", "CAP_SETPCAP"),
)

_leases = contextlib.ExitStack()  # a bubblewrap in the cache stays there while this process lives


class Unsupported(ToolError):
    """This system cannot make a sandbox, whichever bubblewrap it has."""


class Sandbox:
    """What a lab's processes may see: `readable`, and with `compiled` that cache and the GPUs."""

    def __init__(
        self, readable: Iterable[str | Path], options: Options, compiled: Path | None
    ) -> None:
        # On a GPU each trial is a new process: CUDA is not known to follow a child into a cell.
        self.holds_worker = options.device == "cpu" and _makes_cells(_program())
        self._shown = _read_only(_outermost((*readable, options.cuda_home or "")))
        if compiled:
            self._shown += ["--bind", str(compiled), str(compiled)]
            for device in (*Path("/dev").glob("nvidia*"), _WSL_DEVICE):
                self._shown += ["--dev-bind-try", str(device), str(device)]

    def around_worker(self) -> list[str]:
        """What goes before a worker's command. It sees no workspace."""
        return [*_base(_program(), _WORKER), "--tmpfs", TMP, *self._shown, *_READ_ONLY, "--"]

    def around_process(self, workspace: Workspace, held: contextlib.ExitStack) -> list[str]:
        """What goes before the command of a trial that is a new process."""
        mounts = held.enter_context(self._mounts(workspace))
        return [*_base(_program(), _NEW_PROCESS), *mounts, "--chdir", str(workspace.work), "--"]

    def cell(self, workspace: Workspace, worker_pid: int, held: contextlib.ExitStack) -> "Cell":
        """A sandbox for one trial that this worker forks."""
        mounts = held.enter_context(self._mounts(workspace))
        return held.enter_context(contextlib.closing(_cell_beside(worker_pid, _program(), mounts)))

    @contextlib.contextmanager
    def _mounts(self, workspace: Workspace) -> Iterator[list[str]]:
        # Not within the workspace, where an earlier trial could have put a link in its place.
        # Not a tmpfs either, whose memory no cap would count.
        tmp = tempfile.mkdtemp(dir=workspace.root.parent)
        try:
            yield [
                *("--bind", tmp, TMP, "--bind", tmp, "/dev/shm"),
                *self._shown,
                *_read_only(workspace.linked[:_MOST_LINKS]),
                *("--bind", str(workspace.root), str(workspace.root), *_READ_ONLY),
            ]
        finally:
            shutil.rmtree(tmp, ignore_errors=True)


class Cell:
    """An empty sandbox. All that has joined it dies when it closes, or when the host does."""

    def __init__(self, command: Sequence[str], descriptors: Sequence[int] = ()) -> None:
        self.pid = 0  # of its first process: a `cat`, which lives as long as its input
        self._line, theirs = socket.socketpair()
        self._line.settimeout(_PATIENCE)
        self._line.sendall(b"\0")  # it comes back once every mount is in place
        with theirs:
            self._process = subprocess.Popen(
                [*command, "--info-fd", str(theirs.fileno()), "--", "/bin/cat"],
                env={},  # a trial can read the variables of its neighbour
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=theirs.fileno(),
                pass_fds=[theirs.fileno(), *descriptors],
                start_new_session=True,
            )
        try:
            self.pid = self._await_start()
        except BaseException:
            self.close()
            raise

    def _await_start(self) -> int:
        said = b""
        with contextlib.suppress(OSError):
            while not said.endswith(b"\0") and (chunk := self._line.recv(4096)):
                said += chunk
        text = said.decode(errors="replace")
        if not said.endswith(b"\0"):
            cause = text.strip().rpartition("\n")[2]
            raise ToolError(f"A trial's sandbox could not start ({cause}): run again.")
        return int(json.JSONDecoder().raw_decode(text, text.index("{"))[0]["child-pid"])

    def open_namespaces(self) -> Iterator[int]:
        """A descriptor of each, for the caller to close."""
        return (os.open(f"/proc/{self.pid}/ns/{name}", os.O_RDONLY) for name in NAMESPACES)

    def close(self) -> None:
        if self.pid and self._process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)
            # bubblewrap ends, and this with it, only when the last process inside has.
            with contextlib.suppress(OSError):
                self._line.recv(1)
        if self._process.poll() is None:
            kill_group(self._process.pid)
        self._process.wait()
        self._line.close()


def _cell_beside(pid: int, program: str, mounts: Sequence[str]) -> Cell:
    with open(f"/proc/{pid}/ns/user", "rb") as users:
        apart = ["--userns", str(users.fileno()), "--unshare-pid", "--as-pid-1", *_APART]
        return Cell([*_base(program, apart), *mounts], [users.fileno()])


def _base(program: str, apart: Sequence[str]) -> list[str]:
    arguments = [program, "--cap-drop", "ALL", *apart]
    for path in (*_SYSTEM, *(f"/etc/{name}" for name in _SETTINGS)):
        arguments += ["--ro-bind-try", path, path]
    return [*arguments, "--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"]


def _read_only(paths: Iterable[Path]) -> list[str]:
    home = Path.home()
    shown = (str(path) for path in paths if not home.is_relative_to(path))
    return [word for path in shown for word in ("--ro-bind-try", path, path)]


@functools.cache
def _outermost(readable: tuple[str | Path, ...]) -> list[Path]:
    """Leave out the folders that others show anyway, since each trial pays for each mount."""
    kept = list(map(Path, _SYSTEM))
    for folder in sorted({Path(folder) for folder in readable if os.path.isabs(folder)}):
        is_shown = any(
            folder.is_relative_to(each) and folder.resolve().is_relative_to(each.resolve())
            for each in kept
        )
        if not is_shown and not Path.home().is_relative_to(folder):
            kept.append(folder)
    return kept[len(_SYSTEM) :]


def require(*, fetch: bool = True) -> None:
    """Raise unless a sandbox works. With `fetch`, a missing bubblewrap is installed first."""
    if not fetch and sys.platform == "linux" and not conda.has_bubblewrap():
        raise ToolError("not tried: the first --sandbox takes bubblewrap from conda-forge")
    _check(_program())


def _program() -> str:
    if sys.platform != "linux":
        raise Unsupported("--sandbox needs bubblewrap, which needs Linux: use a virtual machine.")
    return shutil.which("bwrap") or _fetched(cache_folder())


@functools.cache
def _fetched(_cache: Path) -> str:
    try:
        return str(conda.acquire_bubblewrap(_leases))
    except ToolError as error:
        raise ToolError(
            f"--sandbox needs bubblewrap: install the `bubblewrap` package. {error}"
        ) from error


@functools.cache
def _check(program: str) -> None:
    command = [*_base(program, _NEW_PROCESS), "/bin/true"]
    attempt = subprocess.run(command, capture_output=True, text=True)
    if attempt.returncode:
        raise Unsupported(
            f"--sandbox cannot work here ({attempt.stderr.strip()}): "
            "allow unprivileged user namespaces, or use a virtual machine."
        )


@functools.cache
def _makes_cells(program: str) -> bool:
    """A bubblewrap that is setuid, or too old for --userns, makes none."""
    try:
        with contextlib.closing(Cell(_base(program, _WORKER))) as worker:
            _cell_beside(worker.pid, program, []).close()
    except (ToolError, OSError):
        return False
    return True
