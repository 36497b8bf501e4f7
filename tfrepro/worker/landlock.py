"""Contains this process with Landlock and seccomp, which need no privilege.

The bindings for these need a newer Python than old releases run on, and cannot be installed
beside a release without changing it. So the host makes the filter, and this only makes the calls.
"""

import array
import contextlib
import ctypes
import os
import socket
import stat
import struct
from typing import Any, Dict

from . import system
from .system import checked, syscall

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_FOR_THE_VERSION, _PATH_BENEATH = 1, 1

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_FOLDER = 1, 2, 4, 8
_ADD_AND_REMOVE, _MOVE, _TRUNCATE = 0x1FF0, 0x2000, 0x4000
_MAKE_DEVICES = 0x840
_READING = _EXECUTE | _READ_FILE | _READ_FOLDER
_OF_A_FILE = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_SOCKETS_AND_SIGNALS = 3

_SET_FILTER, _NEW_LISTENER, _WAIT_THROUGH_SIGNALS = 1, 8, 32


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def enter(order: Dict[str, Any], line: socket.socket) -> None:
    """Carry out the host's order, and hand it the descriptor on which the filter asks."""
    system.forbid_new_privileges()
    _restrict_files(order)
    if order["sealed"]:
        system.drop_capabilities(None)
    listener = _install_filter(order["seccomp"], bytes.fromhex(order["filter"]))
    enclosed = (socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [listener]))
    line.sendmsg([str(os.getpid()).encode()], [enclosed])
    os.close(listener)


def _restrict_files(order: Dict[str, Any]) -> None:
    version = checked(syscall(_CREATE_RULESET, None, 0, _ASK_FOR_THE_VERSION), "Landlock")
    handled = _WRITE_FILE | _ADD_AND_REMOVE
    if version >= 2:
        handled |= _MOVE
    if version >= 3:
        handled |= _TRUNCATE
    scopes = 0
    if order["sealed"]:
        handled |= _READING
        scopes = _SOCKETS_AND_SIGNALS if version >= 6 else 0
    attributes = struct.pack("3Q", handled, 0, scopes)
    ruleset = checked(syscall(_CREATE_RULESET, attributes, len(attributes), 0), "Landlock")
    rights = {
        "read": _READING,
        "use": _READ_FILE | _WRITE_FILE | _TRUNCATE,
        "write": ~_MAKE_DEVICES,
        "write unlisted": ~(_MAKE_DEVICES | _READ_FOLDER),
    }
    for kind, path in order["rules"]:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            _allow(ruleset, path, rights[kind] & handled)
    checked(syscall(_RESTRICT_SELF, ruleset, 0), "Landlock")
    os.close(ruleset)


def _allow(ruleset: int, path: str, rights: int) -> None:
    descriptor = system.locate(path)
    try:
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            rights &= _OF_A_FILE
        rule = struct.pack("=Qi", rights, descriptor)
        checked(syscall(_ADD_RULE, ruleset, _PATH_BENEATH, rule, 0), path)
    finally:
        os.close(descriptor)


def _install_filter(seccomp: int, instructions: bytes) -> int:
    program = ctypes.byref(_Program(len(instructions) // 8, instructions))
    listener = syscall(seccomp, _SET_FILTER, _NEW_LISTENER | _WAIT_THROUGH_SIGNALS, program)
    if listener < 0:  # the second flag came with Linux 5.19
        listener = syscall(seccomp, _SET_FILTER, _NEW_LISTENER, program)
    return checked(listener, "seccomp")
