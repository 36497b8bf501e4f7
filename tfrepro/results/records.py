"""One verdict, with all that is needed to believe it and to repeat it."""

import functools
import hashlib
import json
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from typing import Any, Self

from packaging.version import InvalidVersion, Version

from tfrepro.trials.verdicts import Verdict, strongest


@dataclass(frozen=True, kw_only=True)
class Setup:
    """The TensorFlow and the machine that gave a verdict. Many results share one."""

    release: str
    device: str = "cpu"
    python: str | None = None
    pins: Mapping[str, str] = field(default_factory=dict)
    extras: list[str] = field(default_factory=list)
    variables: Mapping[str, str] = field(default_factory=dict)
    interpreter: str | None = None  # set if it was the user's own
    commit: str | None = None
    machine: Mapping[str, Any] = field(default_factory=dict)
    gpu: Mapping[str, Any] = field(default_factory=dict)

    @functools.cached_property
    def id(self) -> str:
        return hashlib.sha256(json.dumps(asdict(self), sort_keys=True).encode()).hexdigest()[:12]

    @functools.cached_property
    def version(self) -> Version:
        try:
            return Version(self.release)
        except InvalidVersion:
            return Version("0")  # an interpreter whose TensorFlow did not import

    @functools.cached_property
    def flags(self) -> tuple[str, ...]:
        """The options that ask for this setup."""
        flags = ["--python", self.interpreter] if self.interpreter else ["--tf", self.release]
        if self.device != "cpu":
            flags += ["--device", self.device]
        if "cuda" in self.gpu and not self.interpreter:
            flags += ["--cuda", self.gpu["cuda"]]
        for extra in self.extras:
            flags += ["--with", extra]
        for name, value in sorted(self.variables.items()):
            flags += ["--env", f"{name}={value}"]
        return tuple(flags)

    @functools.cached_property
    def label(self) -> str:
        """The release, and whatever sets this apart from its plain environment on a CPU."""
        parts = [self.release]
        if self.interpreter:
            parts.append("own build")
        if self.device != "cpu":
            parts.append(f"GPU, CUDA {self.gpu['cuda']}" if "cuda" in self.gpu else "GPU")
        parts += [*self.extras, *(f"{k}={v}" for k, v in sorted(self.variables.items()))]
        return self.release if len(parts) == 1 else f"{self.release} ({', '.join(parts[1:])})"

    @property
    def is_plain(self) -> bool:
        return self.label == self.release


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass(frozen=True, kw_only=True)
class Result:
    target: str  # a case's id, or a script's path
    test: str | None = None  # with its parameters, and None for a script
    control: bool = False
    setup: Setup
    verdict: Verdict
    symptom: str | None = None
    line: int | None = None  # of the failing statement
    reason: str | None = None  # why it is untestable, inconclusive or an error
    example: str | None = None  # the hypothesis example that showed it
    figures: list[dict[str, Any]] = field(default_factory=list)
    expected: Verdict | None = None  # what the `affects` marks say, if they are sure
    surprise: str | None = None  # "contradiction" or "warning", where it is not as marked
    hash_seed: str | None = None
    seconds: float = 0.0
    time: str = field(default_factory=_now)
    location: str | None = None  # the folder of a case outside the corpus
    detail: str | None = None  # traceback and output, where the verdict needs explaining

    @property
    def release(self) -> str:
        return self.setup.release

    @property
    def name(self) -> str:
        return f"{self.target}::{self.test}" if self.test else self.target

    @property
    def summary(self) -> str:
        """What was seen, in a line."""
        last = self.figures[-1]["text"] if self.figures else ""
        main = str(self.reason or self.symptom or last)
        notes = [each["text"] for each in self.figures if each.get("kind") == "note"]
        return "; ".join([main, *(note for note in notes if note not in main)])

    @property
    def rerun(self) -> str:
        target = self.location or self.target
        selected = f"{target}::{self.test}" if self.test else target
        return shlex.join(["tfrepro", "run", selected, *self.setup.flags])

    def to_json(self) -> dict[str, Any]:
        """The form that `--json` prints."""
        own = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "setup"}
        where = {"release": self.release, "device": self.setup.device}
        return {**own, **where, "rerun": self.rerun, "setup": asdict(self.setup)}

    @classmethod
    def from_json(cls, data: Mapping[str, Any], setup: Setup | None = None) -> Self:
        known = known_fields(cls, data)
        known["setup"] = setup or Setup(**known_fields(Setup, data["setup"]))
        known["verdict"] = Verdict(data["verdict"])
        known["expected"] = Verdict(data["expected"]) if data.get("expected") else None
        return cls(**known)


def known_fields(record: type, data: Mapping[str, Any]) -> dict[str, Any]:
    """Later versions may add keys without a new format version, so unknown ones are passed over."""
    names = _field_names(record)
    return {key: value for key, value in data.items() if key in names}


@functools.cache
def _field_names(record: type) -> frozenset[str]:
    return frozenset(each.name for each in fields(record))


def overall(results: Iterable[Result]) -> Verdict:
    """The verdict of several tests. A passing control alone makes nothing clean."""
    return strongest(r.verdict for r in results if not (r.control and r.verdict == Verdict.CLEAN))


def matrix_exit_code(results: Sequence[Result]) -> int:
    """Known bugs are no failure here. Contradictions are, and so is a run that tested nothing."""
    verdict = overall(results)
    if verdict.is_decided:
        return int(any(result.surprise == "contradiction" for result in results))
    return verdict.exit_code
