"""Result files: JSON Lines, with a setup line before the result lines that refer to it.

Every line carries the format's version, so files can be concatenated, and a damaged line loses
nothing but itself. docs/reference/formats.md describes the keys.
"""

import functools
import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from tfrepro import destinations, progress
from tfrepro.errors import UsageError
from tfrepro.model import Result, Setup, Verdict
from tfrepro.output import disk, files
from tfrepro.output.scrubbing import with_homes
from tfrepro.source.records import logs_of_runs

FORMAT = 1
_VERSION = re.compile(rb'\{"tfrepro": ?(\d+)')
_GZIP_MAGIC = b"\x1f\x8b"
_SETUP = re.compile(rb'"setup": ?"([^"]*)"')
# These name what ran, or run it again, so the ~ of a file must become a path once more.
_WITH_PATHS = (
    *("target", "test", "file", "location", "flags", "inputs", "command"),
    *("extras", "variables", "interpreter", "requirements"),
)


class Encoder:
    """Turns results into records, and gives each setup once."""

    def __init__(self) -> None:
        self._written: set[str] = set()

    def records(self, results: Iterable[Result]) -> Iterator[dict[str, Any]]:
        for result in results:
            setup = result.setup
            if setup.id not in self._written:
                self._written.add(setup.id)
                yield _record("setup", {"id": setup.id, **asdict(setup)})
            yield _record("result", result.to_record())

    def encode(self, result: Result) -> str:
        """Make lines for another process of ours. Nothing is taken out of them."""
        return "".join(f"{json.dumps(record)}\n" for record in self.records([result]))


def _record(kind: str, content: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in content.items() if value}
    return {"tfrepro": FORMAT, "kind": kind, **kept}


class Decoder:
    """A reader of lines, which remembers the setups that results refer to."""

    def __init__(self, *, from_a_file: bool = False) -> None:
        self._from_a_file = from_a_file
        self._setups: dict[str, Setup] = {}
        self.setup_lines: dict[str, bytes] = {}

    def decode(self, line: bytes) -> Result | None:
        """Give the line's result, or None for a setup. A ValueError says what is wrong with it."""
        try:
            data = json.loads(line)
        except (ValueError, RecursionError):
            raise ValueError("cut short, or not JSON") from None
        if not isinstance(data, dict) or not isinstance(data.get("tfrepro"), int):
            raise ValueError("not written by tfrepro")
        if data["tfrepro"] > FORMAT:
            raise ValueError(f"in format {data['tfrepro']}, which needs a newer tfrepro")
        data = {key: value for key, value in data.items() if value is not None}
        if self._from_a_file and b"~" in line:
            data |= {key: with_homes(data[key]) for key in _WITH_PATHS if key in data}
        try:
            if data["kind"] == "setup":
                self._setups[data["id"]] = _setup_of(json.dumps(data))
                self.setup_lines[data["id"]] = line
                return None
            return Result.from_json(data, self._setups[data["setup"]])
        except (KeyError, TypeError, ValueError, msgspec.ValidationError):
            raise ValueError("damaged, or without its setup line") from None


@functools.lru_cache(maxsize=1024)
def _setup_of(record: str) -> Setup:
    """Read a setup once, since the files of a corpus repeat a few of them."""
    return msgspec.convert(json.loads(record), Setup)


@dataclass
class _Content:
    """What a result file holds."""

    results: list[Result] = field(default_factory=list)
    unread: list[bytes] = field(default_factory=list)  # with the setup lines that they refer to
    problems: dict[str, list[int]] = field(default_factory=dict)  # the lines that have each
    is_cut: bool = False  # an archive whose end cannot be unpacked

    @property
    def described(self) -> str:
        return "; ".join(
            f"line {first}{f' and {len(more)} more are' if more else ' is'} {problem}"
            for problem, (first, *more) in self.problems.items()
        )


def read_results(*paths: Path) -> list[Result]:
    """Read the results in these files, in order. Report bad lines, and keep the good ones."""
    results = []
    for path in map(Path, paths):
        content = _parse(path, read_bytes(path))
        if content.problems:
            good = len(content.results)
            progress.say(f"{path}: {content.described}. Kept the {good} good results.")
        results += content.results
    return results


