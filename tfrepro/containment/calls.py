"""A system call that waits for the host's answer."""

import ctypes
import errno
import fcntl
import os
import struct
from pathlib import Path

from tfrepro.containment import seccomp

_RECEIVE, _SEND, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_NOTIFICATION = struct.Struct("QIIiIQ6Q")
_CONTINUE, _IN_PLACE_OF = 1, 1
_AT_FDCWD = -100
_LONGEST_PATH = 4096

GO_AHEAD = None  # the answer that lets the kernel make the call. Any other is its result.


class Call:
    """A system call of a contained process, which waits for the host's answer."""

    def __init__(self, listener: int) -> None:
        """Take the next call. Raises OSError if its process has gone."""
        buffer = bytearray(_NOTIFICATION.size)
        fcntl.ioctl(listener, _RECEIVE, buffer)
        self._listener = listener
        self._id, self.thread, _, number, _, _, *self._arguments = _NOTIFICATION.unpack(buffer)
        self.name = seccomp.NAMES[number]

    def number(self, argument: int) -> int:
        """Read an argument that is an int in C."""
        return ctypes.c_int(self._arguments[argument]).value

    def long_number(self, argument: int) -> int:
        return int(self._arguments[argument])

    def memory(self, argument: int, size: int) -> bytes:
        descriptor = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            return os.pread(descriptor, size, self._arguments[argument])
        except OverflowError:
            raise OSError(errno.EFAULT, "no such address") from None
        finally:
            os.close(descriptor)

    def path(self, folder: int | None, name: int | None) -> Path:
        """Join the arguments that hold a folder's descriptor and a name, where it has them."""
        text = b""
        if name is not None and self._arguments[name]:
            text = self.memory(name, _LONGEST_PATH).partition(b"\0")[0]
        descriptor = _AT_FDCWD if folder is None else self.number(folder)
        start = "cwd" if descriptor == _AT_FDCWD else f"fd/{descriptor}"
        return Path(f"/proc/{self.thread}", start, os.fsdecode(text))

    def give(self, descriptor: int, *, inheritable: bool, number: int | None = None) -> int:
        """Put a descriptor into the process, under this number or a free one."""
        flags = 0 if number is None else _IN_PLACE_OF
        own_flags = 0 if inheritable else os.O_CLOEXEC
        request = struct.pack("QIIII", self._id, flags, descriptor, number or 0, own_flags)
        return int(fcntl.ioctl(self._listener, _ADD_DESCRIPTOR, bytearray(request)))

    def answer(self, result: int | None, error: int = 0) -> None:
        flags = _CONTINUE if result is GO_AHEAD else 0
        response = struct.pack("QqiI", self._id, result or 0, -error, flags)
        fcntl.ioctl(self._listener, _SEND, bytearray(response))


def failure(number: int) -> OSError:
    """Make the error that a call is to fail with."""
    return OSError(number, os.strerror(number))
