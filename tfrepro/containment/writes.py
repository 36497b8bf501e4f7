"""Decides on each call that changes a file, where Landlock contains the process.

Landlock is what holds: a process can change a path after the host has read it. The host adds what
Landlock lacks. It learns the path of a refused write, also where the script swallows the error,
gives the process its own copy of a linked file, and guards modes, owners and times.
"""

import contextlib
import errno
import os
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from pathlib import Path

from tfrepro.containment.calls import GO_AHEAD, Call, failure
from tfrepro.worker.system import locate, remove_tree

SHARED_MEMORY = Path("/dev/shm")

_MOST_LINKS = 40
_MOST_REFUSALS = 100
_AT_SYMLINK_NOFOLLOW = 0x100


class _Effect(Enum):
    OPENS = auto()
    CREATES = auto()
    REPLACES = auto()
    REMOVES = auto()
    ALTERS = auto()  # a mode, an owner, a time or a length
    ALTERS_A_LINK = auto()


# What a call does to each of its paths, with the arguments that hold the folder and the name.
_Operand = tuple[_Effect, int | None, int | None]
_KINDS: dict[str, list[_Operand]] = {
    "open creat": [(_Effect.OPENS, None, 0)],
    "openat": [(_Effect.OPENS, 0, 1)],
    "mkdir mknod": [(_Effect.CREATES, None, 0)],
    "mkdirat mknodat": [(_Effect.CREATES, 0, 1)],
    "link symlink": [(_Effect.CREATES, None, 1)],
    "linkat": [(_Effect.CREATES, 2, 3)],
    "symlinkat": [(_Effect.CREATES, 1, 2)],
    "rmdir unlink": [(_Effect.REMOVES, None, 0)],
    "unlinkat": [(_Effect.REMOVES, 0, 1)],
    "rename": [(_Effect.REMOVES, None, 0), (_Effect.REPLACES, None, 1)],
    "renameat renameat2": [(_Effect.REMOVES, 0, 1), (_Effect.REPLACES, 2, 3)],
    "truncate chmod chown utime utimes setxattr removexattr": [(_Effect.ALTERS, None, 0)],
    "fchmodat fchownat futimesat utimensat": [(_Effect.ALTERS, 0, 1)],
    "fchmod fchown fsetxattr fremovexattr": [(_Effect.ALTERS, 0, None)],
    "lchown lsetxattr lremovexattr": [(_Effect.ALTERS_A_LINK, None, 0)],
}
_OPERANDS = {name: operands for names, operands in _KINDS.items() for name in names.split()}
_FLAGS = {"open": 1, "openat": 2, "utimensat": 3, "fchownat": 4}
_MODES = {"chmod": 1, "fchmod": 1, "fchmodat": 2}


class Writes:
    """The rules for one process's writes, and the list of those that were refused."""

    def __init__(
        self,
        writable: Sequence[Path],
        sealed: bool,
        make_private: Callable[[Path, bool], None] | None,
    ) -> None:
        """Set the rules. `make_private` puts a copy in the place of a link, before a write.

        It is told too whether the write is about to throw the content away.
        """
        self.refused: list[Path] = []
        self._writable = [path.resolve() for path in writable]
        self._sealed, self._make_private = sealed, make_private
        self._shared: set[Path] = set()  # what the process has made in shared memory

    def decide(self, call: Call) -> int | None:
        """Give the answer, or raise the error that the call is to fail with."""
        flags = call.number(_FLAGS[call.name]) if call.name in _FLAGS else 0
        if call.name == "creat":
            flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
        for effect, folder, name in _OPERANDS[call.name]:
            is_opened = effect == _Effect.OPENS
            follows = is_opened or (effect == _Effect.ALTERS and not flags & _AT_SYMLINK_NOFOLLOW)
            empties = is_opened and bool(flags & os.O_TRUNC)
            if empties and self._sealed and not flags & os.O_ACCMODE:
                raise failure(errno.EINVAL)  # Landlock lets that through before Linux 6.2
            path = self.resolve(call, call.path(folder, name), follows=follows, empties=empties)
            if not (self.allows(path) or self._claims_shared_memory(path)):
                self._refuse_unless_harmless(path, effect, flags)
            if self._sealed and effect in (_Effect.ALTERS, _Effect.ALTERS_A_LINK):
                return self._alter(call, path)
        return GO_AHEAD

    def allows(self, path: Path) -> bool:
        return any(map(path.is_relative_to, (*self._writable, *self._shared)))

    def resolve(self, call: Call, path: Path, *, follows: bool, empties: bool = False) -> Path:
        """Follow links as the caller would. With `follows`, also one that ends the path."""
        found, ahead, links = Path("/"), list(reversed(path.parts)), 0
        while ahead:
            name = ahead.pop()
            found = found.parent if name == ".." else found / name
            if str(found) in ("/proc/self", "/proc/thread-self"):
                found = Path(f"/proc/{call.thread}")
            if not (ahead or follows) or not os.path.islink(found):
                continue
            if self._make_private and self.allows(found) and not self.allows(found.resolve()):
                self._make_private(found, empties and not ahead)
            if found.is_symlink():
                if (links := links + 1) > _MOST_LINKS:
                    raise failure(errno.ELOOP)
                ahead += reversed(found.readlink().parts)
                found = found.parent
        return found

    @contextlib.contextmanager
    def pinned(self, path: Path) -> Iterator[str]:
        """Give a name for one of the process's own files, which no new link can lead elsewhere."""
        descriptor = locate(path, os.O_NOFOLLOW)
        try:
            name = f"/proc/self/fd/{descriptor}"
            if not self.allows(Path(os.readlink(name))):
                raise failure(errno.EACCES)
            yield name
        finally:
            os.close(descriptor)

    def remove_shared_memory(self) -> None:
        while self._shared:
            path = self._shared.pop()
            try:
                path.unlink(missing_ok=True)
            except OSError:
                remove_tree(str(path))

    def _claims_shared_memory(self, path: Path) -> bool:
        is_new = path.parent == SHARED_MEMORY and not os.path.lexists(path)
        if is_new:
            self._shared.add(path)
        return is_new

    def _refuse_unless_harmless(self, path: Path, effect: _Effect, flags: int) -> None:
        """Refuse a call and note it, unless it would have failed anyway."""
        exists = os.path.lexists(path)
        is_opened = effect == _Effect.OPENS
        if is_opened and (path.is_relative_to("/proc") or path.is_char_device()):
            return
        may_create = effect in (_Effect.CREATES, _Effect.REPLACES)
        may_create |= is_opened and bool(flags & os.O_CREAT)
        if exists and effect == _Effect.CREATES:
            raise failure(errno.EEXIST)
        if not (exists or (may_create and path.parent.is_dir())):
            raise failure(errno.ENOENT)
        if not os.access(path if exists and is_opened else path.parent, os.W_OK):
            raise failure(errno.EACCES)
        if "__pycache__" not in path.parts and len(self.refused) < _MOST_REFUSALS:
            self.refused.append(path)
        raise failure(errno.EROFS)

    def _alter(self, call: Call, path: Path) -> int:
        """Make the call for a stranger, as Landlock would not stop it. Owners and times stay."""
        with self.pinned(path) as name:
            if call.name in _MODES:
                os.chmod(name, call.number(_MODES[call.name]) & 0o777)
            elif call.name == "truncate":
                os.truncate(name, min(call.long_number(1), 2**62))
        return 0
