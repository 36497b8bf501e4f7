"""One verdict, with all that is needed to believe it and to repeat it."""

import functools
import hashlib
import json
import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import UTC, datetime
from typing import Any, Self

from packaging.version import InvalidVersion, Version

from tfrepro.model import older_results
from tfrepro.model.missing import Missing
from tfrepro.model.runspec import spelled
from tfrepro.model.secret_forms import HIDDEN
from tfrepro.model.secrets import remember_arguments, remember_variables, secrets_among
from tfrepro.model.symptom import Symptom
from tfrepro.model.verdict import Verdict

_MOST_FRAMES = 20  # the innermost of a failure
_PATH = re.compile(r"(?<![\w.@+-])[\w.@+-]*+(?>(?:/[\w.@+-]++)+)/?")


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
    requirements: list[str] = field(default_factory=list)  # the files that -r named
    departures: list[str] = field(default_factory=list)  # the pins in them that did not hold

    def __post_init__(self) -> None:
        remember_variables(self.variables)
        hidden = dict.fromkeys(secrets_among(self.variables), HIDDEN)
        object.__setattr__(self, "variables", {**self.variables, **hidden})

    @functools.cached_property
    def id(self) -> str:
        own = {member.name: getattr(self, member.name) for member in fields(self)}
        return hashlib.sha256(json.dumps(own, sort_keys=True).encode()).hexdigest()[:12]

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
        values = vars(self) | {"cuda": not self.interpreter and self.gpu.get("cuda")}
        return (*flags, *(part for parts in spelled(values) for part in parts))

    @functools.cached_property
    def label(self) -> str:
        """The release, and whatever sets this apart from its plain environment on a CPU."""
        parts = [self.release]
        if self.interpreter:
            parts.append("own build")
        if self.device != "cpu":
            parts.append(f"GPU, CUDA {self.gpu['cuda']}" if "cuda" in self.gpu else "GPU")
        parts += [*self.requirements, *self.extras]
        parts += [f"{name}={value}" for name, value in sorted(self.variables.items())]
        return self.release if len(parts) == 1 else f"{self.release} ({', '.join(parts[1:])})"

    @functools.cached_property
    def hardware(self) -> str:
        """Equal for machines of one kind."""
        return json.dumps([self.machine, self.gpu.get("card")], sort_keys=True)

    @property
    def is_plain(self) -> bool:
        return self.label == self.release


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass(frozen=True, kw_only=True)
class Result:
    """The record of one outcome: of a script, or of one test, in one setup."""

    target: str  # a case's id, or a script's path
    test: str | None = None  # with its parameters, and None for a script
    control: bool = False
    setup: Setup
    verdict: Verdict
    symptom: str | None = None  # in one line
    failure: Symptom | None = None  # the same as data, without the traceback's text
    missing: Missing = Missing.NOTHING  # what the run lacked, if it has no verdict
    file: str | None = None  # of the failing statement, relative to the script's folder
    line: int | None = None
    reason: str | None = None  # why it is untestable, inconclusive or an error
    example: str | None = None  # the hypothesis example that showed it
    figures: list[dict[str, Any]] = field(default_factory=list)
    expected: Verdict | None = None  # what the `affects` marks say, if they are sure
    surprise: str | None = None  # "contradiction" or "warning", where it is not as marked
    hash_seed: str | None = None
    seconds: float = 0.0
    trials: int = 0  # that a case's test started; on a GPU each starts CUDA
    time: str = field(default_factory=_now)
    location: str | None = None  # the folder of a case outside the corpus
    detail: str | None = None  # traceback and output, where the verdict needs explaining
    flags: list[str] = field(default_factory=list)  # of the run, where the setup's are not all
    fingerprint: str | None = None  # of the target as it was then
    key: str | None = None  # of all that the verdict depends on, for --resume
    inputs: list[str] = field(default_factory=list)  # what a script read of its folder
    command: list[str] = field(default_factory=list)  # that repeats it, if it ran in a project

    def __post_init__(self) -> None:
        if self.command:  # in a stored result, the output may repeat a password of the command
            remember_arguments(self.command)
        if self.symptom and not self.failure:
            object.__setattr__(self, "failure", older_results.symptom_in(self.symptom))
        if self.verdict == Verdict.UNTESTABLE and self.reason and not self.missing:
            object.__setattr__(self, "missing", older_results.missing_in(self.reason))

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
        notes = [figure["text"] for figure in self.figures if figure.get("kind") == "note"]
        return "; ".join([main, *(note for note in notes if note not in main)])

    @property
    def rerun(self) -> str:
        command = "matrix" if "--on" in self.flags else "run"
        flags = self.flags or self.setup.flags
        if self.command:
            return shlex.join(["tfrepro", command, *flags, "--", *self.command])
        target = self.location or self.target
        selected = f"{target}::{self.test}" if self.test else target
        selected = f"./{selected}" if selected.startswith("-") else selected
        return shlex.join(["tfrepro", command, selected, *flags])

    def reworded(self, change: Callable[[str], str]) -> Self:
        """Pass the symptom and the reason through `change`. The failure loses its frames."""
        failure = self.failure
        if failure:
            failure = Symptom(failure.kind, failure.name, change(failure.message))
        return replace(
            self,
            symptom=self.symptom and change(self.symptom),
            failure=failure,
            reason=self.reason and change(self.reason),
        )

    def compact(self) -> Self:
        """Leave out what names the machine's folders: tracebacks, output and paths."""
        figures = self.figures[-1:]
        if figures and figures[0].get("kind") == "note":
            figures = [figures[0] | {"text": without_paths(figures[0]["text"])}]
        return replace(
            self.reworded(without_paths),
            flags=list(map(without_paths, self.flags)),
            command=list(map(without_paths, self.command)),
            figures=figures,
            detail=None,
            location=None,
            key=None,
        )

    def to_json(self) -> dict[str, Any]:
        """Give the form that `--json` prints."""
        where = {"release": self.release, "device": self.setup.device}
        return {**self._plain_fields(), **where, "rerun": self.rerun, "setup": asdict(self.setup)}

    def to_record(self) -> dict[str, Any]:
        """Give the form that a file holds, without a failure that says no more than its line."""
        record = self._plain_fields() | {"setup": self.setup.id}
        if self.symptom and self.failure == older_results.symptom_in(self.symptom):
            record["failure"] = None
        return record

    def _plain_fields(self) -> dict[str, Any]:
        plain = {member.name: getattr(self, member.name) for member in fields(self)}
        plain["missing"] = self.missing or None
        if self.failure:
            plain["failure"] = _without_empty_values(asdict(self.failure))
        return plain

    @classmethod
    def from_json(cls, data: Mapping[str, Any], setup: Setup | None = None) -> Self:
        """Check the types, and pass over nulls and what a later version has added."""
        import msgspec

        given = {key: value for key, value in data.items() if value is not None}
        if setup:
            given["setup"] = setup
        for key, kind in (("failure", Symptom), ("missing", Missing)):
            if key in given:
                try:
                    given[key] = msgspec.convert(given[key], kind)
                except msgspec.ValidationError:
                    del given[key]  # of a kind that is new: the sentences still say it
        result = msgspec.convert(given, cls)
        if not all(isinstance(figure.get("text"), str) for figure in result.figures):
            raise ValueError("a figure has no text")
        return result


