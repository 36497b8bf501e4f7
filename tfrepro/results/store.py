"""Result files: JSON Lines, with a setup line before the result lines that refer to it.

Every line carries the format's version, so files can be concatenated, and a damaged line loses
nothing but itself. docs/results.md describes the keys.
"""

import gzip
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import msgspec

from tfrepro import progress
from tfrepro.errors import UsageError
from tfrepro.model import Result, Setup, Verdict
from tfrepro.storage import write_atomically

FORMAT = 1
_VERSION = re.compile(rb'\{"tfrepro": ?(\d+)')
_GZIP_MAGIC = b"\x1f\x8b"


class Encoder:
    """Turns results into lines, and writes each setup once."""

    def __init__(self) -> None:
        self._written: set[str] = set()

    def encode(self, result: Result) -> str:
        setup, lines = result.setup, ""
        if setup.id not in self._written:
            self._written.add(setup.id)
            lines += _line("setup", {"id": setup.id, **asdict(setup)})
        content = {each.name: getattr(result, each.name) for each in fields(result)}
        return lines + _line("result", content | {"setup": setup.id})


def _line(kind: str, content: dict[str, Any]) -> str:
    kept = {key: value for key, value in content.items() if value}
    return json.dumps({"tfrepro": FORMAT, "kind": kind, **kept}, separators=(",", ":")) + "\n"


class Decoder:
    def __init__(self) -> None:
        self._setups: dict[str, Setup] = {}

    def decode(self, line: bytes) -> Result | None:
        """The line's result, or None for a setup. A ValueError says what is wrong with it."""
        try:
            data = json.loads(line)
        except (ValueError, RecursionError):
            raise ValueError("cut short, or not JSON") from None
        if not isinstance(data, dict) or not isinstance(data.get("tfrepro"), int):
            raise ValueError("not written by tfrepro")
        if data["tfrepro"] > FORMAT:
            raise ValueError(f"in format {data['tfrepro']}, which needs a newer tfrepro")
        data = {key: value for key, value in data.items() if value is not None}
        try:
            if data["kind"] == "setup":
                self._setups[data["id"]] = msgspec.convert(data, Setup)
                return None
            return Result.from_json(data, self._setups[data["setup"]])
        except (KeyError, TypeError, ValueError, msgspec.ValidationError):
            raise ValueError("damaged, or without its setup line") from None


def read_results(*paths: Path) -> list[Result]:
    """The results in these files, in order. Bad lines are reported, and the good ones kept."""
    return [result for path in paths for result in _read_file(Path(path))]


def _read_file(path: Path) -> list[Result]:
    decoder = Decoder()
    results = []
    problems: dict[str, list[int]] = {}
    for number, line in enumerate(_lines(path), 1):
        try:
            if line.strip() and (result := decoder.decode(line)):
                results.append(result)
        except ValueError as problem:
            problems.setdefault(str(problem), []).append(number)
    described = "; ".join(
        f"line {first}{f' and {len(more)} more are' if more else ' is'} {problem}"
        for problem, (first, *more) in problems.items()
    )
    if problems and not results and not _starts_as_ours(path):
        raise UsageError(f"{path} holds no results ({described}): give a file from --results.")
    if problems:
        progress.say(f"{path}: {described}. Kept the {len(results)} good results.")
    return results


def _starts_as_ours(path: Path) -> bool:
    return next(_lines(path), b"").startswith(b'{"tfrepro":%d,' % FORMAT)


def _lines(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            compressed = file.peek(2)[:2] == _GZIP_MAGIC
            try:
                yield from gzip.GzipFile(fileobj=file) if compressed else file
            except (EOFError, zlib.error, gzip.BadGzipFile):
                yield b"{"  # stands for the part that is lost
    except OSError as error:
        raise UsageError(f"Cannot read {path} ({error.strerror}): check the path.") from error


def write_results(path: Path, results: Iterable[Result]) -> None:
    """Replace the file. A name that ends in .gz is compressed."""
    content = "".join(map(Encoder().encode, results)).encode()
    write_atomically(path, gzip.compress(content, mtime=0) if path.suffix == ".gz" else content)


def add_results(path: Path, results: Iterable[Result]) -> None:
    """Merge these results into the file, or create it."""
    lines = _lines(path) if path.exists() else ()
    if any(int(newer[1]) > FORMAT for line in lines if (newer := _VERSION.match(line))):
        raise UsageError(f"{path} has results of a newer tfrepro, which would be lost: upgrade.")
    write_results(path, merge([*(read_results(path) if path.exists() else []), *results]))


class ResultLog:
    """Appends results to a file as they arrive, so that an interrupted run loses none."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._encoder = Encoder()
        existing = path.is_file() and path.read_bytes()
        if path.suffix == ".gz" or (existing and existing.startswith(_GZIP_MAGIC)):
            raise UsageError(f"Cannot append to the compressed {path}: name a .jsonl file.")
        if existing and not _starts_as_ours(path):
            read_results(path)  # refuses to add to a file of some other kind
        try:
            self._append("\n" if existing and not existing.endswith(b"\n") else "")
        except OSError as error:
            raise UsageError(f"Cannot write {path} ({error.strerror}): check the path.") from error

    def add(self, result: Result) -> None:
        self._append(self._encoder.encode(result))

    def _append(self, text: str) -> None:
        with self._path.open("ab") as file:
            file.write(text.encode())


def merge(results: Iterable[Result]) -> list[Result]:
    """The latest result of each test in each setup on each kind of machine.

    An error never replaces a verdict, since it says nothing of TensorFlow. Once a target has
    changed and run again in a setup, its earlier results there go, and so do its renamed tests.
    """
    ordered = sorted(results, key=lambda each: (each.verdict != Verdict.ERROR, each.time))
    newest = {(each.target, each.setup.label): each for each in ordered}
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
