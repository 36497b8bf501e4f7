"""The bubblewrap command that contains a trial."""

import functools
import os
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from tfrepro.errors import ToolError
from tfrepro.trials.workspace import Workspace

_MOST_LINKS = 1000  # bubblewrap takes only so many arguments
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/sys")
_WSL_DEVICE = "/dev/dxg"
_SETTINGS = ("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "localtime", "passwd")


def command(workspace: Workspace, readable: Iterable[str], compiled: Path | None) -> list[str]:
    """No network, no home, `readable` read-only, and nothing writable but the workspace.

    With `compiled`, the driver's cache, it also gets that and the GPUs.
    """
    arguments = [*_base(), "--bind", str(workspace.tmp), "/tmp"]
    arguments += ["--bind", str(workspace.tmp), "/dev/shm"]
    home = Path.home()
    for folder in sorted({Path(folder) for folder in readable if os.path.isabs(folder)}):
        if not home.is_relative_to(folder):
            arguments += ["--ro-bind-try", str(folder), str(folder)]
    for path in map(str, workspace.linked[:_MOST_LINKS]):
        arguments += [] if home.is_relative_to(path) else ["--ro-bind-try", path, path]
    if compiled:
        arguments += ["--bind", str(compiled), str(compiled)]
        for device in (*Path("/dev").glob("nvidia*"), _WSL_DEVICE):
            arguments += ["--dev-bind-try", str(device), str(device)]
    arguments += ["--bind", *[str(workspace.root)] * 2, "--chdir", str(workspace.work)]
    return [*arguments, "--remount-ro", "/dev", "--remount-ro", "/", "--"]


def _base() -> list[str]:
    program = shutil.which("bwrap")
    if program is None:
        raise ToolError("--sandbox needs bubblewrap, on Linux: install the `bubblewrap` package.")
    return list(_checked(program))


@functools.cache
def _checked(program: str) -> tuple[str, ...]:
    arguments = [program, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    for path in (*_SYSTEM, *(f"/etc/{name}" for name in _SETTINGS)):
        arguments += ["--ro-bind-try", path, path]
    arguments += ["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"]
    attempt = subprocess.run([*arguments, "/bin/true"], capture_output=True, text=True)
    if attempt.returncode:
        raise ToolError(
            f"--sandbox cannot work here ({attempt.stderr.strip()}): "
            "allow unprivileged user namespaces, or use a virtual machine."
        )
    return tuple(arguments)


def require() -> None:
    _base()
