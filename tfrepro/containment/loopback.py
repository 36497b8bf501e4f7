"""Lets a sealed process connect to itself and to nothing else, without a network namespace.

The host makes its TCP sockets, bound for good to the loopback device, and makes its connections,
so that no address can change between being checked and being used.
"""

import contextlib
import errno
import ipaddress
import os
import re
import socket
import struct
from pathlib import Path

from tfrepro.containment.calls import GO_AHEAD, Call, failure
from tfrepro.containment.writes import Writes

_KIND = 0xF  # of the argument that also holds a socket's flags
_LISTENING = "0A"
_LONGEST_ADDRESS = 128
_PATIENCE = 2.0


class Loopback:
    """The TCP sockets that the host has made for one sealed process."""

    def __init__(self, writes: Writes) -> None:
        self._writes = writes
        self._given: set[str] = set()  # the inodes of the sockets that the process got

    def make_socket(self, call: Call) -> int | None:
        family, kind, protocol = map(call.number, range(3))
        if family == socket.AF_UNIX and kind & _KIND in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET):
            return GO_AHEAD
        is_tcp = kind & _KIND == socket.SOCK_STREAM and protocol in (0, socket.IPPROTO_TCP)
        if family not in (socket.AF_INET, socket.AF_INET6) or not is_tcp:
            raise failure(errno.ENETUNREACH)
        with _on_the_loopback(family) as made:
            made.setblocking(not kind & socket.SOCK_NONBLOCK)
            self._given.add(str(os.fstat(made.fileno()).st_ino))
            return call.give(made.fileno(), inheritable=not kind & socket.SOCK_CLOEXEC)

    def connect(self, call: Call) -> int:
        """Put a connected socket in the place of the caller's."""
        number = call.number(0)
        address = call.memory(1, max(0, min(call.number(2), _LONGEST_ADDRESS)))
        about = Path(f"/proc/{call.thread}/fdinfo/{number}").read_text()
        flags = int(re.findall(r"flags:\s*(\d+)", about)[0], 8)
        with self._connected(call, address.ljust(_LONGEST_ADDRESS, b"\0")) as connection:
            connection.setblocking(not flags & os.O_NONBLOCK)
            call.give(connection.fileno(), inheritable=not flags & os.O_CLOEXEC, number=number)
        return 0

    def _connected(self, call: Call, address: bytes) -> socket.socket:
        (family,) = struct.unpack_from("H", address)
        with contextlib.ExitStack() as on_failure:
            if family == socket.AF_UNIX:
                connection = on_failure.enter_context(socket.socket(socket.AF_UNIX))
                connection.settimeout(_PATIENCE)
                name = os.fsdecode(address[2:].partition(b"\0")[0])
                path = Path(f"/proc/{call.thread}/cwd", name)
                with self._writes.pinned(self._writes.resolve(call, path, follows=True)) as own:
                    connection.connect(own)
            else:
                host, port = self._own_listener(family, address)
                connection = on_failure.enter_context(_on_the_loopback(family))
                connection.settimeout(_PATIENCE)
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                connection.connect((host, port))
            on_failure.pop_all()
        return connection

    def _own_listener(self, family: int, address: bytes) -> tuple[str, int]:
        if family not in (socket.AF_INET, socket.AF_INET6):
            raise failure(errno.ENETUNREACH)
        host = ipaddress.ip_address(address[4:8] if family == socket.AF_INET else address[8:24])
        plain = getattr(host, "ipv4_mapped", None) or host
        if not (plain.is_loopback or plain.is_unspecified):
            raise failure(errno.ENETUNREACH)
        (port,) = struct.unpack_from("!H", address, 2)
        listeners = _listeners_at(port)
        if not listeners or not listeners <= self._given:
            raise failure(errno.ECONNREFUSED)
        return str(host), port


def _on_the_loopback(family: int) -> socket.socket:
    made = socket.socket(family)
    made.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")  # only root can undo it
    return made


def _listeners_at(port: int) -> set[str]:
    """Give the inodes of the machine's sockets that listen at this port."""
    inodes = set()
    for table in filter(Path.exists, map(Path, ["/proc/net/tcp", "/proc/net/tcp6"])):
        for line in table.read_text().splitlines()[1:]:
            _, local, _, state, _, _, _, _, _, inode, *_ = line.split()
            if state == _LISTENING and local.endswith(f":{port:04X}"):
                inodes.add(inode)
    return inodes
