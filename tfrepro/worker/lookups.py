"""Sees the program look for something that is not there, in Python and its standard library.

Only what the user's own code asks for counts: libraries look in vain all the time.
"""

import builtins
import functools
import io
import os
import sys
from typing import Any, Callable, Dict, Iterator, List, Optional, Tuple

from . import calls, hooks, owners

_open = open
_THROUGH_OS = ("os", "collections.abc", "_collections_abc", "posixpath", "autograph.impl.api")


class Watched(List[Any]):
    """A list that may lack something. That is told when it is consulted, however much later."""

    tell: Callable[[], None]

    def _consulted(self) -> None:
        if owners.user_asks():
            self.tell()

    def __len__(self) -> int:
        self._consulted()
        return super().__len__()

    def __iter__(self) -> Iterator[Any]:
        self._consulted()
        return super().__iter__()

    def __contains__(self, item: Any) -> bool:
        self._consulted()
        return super().__contains__(item)

    def __getitem__(self, index: Any) -> Any:
        if index != 0 or not super().__len__():  # argv[0] is always there
            self._consulted()
        return super().__getitem__(index)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return list, (self.copy(),)


Watched.__name__ = "list"  # as error messages name it


def watched_list(items: List[Any], what: str, name: str, *, has_some: bool) -> Watched:
    watched = Watched(items)
    watched.tell = functools.partial(calls.counted if has_some else calls.missed, what, name)
    return watched


class _Variables(Dict[bytes, bytes]):
    """What is behind os.environ."""

    def __init__(self, given: Dict[bytes, bytes]) -> None:
        super().__init__(given)
        self._given = given  # the program may remove one of these itself

    def __missing__(self, name: bytes) -> bytes:
        if name not in self._given and owners.user_asks(_THROUGH_OS):
            calls.missed("variable", os.fsdecode(name))
        raise KeyError(name)


class _Input(io.FileIO):
    def readinto(self, buffer: Any) -> Any:
        calls.missed("input", "stdin")
        return super().readinto(buffer)

    def readall(self) -> bytes:
        calls.missed("input", "stdin")
        return super().readall()


def watch_the_process() -> None:
    """Watch its variables, its stdin and the files that it opens."""
    variables = _Variables(vars(os.environ)["_data"])
    vars(os.environ)["_data"] = vars(os.environb)["_data"] = variables
    if sys.stdin and os.path.samestat(os.fstat(0), os.stat(os.devnull)):
        raw = _Input(0, closefd=False)
        raw.name = "<stdin>"
        stdin = io.TextIOWrapper(io.BufferedReader(raw), sys.stdin.encoding, sys.stdin.errors)
        vars(stdin)["mode"] = "r"
        vars(sys).update(stdin=stdin, __stdin__=stdin)
    opener = hooks.disguised(_watched_open, open)
    opener.__module__ = "io"
    vars(builtins)["open"] = vars(io)["open"] = opener


def watch_the_arguments() -> None:
    if hasattr(sys, "argv"):  # Python 3.6 sets it only after `site` has run
        sys.argv = watched_list(sys.argv, "argument", "sys.argv", has_some=len(sys.argv) > 1)


def watch_names(module: Any, text: bytes) -> None:
    """Give a script its own `hasattr` and `getattr`, so that no library has to pay for them."""
    for hook, builtin in ((_hasattr, hasattr), (_getattr, getattr)):
        if builtin.__name__.encode() in text:
            vars(module)[builtin.__name__] = hooks.disguised(hook, builtin)


def _hasattr(owner: Any, name: str) -> bool:
    if hasattr(owner, name):
        return True
    module = getattr(owner, "__name__", "") if isinstance(owner, type(sys)) else ""
    if module.partition(".")[0] in owners.LIBRARIES:
        calls.missed("api", name)
    return False


def _getattr(owner: Any, name: str, *default: Any) -> Any:
    if default and isinstance(owner, type(sys)):
        _hasattr(owner, name)
    return getattr(owner, name, *default)


def _watched_open(*args: Any, **kwargs: Any) -> Any:
    try:
        return _open(*args, **kwargs)
    except FileNotFoundError as error:
        if owners.user_asks(("pathlib", "codecs", "gzip", "npyio", "_npyio_impl", "io.common")):
            calls.missed("file", str(error.filename))
        raise


def if_empty(kind: str, through: Tuple[str, ...] = ()) -> Callable[..., Any]:
    """Make a listener for a function that answers with nothing if its first argument is absent."""

    def listen(result: Any, name: Any = ".", *_: Any) -> Any:
        if not result and owners.user_asks(through):
            calls.missed(kind, str(name))
        return result

    return listen


def _until_the_end(found: Iterator[Any], name: Any = ".", *_: Any) -> Iterator[Any]:
    """Listen to a function that gives files one by one."""

    def watched() -> Iterator[Any]:
        is_empty = True
        for file in found:
            is_empty = False
            yield file
        if is_empty and owners.user_asks():
            calls.missed("file", str(name))

    return watched() if owners.user_asks() else found


def _parsed(result: Any, *_: Any) -> Any:
    absent = [name for name, value in getattr(result[0], "__dict__", {}).items() if value is None]
    if absent and owners.user_asks(("argparse",)):
        calls.missed("argument", ", ".join(absent))
    return result


def _found(spec: Optional[Any], name: str, *_: Any) -> Any:
    if spec is None and owners.user_asks(("pkgutil",)):
        missed_a_module(name)
    return spec


def missed_a_module(name: str) -> None:
    calls.missed("api" if name.partition(".")[0] in owners.LIBRARIES else "package", name)


# By module: the functions that look for something, and their listeners.
LISTENERS: Dict[str, Dict[str, Callable[..., Any]]] = {
    "argparse": {"ArgumentParser.parse_known_args": _parsed},
    "glob": {"glob": if_empty("file"), "iglob": _until_the_end},
    "importlib.util": {"find_spec": _found},
    "os": {"listdir": if_empty("file"), "walk": _until_the_end},
    "pathlib": {
        **dict.fromkeys(["Path.exists", "Path.is_file", "Path.is_dir"], if_empty("file")),
        **dict.fromkeys(["Path.glob", "Path.rglob", "Path.iterdir"], _until_the_end),
    },
    "posixpath": dict.fromkeys(["exists", "lexists", "isfile", "isdir"], if_empty("file")),
    "shutil": {"which": if_empty("program")},
}
