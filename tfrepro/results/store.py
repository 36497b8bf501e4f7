"""Result files: JSON Lines, with a setup line before the result lines that refer to it.

Every line carries the format's version, so files can be concatenated, and a damaged line loses
nothing but itself. docs/results.md describes the keys.
"""

import gzip
import json
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from tfrepro import progress
from tfrepro.errors import UsageError
from tfrepro.results.records import Result, Setup, known_fields
from tfrepro.storage import write_atomically

FORMAT = 1
_GZIP_MAGIC = b"\x1f\x8b"

# What rendering relies on. A line that breaks these is damaged, even if it is JSON.
_TYPES: dict[str, type | tuple[type, ...]] = {
    **dict.fromkeys(("target", "test", "symptom", "reason", "example", "time", "detail"), str),
    **dict.fromkeys(("release", "device", "python", "interpreter", "location", "surprise"), str),
    **dict.fromkeys(("pins", "variables", "machine", "gpu"), dict),
    **dict.fromkeys(("figures", "extras"), list),
    "control": bool,
    "line": int,
    "seconds": (int, float),
}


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
            _check_types(data)
            if data["kind"] == "setup":
                self._setups[data["id"]] = Setup(**known_fields(Setup, data))
                return None
            return Result.from_json(data, self._setups[data["setup"]])
        except (KeyError, TypeError, ValueError):
            raise ValueError("damaged, or without its setup line") from None


def _check_types(data: dict[str, Any]) -> None:
    typed = all(isinstance(value, _TYPES.get(key, object)) for key, value in data.items())
    texts = [*data.get("extras", ()), *(figure["text"] for figure in data.get("figures", ()))]
    if not (typed and all(isinstance(text, str) for text in texts)):
        raise TypeError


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


class Journal:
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

    An error never replaces a verdict, since it says nothing of TensorFlow.
    """
    latest: dict[tuple[object, ...], Result] = {}
    for result in sorted(results, key=lambda each: (each.verdict != "error", each.time)):
        machine = json.dumps([result.setup.machine, result.setup.gpu.get("card")], sort_keys=True)
        latest[result.target, result.test, result.setup.label, machine] = result
    return sorted(latest.values(), key=lambda r: (r.target, r.test or "", r.setup.version))
