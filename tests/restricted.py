"""Runs a command as on a machine that allows less: restricted.py ordinary|docker|bare COMMAND...

`ordinary` has no privilege. `docker` also has no namespaces, as under Docker's default profile,
and `bare` has no Landlock either.
"""

import ctypes
import errno
import os
import platform
import struct
import sys
from pathlib import Path

libc = ctypes.CDLL(None, use_errno=True)
ANY_NAMESPACE, NEW_USERS = 0x7E020080, 0x10000000
CLONE3, LANDLOCK = 435, 444
CLONE, *NEED_PRIVILEGE = {
    "x86_64": (56, 272, 308, 165, 438),  # then unshare, setns, mount and pidfd_getfd
    "aarch64": (220, 97, 268, 40, 438),
}[platform.machine()]


def become_ordinary():
    """Root becomes user 1000, who owns what root did. That needs no account and no copies."""
    if os.geteuid() == 0 and libc.unshare(NEW_USERS) == 0:
        for name, text in {
            "setgroups": "deny",
            "uid_map": "1000 0 1",
            "gid_map": "1000 0 1",
        }.items():
            Path("/proc/self", name).write_text(text)


def refuse(calls):
    def failing(error):
        return (0x06, 0, 0, 0x50000 | error)

    allow = (0x06, 0, 0, 0x7FFF0000)
    program = [(0x20, 0, 0, 0)]
    for number, error in calls.items():
        program += [(0x15, 0, 1, number), failing(error)]
    program += [(0x15, 0, 3, CLONE), (0x20, 0, 0, 16), (0x45, 0, 1, ANY_NAMESPACE)]
    program += [failing(errno.EPERM), allow]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    assert libc.prctl(38, 1, 0, 0, 0) == 0
    assert libc.prctl(22, 2, struct.pack("HP", len(program), ctypes.addressof(code)), 0, 0) == 0


if __name__ == "__main__":
    machine, *command = sys.argv[1:]
    become_ordinary()
    if machine != "ordinary":
        refused = dict.fromkeys(NEED_PRIVILEGE, errno.EPERM) | {CLONE3: errno.ENOSYS}
        refuse(refused | ({LANDLOCK: errno.ENOSYS} if machine == "bare" else {}))
    os.execvp(command[0], command)
