"""Asks the host for TensorFlow's C++ headers, as soon as a program may read them.

Until then an environment keeps them in one archive, which a trial has no right to unpack.
"""

import os
import re
import subprocess
import sys
import time
from typing import Any, List

from . import events, hooks

ARCHIVE = "tfrepro-headers.zip"  # it lies in `include`, and goes once all of it is unpacked
_EVENT = "headers"
REQUEST = f'{events.MARK}["{_EVENT}"'.encode()  # how that event starts

_PACKAGES = ("tensorflow", "tensorflow_core")
_STARTERS = ("system", "execv", "execve", "posix_spawn", "posix_spawnp")
# Libraries start these to learn about the machine. Any other program may lead to a compiler.
_ASKS_ABOUT_THE_MACHINE = re.compile(r"(\S*/)?(uname|lscpu|ldconfig|file|nvidia-smi)(\s|$)")

_watches_programs = False


def archives_in(sites: List[str]) -> List[str]:
    """List the archives that are still to be unpacked, in these folders of packages."""
    found = []
    for site in filter(os.path.isabs, sites):
        for package in _PACKAGES:
            path = os.path.join(site, package, "include", ARCHIVE)
            if os.access(path, os.F_OK):
                found.append(path)
    return found


def watch() -> None:
    """Hook the ways to the headers. Call it again once TensorFlow is imported."""
    global _watches_programs
    if not archives_in(sys.path):
        return
    for package in _PACKAGES:
        sysconfig = sys.modules.get(package + ".python.platform.sysconfig")
        if sysconfig is not None:
            # Its functions are exported under many names, but they all use this one.
            vars(sysconfig)["_os_path"] = _PathsOnceUnpacked()
    if not _watches_programs:
        _watches_programs = True
        for name in _STARTERS:
            hooks.install(os, name, hooks.before(_await_headers))
        hooks.install(subprocess, "Popen.__init__", hooks.before(_before_a_child))


class _PathsOnceUnpacked:
    """A stand-in for `os.path` that answers only when the headers are there."""

    def __getattr__(self, name: str) -> Any:
        _await_headers()
        return getattr(os.path, name)


def _before_a_child(_popen: Any, args: Any = "", *_: Any) -> None:
    program = args[0] if args and isinstance(args, (list, tuple)) else args
    if not _ASKS_ABOUT_THE_MACHINE.match(str(program)):
        _await_headers()


def _await_headers(*_: Any) -> None:
    waited_for = archives_in(sys.path)
    if waited_for:
        events.tell(_EVENT)
    while events.is_heard() and any(os.access(path, os.F_OK) for path in waited_for):
        time.sleep(0.02)
