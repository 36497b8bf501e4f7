"""Which part of a run is this process's to do: its shard, less what is finished."""

import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tfrepro.errors import UsageError
from tfrepro.results.records import Result, Setup
from tfrepro.results.store import read_results
from tfrepro.trials.verdicts import Verdict


@dataclass(frozen=True)
class Shard:
    number: int
    count: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"(\d+)/(\d+)", text.strip())
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise UsageError(f"--shard {text!r} is no shard: write K/N, with K from 1 to N.")
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"

    def takes(self, target: str) -> bool:
        """By a hash of the name, so that shards agree without talking to each other."""
        return zlib.crc32(target.encode()) % self.count == self.number - 1


class Finished:
    """The results that a resumed run need not repeat. Errors are tried again."""

    def __init__(self, path: Path | None) -> None:
        self._by_setup: dict[tuple[str, ...], dict[str, Result]] = {}
        for result in read_results(path) if path and path.exists() else ():
            if result.verdict != Verdict.ERROR:
                self._by_setup.setdefault(result.setup.flags, {})[result.name] = result

    def of(self, setup: Setup) -> dict[str, Result]:
        return self._by_setup.get(setup.flags, {})
