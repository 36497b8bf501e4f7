"""Keeps what is slow to read from the cases, until a file that it came from changes."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import msgspec

from tfrepro.corpus.cases import Case, default_corpus, list_cases
from tfrepro.corpus.measured import SHARED_FILE
from tfrepro.errors import ToolError
from tfrepro.storage import cache_folder, digest, state_of, write_atomically

Built = TypeVar("Built")

# The packages whose code reads a case. A change to them may change what is read.
_READERS = ("corpus", "model", "output", "results", "source")


class CaseCache:
    """A corpus as it is now, and what was read from its cases when they were the same."""

    def __init__(self, corpus: Path | None) -> None:
        self.folder = (corpus or default_corpus()).absolute()
        self.cases = list_cases(corpus)
        package = Path(__file__).parent.parent
        code = [path for name in _READERS for path in sorted((package / name).glob("*.py"))]
        common = digest(state_of([self.folder / SHARED_FILE, *code]))
        self._keys = [
            digest(str(case.folder), state_of([case.folder]), common) for case in self.cases
        ]

    def read(self, kind: type[Built], build: Callable[[Case], Built]) -> list[Built]:
        """Give `build(case)` for each case, and call it only for those that have changed."""
        builders = {
            key: functools.partial(build, case)
            for key, case in zip(self._keys, self.cases, strict=True)
        }
        return cached(digest(str(self.folder), kind.__name__), kind, builders)


def cached(
    name: str, kind: type[Built], builders: Mapping[str, Callable[[], Built]]
) -> list[Built]:
    """Build only what the cache's file of this name lacks. It works without a cache too."""
    path, stored = None, {}
    with contextlib.suppress(ToolError, OSError, msgspec.DecodeError):
        path = cache_folder("lookup") / f"{name}.json"
        stored = msgspec.json.decode(path.read_bytes(), type=dict[str, kind])  # type: ignore[valid-type]
    found = {key: stored.get(key) or build() for key, build in builders.items()}
    if path and found.keys() != stored.keys():
        with contextlib.suppress(OSError):
            write_atomically(path, msgspec.json.encode(found))
    return list(found.values())
