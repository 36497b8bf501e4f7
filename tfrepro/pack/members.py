"""Turns a folder into the members of an archive, which work in any place and name none."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

# Takes the place of a path of this machine. Nobody can create a file under it.
NOWHERE = "/dev/null"

_LARGEST_BUILT_HERE = 64 * 10**6  # larger files come from wheels as they are
_SHEBANG = re.compile(rb"\A#!/bin/sh\n'''exec' .*python.*\n' '''\n|\A#!/.*python.*\n")


@dataclass(frozen=True)
class Member:
    """A file, or a symbolic link."""

    name: str
    content: Path | bytes = b""
    is_program: bool = False
    link: str | None = None

    @property
    def size(self) -> int:
        return self.content.stat().st_size if isinstance(self.content, Path) else len(self.content)


def members_of(
    folder: Path, name: str, is_left_out: Callable[[str], object], hidden: Sequence[Path] = ()
) -> Iterator[Member]:
    """List the folder's files under a new name, with the `hidden` paths taken out of them.

    `is_left_out` is given each relative path. A link that leads out of the folder is left out.
    """
    paths = {os.fsencode(form) for path in (folder, *hidden) for form in (path, path.resolve())}
    for path in _walk(folder, "", is_left_out):
        inside = f"{name}/{path.relative_to(folder)}"
        if path.is_symlink():
            target = path.resolve()
            if target.is_relative_to(folder.resolve()):
                yield Member(inside, link=os.path.relpath(target, path.parent.resolve()))
        elif path.is_file():
            content = _without_paths(path, paths) if hidden else path
            yield Member(inside, content, is_program=os.access(path, os.X_OK))


def _walk(folder: Path, above: str, is_left_out: Callable[[str], object]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name == "__pycache__":
            continue
        if path.is_dir() and not path.is_symlink():
            if not is_left_out(f"{above}{path.name}/"):
                yield from _walk(path, f"{above}{path.name}/", is_left_out)
        elif not is_left_out(above + path.name):
            yield path


def _without_paths(file: Path, paths: set[bytes]) -> Path | bytes:
    """Overwrite each path by as many bytes, so that a program stays whole."""
    if file.stat().st_size > _LARGEST_BUILT_HERE:
        return file
    content = original = file.read_bytes()
    if file.parent.name == "bin":  # a trial has its own Python first on PATH
        content = _SHEBANG.sub(b"#!/usr/bin/env python\n", content)
    for path in sorted(paths, key=len, reverse=True):
        content = content.replace(path, NOWHERE.encode().ljust(len(path), b"/")[: len(path)])
    return file if content == original else content
