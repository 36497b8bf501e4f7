"""The machine: what results say of it, and how trials take turns on it.

Turns are a readers-writer lock among this machine's runs that share a cache: ordinary work shares
the machine, and timed work has it alone. A turnstile keeps newcomers out while timed work waits.
"""

import contextlib
import functools
import os
import platform
import re
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from tfrepro.releases.release import this_platform
from tfrepro.storage import digest, lock

_held = threading.local()
_VECTOR_UNITS = ("avx", "avx2", "avx512f", "amx_tile", "asimd", "sve")


def parse_cpuinfo(text: str) -> tuple[str | None, set[str]]:
    """Read the model and the flags in /proc/cpuinfo, which has lines such as

    model name  : AMD EPYC
    flags       : fpu sse2 avx avx2
    """
    model = re.search(r"(?m)^model name\s*: (.*)", text)
    flags = re.search(r"(?m)^(?:flags|Features)\s*: (.*)", text)
    return model[1] if model else None, set(flags[1].split()) if flags else set()


@functools.cache
def this_cpu() -> tuple[str | None, set[str]]:
    path = Path("/proc/cpuinfo")
    return parse_cpuinfo(path.read_text() if path.exists() else "")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def memory_limit(root: Path = Path("/")) -> int:
    """Give the bytes that we may use: the machine's, or fewer under Docker, Slurm or systemd."""
    limits = [psutil.virtual_memory().total]
    for path in _limits_of_control_groups(root):
        with contextlib.suppress(OSError, ValueError):  # no such controller, or "max"
            limits.append(int(path.read_text()))
    return min(limits)


def _limits_of_control_groups(root: Path) -> Iterator[Path]:
    """Name the files that may hold a limit: of our own group, and of each group above it.

    A container has its own group mounted at the top, whatever path it is told.
    """
    try:
        groups = (root / "proc/self/cgroup").read_text()
    except OSError:
        return
    for controllers, group in re.findall(r"(?m)^\d+:([^:]*):/(.*)$", groups):
        for folder in (Path(group), *Path(group).parents):
            if not controllers:
                yield root / "sys/fs/cgroup" / folder / "memory.max"
            elif "memory" in controllers.split(","):
                yield root / "sys/fs/cgroup" / controllers / folder / "memory.limit_in_bytes"


@functools.cache
def this_machine() -> dict[str, Any]:
    """Enough to explain a difference between results, and nothing that names the machine."""
    model, flags = this_cpu()
    return {
        "platform": this_platform(),
        "cpu": model or platform.machine(),
        "cores": cores(),
        "vector": [unit for unit in _VECTOR_UNITS if unit in flags],
    }


@functools.cache
def _this_boot() -> str:
    """Tell a cluster's nodes apart, which share a home, but not the containers of one machine."""
    try:
        return digest(Path("/proc/sys/kernel/random/boot_id").read_text())
    except OSError:
        return "here"


@contextlib.contextmanager
def _hold(*, shared: bool) -> Iterator[None]:
    outer = getattr(_held, "shared", None)
    if outer is not None:
        assert shared or not outer, "timed work cannot start inside untimed work"
        yield
        return
    asked = time.monotonic()
    with lock(f"turnstile-{_this_boot()}"):
        room = lock(f"quiet-{_this_boot()}", shared=shared)
    _held.waited = waited() + time.monotonic() - asked
    with room:
        _held.shared = shared
        try:
            yield
        finally:
            _held.shared = None


def waited() -> float:
    """Give the seconds that this thread has spent waiting for its turn, in all."""
    return getattr(_held, "waited", 0.0)


def shared() -> contextlib.AbstractContextManager[None]:
    return _hold(shared=True)


def exclusive() -> contextlib.AbstractContextManager[None]:
    return _hold(shared=False)
