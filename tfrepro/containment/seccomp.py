"""The seccomp filter that goes with Landlock: which calls fail, and which wait for the host."""

import errno
import functools
import os
import platform
import struct
from collections.abc import Sequence

# Each call's number on x86-64, and on Arm 64 where it exists there.
_TABLE = """
    open 2, openat 257 56, creat 85, openat2 437 437, truncate 76 45,
    mkdir 83, mkdirat 258 34, mknod 133, mknodat 259 33, rmdir 84, unlink 87, unlinkat 263 35,
    rename 82, renameat 264 38, renameat2 316 276,
    link 86, linkat 265 37, symlink 88, symlinkat 266 36,
    chmod 90, fchmod 91 52, fchmodat 268 53, fchmodat2 452 452,
    chown 92, fchown 93 55, lchown 94, fchownat 260 54,
    utime 132, utimes 235, futimesat 261, utimensat 280 88,
    setxattr 188 5, lsetxattr 189 6, fsetxattr 190 7, setxattrat 463 463,
    removexattr 197 14, lremovexattr 198 15, fremovexattr 199 16, removexattrat 466 466,
    file_setattr 469 469, io_uring_setup 425 425, fcntl 72 25, ioctl 16 29, seccomp 317 277,
    socket 41 198, socketpair 53 199, connect 42 203,
    sendto 44 206, sendmsg 46 211, sendmmsg 307 269,
    kill 62 129, tkill 200 130, tgkill 234 131, pidfd_send_signal 424 424,
    rt_sigqueueinfo 129 138, rt_tgsigqueueinfo 297 240, prlimit64 302 261,
    setpriority 141 140, ioprio_set 251 30, sched_setaffinity 203 122, sched_setparam 142 118,
    sched_setscheduler 144 119, sched_setattr 314 274,
    add_key 248 217, request_key 249 218, keyctl 250 219, mq_open 240 180, mq_unlink 241 181,
    shmget 29 194, shmat 30 196, shmctl 31 195, semget 64 190, semop 65 193, semctl 66 191,
    semtimedop 220 192, msgget 68 186, msgsnd 69 189, msgrcv 70 188, msgctl 71 187
"""
_ARCHITECTURES = {"x86_64": (1, 0xC000003E), "aarch64": (2, 0xC00000B7)}  # column, audit number
_COLUMN, _ARCHITECTURE = _ARCHITECTURES.get(platform.machine(), (3, 0))

_ROWS = [row.split() for row in _TABLE.split(",")]
NUMBERS = {row[0]: int(row[_COLUMN]) for row in _ROWS if len(row) > _COLUMN}
NAMES = {number: name for name, number in NUMBERS.items()}

_CHANGING_FILES = """
    creat truncate mkdir mkdirat mknod mknodat rmdir unlink unlinkat rename renameat renameat2
    link linkat symlink symlinkat chmod fchmod fchmodat chown fchown lchown fchownat
    utime utimes futimesat utimensat
    setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr
"""
# Newer ways to do the same. Libraries fall back on the older ones.
_UNKNOWN = "openat2 fchmodat2 setxattrat removexattrat file_setattr io_uring_setup"
_UNKNOWN_WHEN_SEALED = """
    pidfd_send_signal ioprio_set add_key request_key keyctl mq_open mq_unlink
    shmget shmat shmctl semget semop semctl semtimedop msgget msgsnd msgrcv msgctl
"""
# For each, the argument that names a process.
ON_A_PROCESS = {
    **dict.fromkeys(["kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"], 0),
    **dict.fromkeys(["prlimit64", "sched_setaffinity", "sched_setparam"], 0),
    **dict.fromkeys(["sched_setscheduler", "sched_setattr"], 0),
    "setpriority": 1,
}

_OPENS_TO_WRITE = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_CONNECTS_AS_IT_SENDS = 0x20000000  # MSG_FASTOPEN
_HAS_NO_CONNECTION = 2  # a bit of SOCK_DGRAM and SOCK_RAW, which can send to any address
_SETS_WHOM_TO_SIGNAL = (8, 15)  # F_SETOWN and F_SETOWN_EX
_SETS_AN_OWNER_OR_FLAGS = (0x8901, 0x8902, 0x40086602, 0x401C5820)  # of a socket, and of a file

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_ALLOW, _ASK_THE_HOST, _FAIL = 0x7FFF0000, 0x7FC00000, 0x50000
_FIRST_OF_X32 = 0x40000000

Instruction = tuple[int, int, int, int]  # its code, the jumps if true and if false, and a value


@functools.cache
def compile_filter(*, sealed: bool) -> bytes:
    unknown, forbidden = _FAIL | errno.ENOSYS, _FAIL | errno.EPERM
    rules = {name: _always(_ASK_THE_HOST) for name in _CHANGING_FILES.split()}
    rules |= {name: _always(unknown) for name in _UNKNOWN.split()}
    rules["open"] = _depending_on(1, _IF_ANY_BIT, [_OPENS_TO_WRITE], _ASK_THE_HOST)
    rules["openat"] = _depending_on(2, _IF_ANY_BIT, [_OPENS_TO_WRITE], _ASK_THE_HOST)
    if sealed:
        rules |= {name: _always(_ASK_THE_HOST) for name in ("socket", "connect", *ON_A_PROCESS)}
        rules |= {name: _always(unknown) for name in _UNKNOWN_WHEN_SEALED.split()}
        for name, flags in (("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3)):
            rules[name] = _depending_on(flags, _IF_ANY_BIT, [_CONNECTS_AS_IT_SENDS], forbidden)
        rules["socketpair"] = _depending_on(1, _IF_ANY_BIT, [_HAS_NO_CONNECTION], forbidden)
        rules["fcntl"] = _depending_on(1, _IF_EQUAL, _SETS_WHOM_TO_SIGNAL, forbidden)
        rules["ioctl"] = _depending_on(1, _IF_EQUAL, _SETS_AN_OWNER_OR_FLAGS, forbidden)
    # The numbers of another architecture would mean other calls.
    program = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, _ARCHITECTURE), *_always(unknown)]
    program += [(_LOAD, 0, 0, 0), (_IF_AT_LEAST, 0, 1, _FIRST_OF_X32), *_always(unknown)]
    for name, rule in rules.items():
        if name in NUMBERS:
            program += [(_IF_EQUAL, 0, len(rule), NUMBERS[name]), *rule]
    program += _always(_ALLOW)
    return b"".join(struct.pack("HBBI", *instruction) for instruction in program)


def _always(action: int) -> list[Instruction]:
    return [(_RETURN, 0, 0, action)]


def _depending_on(
    argument: int, test: int, values: Sequence[int], action: int
) -> list[Instruction]:
    """Take the action if the argument's lower half passes the test for any value."""
    rule = [(_LOAD, 0, 0, 16 + 8 * argument)]
    for value in values:
        rule += [(test, 0, 1, value), *_always(action)]
    return rule + _always(_ALLOW)