def read_bytes(path: Path) -> bytes:
    try:
        with disk.locked(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise UsageError(f"Cannot read {path} ({error.strerror}): check the path.") from error


def _parse(path: Path, stored: bytes) -> _Content:
    """Read a file's content. Raise `UsageError` for a file of some other kind."""
    content, decoder = _Content(), Decoder(from_a_file=True)
    lines, content.is_cut = unpacked_lines(stored)
    for number, line in enumerate(lines, 1):
        try:
            if line.strip() and (result := decoder.decode(line)):
                content.results.append(result)
        except ValueError as problem:
            content.problems.setdefault(str(problem), []).append(number)
            setup = _SETUP.search(line)
            if setup and (name := setup[1].decode(errors="replace")) in decoder.setup_lines:
                content.unread.append(decoder.setup_lines.pop(name))
            content.unread.append(line)
    starts_as_ours = bool(lines) and lines[0].startswith(b'{"tfrepro":%d,' % FORMAT)
    if content.problems and not (content.results or starts_as_ours):
        raise UsageError(
            f"{path} holds no results ({content.described}): give a file from --results."
        )
    return content


def unpacked_lines(stored: bytes) -> tuple[list[bytes], bool]:
    """Unpack a file if need be. Give its lines, and whether its end is lost."""
    if not stored.startswith(_GZIP_MAGIC):
        return stored.splitlines(), False
    lines = []
    try:
        for line in gzip.GzipFile(fileobj=io.BytesIO(stored)):
            lines.append(line.rstrip(b"\r\n"))
    except (EOFError, zlib.error, gzip.BadGzipFile):
        return [*lines, b"{"], True  # that line stands for the part that is lost
    return lines, False


def _packed(path: Path, lines: bytes) -> bytes:
    return gzip.compress(lines, mtime=0) if path.suffix == ".gz" else lines


def write_results(path: Path, results: Iterable[Result]) -> None:
    """Replace the file. A name that ends in .gz is compressed."""
    lines = files.json_lines(Encoder().records(results))
    files.update(path, lambda _: _packed(path, lines))


def check_mergeable(path: Path) -> None:
    """Require a result file that a merge can rewrite without loss, or room for a new one."""
    destinations.check_writable(path)
    if path.is_file():
        _parse_for_merging(path, read_bytes(path))


def _parse_for_merging(path: Path, stored: bytes) -> _Content:
    content = _parse(path, stored)
    if content.is_cut:
        raise UsageError(f"The end of {path} cannot be unpacked, and would be lost: name another.")
    versions = filter(None, map(_VERSION.match, content.unread))
    if any(int(version[1]) > FORMAT for version in versions):
        raise UsageError(f"{path} has results of a newer tfrepro, which would be lost: upgrade.")
    return content


def update_results(path: Path, change: Callable[[list[Result]], Iterable[Result]]) -> None:
    """Replace the file's results by what `change` makes of them. Lines that are none stay."""

    def rewritten(stored: bytes) -> bytes:
        content = _parse_for_merging(path, stored)
        if content.problems:
            progress.say(f"{path}: {content.described}. Such lines are kept, at its end.")
        lines = files.json_lines(Encoder().records(change(content.results)))
        return _packed(path, lines + files.scrubbed_lines(content.unread))

    files.update(path, rewritten)


def add_results(path: Path, results: Iterable[Result]) -> None:
    """Merge these results into the file, or create it."""
    new = list(results)  # before the file is locked: they may be read from it

    def as_stored(given: Iterable[Result]) -> list[Result]:
        return _parse(path, files.json_lines(Encoder().records(given))).results

    def merged(old: list[Result]) -> list[Result]:
        # A name with a password in it is the same name once it is scrubbed.
        return merge(as_stored([*old, *new]) if old else new)

    update_results(path, merged)


class ResultLog:
    """Appends results to a file as they arrive, so that an interrupted run loses none."""

    def __init__(self, path: Path) -> None:
        destinations.check_writable(path)
        stored = read_bytes(path) if path.is_file() else b""
        if path.suffix == ".gz" or stored.startswith(_GZIP_MAGIC):
            raise UsageError(f"Cannot append to the compressed {path}: name a .jsonl file.")
        _parse(path, stored)  # refuses a file of some other kind, and learns this one's secrets
        self._encoder, self._log = Encoder(), files.Log(path)
        self._log.scrub()
        logs_of_runs()  # a run that resumes this one must know where its messages went

    def add(self, result: Result) -> None:
        def records(is_as_left: bool) -> Iterator[dict[str, Any]]:
            if not is_as_left:  # a merge may have dropped the setup's line
                self._encoder = Encoder()
            return self._encoder.records([result])

        self._log.add(records)


def merge(results: Iterable[Result]) -> list[Result]:
    """Give the latest result of each test in each setup on each kind of machine.

    An error never replaces a verdict, since it says nothing of TensorFlow. Once a target has
    changed and run again in a setup, its earlier results there go, and so do its renamed tests.
    """
    ordered = sorted(results, key=lambda result: (result.verdict != Verdict.ERROR, result.time))
    newest = {(result.target, result.setup.label): result for result in ordered}
    latest: dict[tuple[object, ...], Result] = {}
    for result in ordered:
        last = newest[result.target, result.setup.label]
        versions = {result.fingerprint, last.fingerprint} - {None}
        is_outdated = len(versions) > 1 or (  # or the case as a whole broke, and has run since
            result.verdict == Verdict.ERROR and result.test is None and last.test is not None
        )
        if not (is_outdated and result.time <= last.time):
            latest[result.target, result.test, result.setup.label, result.setup.hardware] = result
    return sorted(latest.values(), key=lambda r: (r.target, r.test or "", r.setup.version))
