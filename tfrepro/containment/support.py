"""Finds out, by trying, how this system can contain a process, and what to do if it cannot."""

import contextlib
import functools
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tfrepro.containment import places, seccomp
from tfrepro.containment.cell import Means, ProcessCell, Rights
from tfrepro.containment.layers import Layers
from tfrepro.containment.writes import SHARED_MEMORY
from tfrepro.errors import ToolError
from tfrepro.worker.system import remove_tree

_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


class Unsupported(ToolError):
    """This system has no means to contain a process."""


def means_here(*, sealed: bool = False) -> Means:
    """Give the best means that works. A sealed process asks more of namespaces."""
    for means in (Means.NAMESPACES, Means.LANDLOCK):
        if not obstacle_to(means, sealed):
            return means
    return Means.NOTHING


def means_for(file: Path, best: Means) -> Means:
    """Prefer Landlock in a group's folder, whose files an ordinary user's overlay cannot copy."""
    if best != Means.NAMESPACES or os.geteuid() == 0:
        return best
    folder = file if file.is_dir() else file.parent
    is_a_group_s = folder.exists() and folder.stat().st_gid not in (os.getegid(), 0)
    if is_a_group_s and os.access(folder, os.W_OK) and not obstacle_to(Means.LANDLOCK, False):
        return Means.LANDLOCK
    return best


def require(what: str, *, sealed: bool = False, way_out: str = "") -> None:
    """Raise `Unsupported` unless something can contain `what`."""
    if means_here(sealed=sealed) != Means.NOTHING:
        return
    both = (Means.NAMESPACES, Means.LANDLOCK)
    obstacles = "; ".join(dict.fromkeys(obstacle_to(means, sealed) for means in both))
    raise Unsupported(f"Nothing here can contain {what} ({obstacles}): {remedy()}{way_out}.")


def require_for_strangers() -> None:
    require("a stranger's code", sealed=True, way_out="; or read the code, and give --trust")


def remedy() -> str:
    release = platform.release().lower()
    if sys.platform != "linux":
        return "run tfrepro in a Linux virtual machine, such as Docker Desktop's"
    if "microsoft" in release:
        return "use WSL 2, and bring it up to date with `wsl --update`"
    if "COLAB_RELEASE_TAG" in os.environ:
        return "Colab allows nothing more, so use a runtime without Drive or secrets"
    if any(map(os.path.exists, ["/.dockerenv", "/run/.containerenv"])):
        return "use Docker 23 or later on a host with Landlock, or run outside the container"
    if _APPARMOR_SWITCH.exists() and _APPARMOR_SWITCH.read_text().strip() == "1":
        return f"allow user namespaces with `sudo sysctl kernel.{_APPARMOR_SWITCH.name}=0`"
    return (
        "use Linux 5.13 or later, and either allow user namespaces (`sudo sysctl "
        "user.max_user_namespaces=10000`) or add landlock to the kernel's `lsm=` option"
    )


@functools.cache
def obstacle_to(means: Means, sealed: bool) -> str:
    """Say why a means does not work here, or nothing."""
    if sys.platform != "linux":
        return "this is not Linux"
    if means == Means.LANDLOCK and not seccomp.NUMBERS:
        return f"tfrepro has no seccomp filter for {platform.machine()}"
    with _scratch() as scratch:
        folder = scratch / "folder"
        (folder / "old").mkdir(parents=True)
        rights, layers = Rights(sealed=sealed, writable=[folder]), None
        if means == Means.NAMESPACES:
            # As for a trial, the overlay covers its own store, unless it is sealed.
            place = folder if sealed else places.place_of(folder) or folder
            rights, layers = Rights(sealed=sealed), Layers(scratch, [place], [])
            layers.tmp.mkdir()
            layers.make_reachable(folder)
        return _complaint(ProcessCell(means, rights, layers), "rmdir old && mkdir old", folder)


def takes_a_layer(folder: Path) -> bool:
    """Tell whether an overlay can cover a folder, where namespaces work."""
    place = places.place_of(folder)
    return place is not None and (places.mount_of(place).kind in places.LOCAL or _tried(place))


@functools.cache
def _tried(place: Path) -> bool:
    with _scratch() as scratch:
        layers = Layers(scratch, [place], [])
        (layers.own(place) / ".tfrepro").touch()
        return not _complaint(
            ProcessCell(Means.NAMESPACES, Rights(), layers), "test -e .tfrepro", place
        )


def _complaint(cell: ProcessCell, script: str, folder: Path) -> str:
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with cell.running(["/bin/sh", "-c", script], cwd=folder, **streams) as process:
        said = process.communicate()[1].decode(errors="replace").strip()
    if process.returncode:
        return said.rpartition("\n")[2] or f"status {process.returncode}"
    return ""


@contextlib.contextmanager
def confined(
    command: Sequence[str], writable: Path, **popen: Any
) -> Iterator["subprocess.Popen[bytes]"]:
    """Run a command whose writes last only in one folder, as far as the system can see to that."""
    with _scratch() as scratch:
        means, layers = means_here(), None
        if means == Means.NAMESPACES:
            layers = Layers(scratch, [], [SHARED_MEMORY, *places.other_places()])
        # Through an overlay git would not reach the agent that holds the user's keys.
        agent = [Path(path) for path in [os.environ.get("SSH_AUTH_SOCK")] if path]
        rights = Rights(writable=[writable.resolve()], readable=agent)
        with ProcessCell(means, rights, layers).running(command, **popen) as process:
            yield process


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    folder = make_scratch()
    try:
        yield folder
    finally:
        remove_tree(str(folder))


def make_scratch() -> Path:
    try:
        return Path(tempfile.mkdtemp(prefix="tfrepro-")).resolve()
    except OSError as error:
        raise ToolError(f"No scratch folder ({error.strerror}): check TMPDIR.") from error
