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
    kind: Literal["function", "package", "switch", "native", "unknown"]
    file: str | None = None  # of the first function, from site-packages on
    functions: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # of each function
    package: str | None = None
    versions: tuple[str, str] | None = None  # that package's: the good one, and the bad one
    switch: str | None = None
    workaround: str | None = None
    ops: list[str] = field(default_factory=list)
    link: str | None = None  # to the commits among which the change is
    is_guess: bool = False  # no intervention was seen to flip the verdict

    def __str__(self) -> str:
        release = f"{self.package} {max(self.versions, key=Version)}" if self.versions else ""
        more = len(self.functions) - _MOST_NAMED
        places: dict[str, list[str]] = {}
        for file, name in list(zip(self.files, self.functions, strict=False))[:_MOST_NAMED]:
            places.setdefault(file, []).append(name)
        functions = "; ".join(f"{', '.join(names)} in {file}" for file, names in places.items())
        text = {
            "function": functions
            + f"; and {more} more" * (more > 0)
            + f" ({release})" * bool(release),
            "package": release,
            "switch": str(self.switch),
            "native": f"the native code of {' and '.join(self.ops)}",
            "unknown": "unknown",
        }[self.kind]
        return text + " (a guess)" * self.is_guess


@dataclass(frozen=True, kw_only=True)
class CaseCause:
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
        workaround = f" On {self.bad}, {cause.workaround}." * bool(cause.workaround)
        return f"{when}. It depends on {cause}.{workaround}"


def causes_of(case: Case) -> list[CaseCause]:
    """Oldest first, without those that were found before the case last changed."""
    found = [each for each in _read(case) if each.fingerprint == case.fingerprint]
    return sorted(found, key=lambda each: each.ends)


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
    kept = [each for each in causes_of(case) if each.ends != new.ends]
    causes = sorted([*kept, new], key=lambda each: each.ends)
    files.write_lines(case.folder / CAUSES_FILE, map(msgspec.to_builtins, causes))
