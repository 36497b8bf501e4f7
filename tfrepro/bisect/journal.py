"""What an unfinished bisection has seen, so that the same command can carry on."""

import contextlib
import hashlib
import json
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import asdict, dataclass

from packaging.version import Version

from tfrepro.storage import cache_folder

FORMAT = 1


@dataclass(frozen=True)
class Sighting:
    verdict: str
    detail: str
    seconds: float = 0.0
    name: str | None = None
    line: int | None = None
    output: str = ""
    ratio: float | None = None


class Journal:
    def __init__(self, identity: Iterable[bytes]) -> None:
        """`identity` is all that a sighting depends on: the target's files and the options."""
        digest = hashlib.sha256(b"\0".join(identity)).hexdigest()[:16]
        self._path = cache_folder("bisections") / f"{digest}-{FORMAT}.jsonl"
        self._earlier: dict[tuple[Version, bool], deque[Sighting]] = defaultdict(deque)
        for line in self._path.read_text().splitlines() if self._path.exists() else []:
            with contextlib.suppress(ValueError, TypeError):  # the last one may be cut short
                release, fresh, sighting = json.loads(line)
                self._earlier[Version(release), fresh].append(Sighting(**sighting))
        self.releases = list(dict.fromkeys(version for version, _ in self._earlier))

    def replay(self, version: Version, *, fresh: bool = False) -> Sighting | None:
        earlier = self._earlier[version, fresh]
        return earlier.popleft() if earlier else None

    def record(self, version: Version, sighting: Sighting, *, fresh: bool = False) -> Sighting:
        with self._path.open("a") as file:
            file.write("\n" + json.dumps([str(version), fresh, asdict(sighting)]))
        return sighting

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
