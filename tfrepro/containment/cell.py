"""A cell: the rights of one contained process, as an order for it and as the host's watch."""

import contextlib
import json
import os
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from tfrepro import worker
from tfrepro.containment import seccomp
from tfrepro.containment.gate import Gate
from tfrepro.containment.layers import Layers
from tfrepro.containment.writes import SHARED_MEMORY, Writes
from tfrepro.processes import supervised

BOOT = Path(worker.__file__).with_name("boot.py")

# What a sealed process sees of the system.
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/sys")
_SETTINGS = ("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "localtime", "passwd")
_SHOWN = (*_SYSTEM, *(f"/etc/{name}" for name in _SETTINGS))
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")


class Means(StrEnum):
    """The way in which the system contains a process."""

    NAMESPACES = "namespaces"
    LANDLOCK = "landlock"
    NOTHING = "nothing"


@dataclass(frozen=True, kw_only=True)
class Rights:
    """What a contained process may read, write and use."""

    sealed: bool = False
    writable: Sequence[Path] = ()  # where its writes are real
    readable: Sequence[Path] = ()  # they get no layer, and a sealed process reads nothing else
    devices: Sequence[Path] = ()  # for a sealed process, besides the likes of /dev/null


class ProcessCell:
    """The containment of one process."""

    def __init__(
        self,
        means: Means,
        rights: Rights,
        layers: Layers | None = None,
        make_private: Callable[[Path, bool], None] | None = None,
    ) -> None:
        """Write the order. Namespaces need `layers`, and `make_private` is as for `Writes`."""
        self.order: dict[str, Any] = {"means": str(means), "sealed": rights.sealed}
        # Processes that only wait, between the one that was started and the one that runs the code.
        self.keepers = 2 if means == Means.NAMESPACES and rights.sealed else 0
        self._line, self.their_line = socket.socketpair()
        self._writes = Writes(rights.writable, rights.sealed, make_private)
        self._gate: Gate | None = None
        if means == Means.NAMESPACES:
            assert layers, "namespaces keep their mounts in the layers' store"
            self.order |= {"store": str(layers.store), "mounts": _mounts(rights, layers)}
        elif means == Means.LANDLOCK:
            self.order |= {
                "rules": _rules(rights),
                "seccomp": seccomp.NUMBERS["seccomp"],
                "filter": seccomp.compile_filter(sealed=rights.sealed).hex(),
            }
            self._gate = Gate(self._line, self._writes)

    def take_refused(self) -> list[Path]:
        """Give the paths of the writes that the host has refused since it was last asked."""
        refused, self._writes.refused = self._writes.refused, []
        return refused

    @contextlib.contextmanager
    def running(self, command: Sequence[str], **popen: Any) -> Iterator["subprocess.Popen[bytes]"]:
        """Run a command in the cell, as `supervised` does, and close the cell after it."""
        line = self.their_line.fileno()
        entrance = [sys.executable, "-I", "-S", str(BOOT), "contain", json.dumps(self.order)]
        with (
            contextlib.closing(self),
            supervised([*entrance, str(line), *command], pass_fds=[line], **popen) as process,
        ):
            yield process

    def close(self) -> None:
        """Call it once the process has ended."""
        if self._gate:
            self._gate.close()
            self._gate = None
        self._writes.remove_shared_memory()
        self._line.close()
        self.their_line.close()


def _mounts(rights: Rights, layers: Layers) -> list[tuple[str, str, str]]:
    """List them so that an inner one comes after the one that holds it."""
    mounts = [("layer", str(place), name) for place, name in layers.places.items()]
    readable = list(map(str, rights.readable))
    if rights.sealed:
        readable += [*_SHOWN, *_DEVICES, *map(str, rights.devices)]
        # Not a tmpfs, whose memory no cap would count.
        mounts += [("write", path, str(layers.tmp)) for path in ("/tmp", str(SHARED_MEMORY))]
    mounts += [("read", path, path) for path in readable]
    mounts += [("write", str(path), str(path)) for path in rights.writable]
    return sorted(mounts, key=lambda mount: mount[1].rstrip("/").count(os.sep))


def _rules(rights: Rights) -> list[tuple[str, str]]:
    rules = [("write", str(path)) for path in rights.writable]
    rules += [("write unlisted", str(SHARED_MEMORY)), ("use", "/proc/self")]
    if not rights.sealed:
        return [*rules, ("use", "/dev"), ("use", "/proc")]
    rules += [("use", str(device)) for device in (*_DEVICES, *rights.devices)]
    readable = (*_SHOWN, "/proc", "/etc/hosts", "/etc/nsswitch.conf", *rights.readable)
    return rules + [("read", str(path)) for path in readable]
