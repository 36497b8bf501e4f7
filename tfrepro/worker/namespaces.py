"""Contains this process with namespaces: writes go to overlays, and all else is read-only.

A *sealed* process also gets a root that holds only what is mounted for it, a network with only a
loopback, and process numbers of its own.
"""

import contextlib
import ctypes
import errno
import fcntl
import functools
import os
import shutil
import signal
import socket
import struct
from typing import Any, Callable, Dict, List, Sequence, Tuple

from . import system
from .system import checked, libc

# A kind, a target and a source. "read" and "write" show the source there. "layer" keeps the
# target's changes in the source, a folder of the order's `store`, in which `memory` is a tmpfs.
Mount = Tuple[str, str, str]

_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_NEW_HOSTNAME, _NEW_IPC, _NEW_PIDS, _NEW_NETWORK = 0x4000000, 0x8000000, 0x20000000, 0x40000000
_BIND, _RECURSIVE, _PRIVATE, _DETACH = 0x1000, 0x4000, 0x40000, 2
_NO_PROGRAMS_OR_DEVICES = 0xE
_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE, _READ_ONLY = 442, -100, 0x8000, 1
_SET_INTERFACE_FLAGS, _INTERFACE_UP = 0x8914, 1
_CAP_SYS_ADMIN, _PR_SET_DUMPABLE = 21, 4

_DEVICE_LINKS = {"fd": "fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"}
_HOSTS = "127.0.0.1 localhost\n::1 localhost\n"


def enter(order: Dict[str, Any], descriptors: Sequence[int]) -> None:
    """Carry out the host's order. A sealed process goes on as a grandchild, with `descriptors`."""
    is_sealed = order["sealed"]
    apart = _NEW_HOSTNAME | _NEW_IPC | _NEW_PIDS | _NEW_NETWORK if is_sealed else 0
    is_privileged = _unshare(_NEW_MOUNTS | apart)
    _mount("none", "/", "", _RECURSIVE | _PRIVATE)
    if is_sealed:
        _seal(order, descriptors)
        return
    writable = _mount_all(order["mounts"], order["store"], "")
    _make_read_only_except([*writable, "/proc"])
    # Root keeps its right to read everything, but not the one to undo the mounts.
    system.drop_capabilities([_CAP_SYS_ADMIN] if is_privileged else None)


def _unshare(namespaces: int) -> bool:
    """Say whether it worked without a user namespace, which knows no user but this one."""
    if libc.unshare(namespaces) == 0:
        return True
    user, group = os.geteuid(), os.getegid()
    checked(libc.unshare(namespaces | _NEW_USERS), "a user namespace")
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, content in maps.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(content)
    return False


def _seal(order: Dict[str, Any], descriptors: Sequence[int]) -> None:
    """Fork twice. The first process of a namespace ignores its own signals, so it only waits."""
    hearing, telling = os.pipe()
    if os.fork():
        _close([telling, *descriptors])
        told = os.read(hearing, 16)
        os.wait()
        _end_like(int(told) if told else 1 << 8)
    os.close(hearing)
    system.die_with_parent(signal.SIGKILL)
    _build_a_root(order["mounts"], order["store"])
    socket.sethostname("localhost")
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _INTERFACE_UP))
    system.drop_capabilities(None)
    system.forbid_new_privileges()
    child = os.fork()
    if child:
        _close(descriptors)
        ended, status = os.wait()
        while ended != child:
            ended, status = os.wait()
        os.write(telling, str(status).encode())
        os._exit(0)  # and with it all that is left in the namespace
    os.close(telling)


def _end_like(status: int) -> None:
    if os.WIFSIGNALED(status):
        libc.prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)  # this one's core is of no use
        libc.signal(os.WTERMSIG(status), None)  # the default action
        os.kill(os.getpid(), os.WTERMSIG(status))
    os._exit(os.WEXITSTATUS(status))


