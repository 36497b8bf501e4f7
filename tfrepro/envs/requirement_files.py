"""The syntax of pip's requirements files: their lines, options, and the files that they include."""

import argparse
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn
from urllib.parse import urljoin

from packaging.requirements import InvalidRequirement

from tfrepro.errors import ToolError, UsageError
from tfrepro.releases.connection import Connection
from tfrepro.releases.settings import path_of, without_login

Location = Path | str  # a string is a web address

LONGEST_FILE = 10**7

_COMMENT = re.compile(r"(^|\s)#.*")
_WITH_A_VALUE = (
    ("--index-url", "--pypi-url", "-i"),
    ("--extra-index-url",),
    ("--find-links", "-f"),
    ("--trusted-host",),
    ("--requirement", "-r"),
    ("--constraint", "-c"),
    ("--editable", "-e"),
    ("--only-binary",),
    ("--no-binary",),
    ("--all-releases",),
    ("--only-final",),
    ("--use-feature",),
    ("--hash",),
    ("--config-settings", "-C"),
    ("--global-option", "--install-option"),  # of older pips
)
_SWITCHES = ("--no-index", "--pre", "--prefer-binary", "--require-hashes", "--no-require-hashes")


class _Parser(argparse.ArgumentParser):
    def __init__(self) -> None:
        super().__init__(add_help=False)
        for names in _WITH_A_VALUE:
            self.add_argument(*names, action="append", default=[])
        for name in _SWITCHES:
            self.add_argument(name, action="store_true")

    def error(self, message: str) -> NoReturn:
        raise InvalidRequirement(message)


_PARSER = _Parser()


def split_line(line: str) -> tuple[str, argparse.Namespace]:
    """Give the requirement, if there is one, and the options. Each option's values are a list."""
    start = re.search(r"(^|\s)-", line)
    cut = start.start() if start else len(line)
    try:
        words = shlex.split(line[cut:])
    except ValueError:
        raise InvalidRequirement("a quote is not closed") from None
    for place, word in enumerate(words[:-1]):
        if word in ("-C", "--config-settings", "--global-option", "--install-option"):
            # Their values may start with a dash, which argparse would take for an option.
            words[place : place + 2] = [f"{word}={words[place + 1]}", ""]
    options, rest = _PARSER.parse_known_args(words)
    if unknown := [word for word in rest if word.startswith("-")]:
        raise InvalidRequirement(f"pip has no option {unknown[0]} in such a file")
    return line[:cut].strip(), options


def included(name: str, by: Location) -> Location:
    if isinstance(by, str):
        name = urljoin(by, name)
    if re.match(r"(?i)https?://", name):
        return name
    return path_of(name) or Path(by).parent / name


def logical_lines(location: Location, trusted_hosts: tuple[str, ...]) -> Iterator[tuple[int, str]]:
    """Give each line with its number: continued lines joined, and no comments."""
    from bs4 import UnicodeDammit  # PowerShell's `pip freeze >` writes UTF-16

    content = _read(location) if isinstance(location, Path) else _fetch(location, trusted_hosts)
    if len(content) > LONGEST_FILE:
        name = without_login(str(location))
        raise UsageError(f"{name} has over 10 MB, and is no requirements file: check the path.")
    decoded = UnicodeDammit(content or b"\n", user_encodings=["utf-8", "windows-1252"])
    lines = (decoded.unicode_markup or "").replace("\u00a0", " ").splitlines()
    pending, first = "", 1
    for number, line in enumerate([*lines, ""], 1):
        pending += _COMMENT.sub("", line).rstrip()
        if pending.endswith("\\"):
            pending = pending[:-1]
            continue
        if whole := pending.strip():
            yield first, re.sub(r"\$\{(\w+)\}", lambda name: os.getenv(name[1]) or name[0], whole)
        pending, first = "", number + 1


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(LONGEST_FILE + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path} ({error.strerror}): check the path.") from error


def _fetch(address: str, trusted_hosts: tuple[str, ...]) -> bytes:
    import requests  # slow to import, and seldom needed

    from tfrepro.releases.web import new_session, why_unreachable

    name = without_login(address)
    try:
        with (
            new_session(Connection(trusted_hosts), retries=2) as session,
            session.get(address, timeout=30, stream=True) as response,
        ):
            if not response.ok:
                status = f"HTTP {response.status_code}"
                raise UsageError(f"Cannot read {name} ({status}): check the address.")
            content = bytearray()
            for chunk in response.iter_content(1 << 16):
                content += chunk
                if len(content) > LONGEST_FILE:
                    break
            return bytes(content)
    except (requests.RequestException, ValueError) as error:
        raise ToolError(f"Cannot reach {name}: {why_unreachable(error)}.") from None
