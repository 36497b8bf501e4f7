"""What changed at each boundary of a case. Only names are kept, and none of TensorFlow's code."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
from packaging.version import InvalidVersion, Version

from tfrepro.corpus.cases import Case
from tfrepro.errors import UsageError
from tfrepro.model.documents import to_document
from tfrepro.output import files

CAUSES_FILE = "causes.jsonl"
_VERSION = 1
_MOST_NAMED = 4


@dataclass(frozen=True, kw_only=True)
class Cause:
    """What differs between a good release and a bad one, and makes the difference."""

    kind: Literal["function", "package", "switch", "native", "unknown"]
    file: str | None = None  # of the first function, from site-packages on
    functions: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # of each function
    lines: list[int] = field(default_factory=list)  # where each starts in the bad release, or 0
    package: str | None = None
    versions: tuple[str, str] | None = None  # that package's: the good one, and the bad one
    switch: str | None = None
    workaround: str | None = None
    ops: list[str] = field(default_factory=list)
    link: str | None = None  # to the commits among which the change is
    is_guess: bool = False  # no intervention was seen to flip the verdict

    def __str__(self) -> str:
        text = self._describe()
        return f"{text} (a guess)" if self.is_guess else text

    def _describe(self) -> str:
        release = f"{self.package} {max(self.versions, key=Version)}" if self.versions else ""
        match self.kind:
            case "function":
                return (
                    f"{self._list_functions()} ({release})" if release else self._list_functions()
                )
            case "package":
                return release
            case "switch":
                return str(self.switch)
            case "native":
                return f"the native code of {' and '.join(self.ops)}"
            case "unknown":
                return "unknown"

    def _list_functions(self) -> str:
        by_file: dict[str, list[str]] = {}
        for file, name in zip(self.files, self.functions[:_MOST_NAMED], strict=False):
            by_file.setdefault(file, []).append(name)
        parts = [f"{', '.join(names)} in {file}" for file, names in by_file.items()]
        if len(self.functions) > _MOST_NAMED:
            parts.append(f"and {len(self.functions) - _MOST_NAMED} more")
        return "; ".join(parts)


@dataclass(frozen=True, kw_only=True)
class CaseCause:
    """The cause at one boundary of a case, as its file stores it."""

    tfrepro_causes: int = _VERSION
    good: str
    bad: str
    cause: Cause
    fingerprint: str  # of the case, when this was found

    @property
    def ends(self) -> list[Version]:
        return sorted(map(Version, (self.good, self.bad)))

    @property
    def change(self) -> str:
        return "fixed" if Version(self.good) > Version(self.bad) else "introduced"

    def to_json(self) -> dict[str, Any]:
        sides = {"change": self.change, "good": self.good, "bad": self.bad}
        return sides | {"cause": to_document(self.cause)}

    def __str__(self) -> str:
        when, cause = f"{self.change.capitalize()} in {self.ends[1]}", self.cause
        if cause.kind == "package":
            return f"{when} by the move to {cause}."
        if cause.kind != "switch":
            return f"{when} by a change of {cause}."
        workaround = f" On {self.bad}, {cause.workaround}." if cause.workaround else ""
        return f"{when}. It depends on {cause}.{workaround}"


def causes_of(case: Case) -> list[CaseCause]:
    """Read a case's causes, oldest first, without those found before it last changed."""
    found = [stored for stored in _read(case) if stored.fingerprint == case.fingerprint]
    return sorted(found, key=lambda stored: stored.ends)


def _read(case: Case) -> Iterator[CaseCause]:
    path = case.folder / CAUSES_FILE
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else [], 1):
        try:
            if line.strip():
                found = msgspec.json.decode(line, type=CaseCause)
                if found.tfrepro_causes > _VERSION:
                    raise UsageError(f"{path} is of a newer tfrepro: upgrade this one.")
                _ = found.ends
                yield found
        except (msgspec.DecodeError, InvalidVersion) as error:
            raise UsageError(f"Line {number} of {path} is no cause ({error}): delete it.") from None


def record_cause(case: Case, good: str, bad: str, cause: Cause) -> None:
    new = CaseCause(good=good, bad=bad, cause=cause, fingerprint=case.fingerprint)
    kept = [stored for stored in causes_of(case) if stored.ends != new.ends]
    causes = sorted([*kept, new], key=lambda stored: stored.ends)
    files.write_lines(case.folder / CAUSES_FILE, map(msgspec.to_builtins, causes))