def _close(descriptors: Sequence[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


def _build_a_root(mounts: List[Mount], store: str) -> None:
    root = os.path.join(store, "root")
    os.mkdir(root)
    _mount("tmpfs", root, "tmpfs", 0, "mode=755")
    for folder in ("proc", "dev", "etc"):
        os.mkdir(f"{root}/{folder}")
    _mount("proc", f"{root}/proc", "proc", _NO_PROGRAMS_OR_DEVICES)
    for name, target in _DEVICE_LINKS.items():
        os.symlink(f"/proc/self/{target}", f"{root}/dev/{name}")
    with open(f"{root}/etc/hosts", "w") as hosts:
        hosts.write(_HOSTS)
    writable = _mount_all(mounts, store, root)
    os.chdir(root)
    checked(libc.pivot_root(b".", b"."), "a new root")
    checked(libc.umount2(b".", _DETACH), "the old root")
    os.chdir("/")
    _make_read_only_except(writable)


def _mount_all(mounts: List[Mount], store: str, root: str) -> List[str]:
    """Mount each below `root`, in order, and give the targets that are to be writable."""
    os.chdir(store)  # this, and the open sources, stay within reach of what a mount covers
    os.mkdir("memory")
    _mount("tmpfs", "memory", "tmpfs", 0, "size=25%")
    opened = []
    for kind, target, source in mounts:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            shown = target if kind == "layer" else source
            opened.append((kind, target, source, system.locate(shown)))
    writable = []
    for kind, target, source, descriptor in opened:
        path = f"/proc/self/fd/{descriptor}"
        if root:
            _create_like(path, root + target)
        if kind == "layer":
            # A place that takes no layer stays read-only.
            is_writable = _overlay(path, root + target, source)
        else:
            _mount(path, root + target, "", _BIND | _RECURSIVE)
            is_writable = kind == "write"
        os.close(descriptor)
        if is_writable:
            writable.append(target)
    return writable


def _create_like(source: str, target: str) -> None:
    if os.path.isdir(source):
        os.makedirs(target, exist_ok=True)
    elif not os.path.exists(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.mknod(target)


def _overlay(lower: str, target: str, upper: str) -> bool:
    os.makedirs(upper, exist_ok=True)
    os.mkdir(f"{upper}.work")
    # Without `volatile`, the end of each trial would wait for the whole disk to be flushed.
    options = f"lowerdir={lower},upperdir={upper},workdir={upper}.work,userxattr,volatile"
    try:
        _mount("overlay", target, "overlay", 0, options)
    except OSError:
        if os.listdir(upper):  # without what the host put there, the wrong script would run
            raise
        return False
    return True


def _make_read_only_except(writable: Sequence[str]) -> None:
    _set_attributes("/", _AT_RECURSIVE, turn_on=_READ_ONLY)
    for target in writable:
        with contextlib.suppress(PermissionError):  # it was read-only to begin with
            _set_attributes(target, 0, turn_off=_READ_ONLY)


def _set_attributes(path: str, flags: int, turn_on: int = 0, turn_off: int = 0) -> None:
    attributes = struct.pack("4Q", turn_on, turn_off, 0, 0)
    arguments = (_AT_FDCWD, os.fsencode(path), flags, attributes, len(attributes))
    checked(system.syscall(_MOUNT_SETATTR, *arguments), path)


def _mount(source: str, target: str, kind: str, flags: int, options: str = "") -> None:
    texts = [os.fsencode(text) for text in (source, target, kind)]
    checked(libc.mount(*texts, ctypes.c_ulong(flags), os.fsencode(options)), f"mounting {target}")


def let_renames_cross_layers() -> None:
    """Make a rename work where an overlay would refuse it.

    An overlay moves no folder that it has from below, and nothing into another overlay.
    """
    # Not plain functions, which pathlib would bind as methods.
    os.rename = functools.partial(_rename, os.rename)
    os.replace = functools.partial(_rename, os.replace)


def _rename(rename: Callable[..., None], src: Any, dst: Any, **folders: Any) -> None:
    try:
        return rename(src, dst, **folders)
    except OSError as error:
        if error.errno != errno.EXDEV or folders:
            raise
    if os.path.isdir(src) and not os.path.islink(src):
        if os.path.lexists(dst):
            os.rmdir(dst)
        shutil.copytree(src, dst, symlinks=True)
        shutil.rmtree(src)
    else:
        if os.path.lexists(dst):
            os.unlink(dst)
        shutil.copy2(src, dst, follow_symlinks=False)
        os.unlink(src)
    return None
