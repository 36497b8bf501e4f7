"""Keeps what an unfinished search has seen, so that the same command can carry on."""

import contextlib
import json
from collections import defaultdict, deque
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from tfrepro.output import files
from tfrepro.output.scrubbing import for_file, with_homes

Entry = TypeVar("Entry")


class Journal:
    """A file of what was seen, by lab. Without a path it keeps nothing."""

    def __init__(self, path: Path | None = None) -> None:
        self._log = files.Log(path) if path else None
        self._earlier: dict[str, deque[Any]] = defaultdict(deque)
        if path and path.exists():
            files.Log(path).scrub()
            for line in path.read_bytes().splitlines():
                with contextlib.suppress(ValueError, TypeError):  # the last one may be cut short
                    key, seen = json.loads(line)
                    self._earlier[key].append(with_homes(seen))
        self.releases = list(dict.fromkeys(key.split()[0] for key in self._earlier))

    def recall(
        self,
        key: str,
        kind: type[Entry],
        look: Callable[[], Entry],
        is_replayable: Callable[[Entry], bool] = lambda seen: True,
    ) -> Entry:
        """Replay what was seen under this key, which starts with a release, or else look now."""
        if not self._log:
            return look()
        if earlier := self._earlier[for_file(key)]:
            return msgspec.convert(earlier.popleft(), kind)
        seen = look()
        if is_replayable(seen):
            self._log.add(lambda _: [[key, msgspec.to_builtins(seen)]])
        return seen


def survives(text: str) -> bool:
    """Tell whether a journal would give this text back as it is."""
    return bool(with_homes(for_file(text)) == text)