def _without_empty_values(data: dict[str, Any]) -> dict[str, Any]:
    return {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in data.items()
        if value
    }


def for_a_result(symptom: Symptom, hide: Callable[[str], str]) -> Symptom:
    """Cut a symptom to what a result keeps of it. `hide` takes the secrets out of a text."""
    statement = hide(symptom.statement)
    whole = replace(symptom, message=hide(symptom.message), statement=statement)  # before the cut
    stack = symptom.stack[-_MOST_FRAMES:]
    return replace(
        whole,
        message=whole.gist,
        stack=tuple(replace(frame, text=hide(frame.text)) for frame in stack),
        calls=symptom.calls[-_MOST_FRAMES:],
        ended_by=hide(symptom.ended_by),
        traceback="",
        excuse="",
        other_calls=(),
        made_at=(),
    )


def without_paths(text: str) -> str:
    """Keep of each absolute path only its last name."""
    return _PATH.sub(_last_name, text)


def _last_name(found: re.Match[str]) -> str:
    path, before = found[0], found.string[found.start() - 1 : found.start()]
    if re.fullmatch(r"/(home|Users)/[^/]+/?", path) or path.rstrip("/") == os.path.expanduser("~"):
        return "~"  # its last name is the user's
    folder, _, name = path.rpartition("/")
    if not name:
        folder, _, name = path[:-1].rpartition("/")
        name += "/"
    # 1.x messages name source files without their first slash.
    is_source = re.match(r"[\w.-]+\.py\b", name) and "/" in folder
    is_absolute = folder.startswith("/")
    return f".../{name}" if (is_source or is_absolute) and before not in (":", "/") else path


def overall(results: Iterable[Result]) -> Verdict:
    """Give the verdict of several tests. A passing control alone makes nothing clean.

    Nor is a project clean while one of its tests is unsettled, or fails for what the machine lacks.
    """
    results = list(results)
    is_open = any(r.command and (r.symptom or r.verdict == Verdict.INCONCLUSIVE) for r in results)
    verdicts = (
        r.verdict for r in results if r.verdict != Verdict.CLEAN or not (r.control or is_open)
    )
    return min(verdicts, key=list(Verdict).index, default=Verdict.UNTESTABLE)
