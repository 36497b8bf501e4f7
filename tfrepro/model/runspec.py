"""How something runs. Flags, rerun commands and resume keys all come from here."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tfrepro.errors import UsageError
from tfrepro.model.secrets import is_secret, remember_variables
from tfrepro.model.units import parse_size

if TYPE_CHECKING:
    from packaging.requirements import Requirement

DEVICES = ("cpu", "gpu")
TENSORFLOWS = ("tensorflow", "tensorflow-cpu", "tensorflow-gpu", "tf-nightly", "tf-nightly-cpu")


def parse_extra(text: str) -> "Requirement":
    from packaging.requirements import InvalidRequirement, Requirement  # too slow for --help
    from packaging.utils import canonicalize_name

    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        requirement = None
    if text.endswith((".txt", ".toml")) and (requirement is None or os.path.isfile(text)):
        raise UsageError(f"--with names one package, and {text} is a file: give -r {text}.")
    if requirement is None or requirement.url:
        raise UsageError(f"--with {text!r} is not a package: write it like scipy or numpy==1.19.4.")
    if canonicalize_name(requirement.name) in TENSORFLOWS:
        raise UsageError(f"--with cannot add {requirement.name}: choose the release with --tf.")
    return requirement


def name_of(requirement: str) -> str:
    from packaging.utils import canonicalize_name

    return canonicalize_name(parse_extra(requirement).name)


def _parse_variables(assignments: Iterable[str]) -> dict[str, str]:
    """Read the values of --env. A name alone takes its value from our own environment."""
    variables = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not (re.fullmatch(r"[A-Za-z_]\w*", name) and (equals or name in os.environ)):
            raise UsageError(f"--env {name!r} sets nothing: write NAME=VALUE, or export NAME.")
        variables[name] = value if equals else os.environ[name]
    return variables


def _spell_variables(variables: Mapping[str, str]) -> list[str]:
    return [k if is_secret(k, v) else f"{k}={v}" for k, v in sorted(variables.items())]


def _paths(texts: Iterable[str]) -> tuple[Path, ...]:
    return tuple(map(Path, texts))


def _parse_seconds(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise UsageError(f"--timeout {text!r} is no time: give seconds, such as 30.") from None


@dataclass(frozen=True)
class Flag:
    """One option of a trial: how it is read from a command line, and written back."""

    name: str
    metavar: str | None  # None for a switch
    help: str
    parse: Callable[[Any], Any] = str
    spell: Callable[[Any], Iterable[object]] = lambda value: [value]
    repeats: bool = False
    letter: str = ""  # of its short form


# For each field of `Options`.
FLAGS = {
    "device": Flag("device", "cpu|gpu", "Where ops run.", spell=lambda name: {name} - {"cpu"}),
    "cuda": Flag("cuda", "VERSION", "The CUDA toolkit, where several serve."),
    "cuda_home": Flag("cuda-home", "PATH", "Your own CUDA toolkit, before 1.13.", Path),
    "extras": Flag("with", "PACKAGE", "Add a package.", tuple, list, True),
    "requirements": Flag(
        "requirements", "FILE", "Add a requirements.txt or pyproject.toml.", _paths, list, True, "r"
    ),
    "variables": Flag(
        "env", "NAME[=VALUE]", "Set a variable in trials.", _parse_variables, _spell_variables, True
    ),
    "data": Flag("data", "PATH", "Copy this beside the script.", _paths, list, True),
    "timeout": Flag(
        "timeout", "SECONDS", "For a trial. [default: 120]", _parse_seconds, lambda s: [f"{s:.15g}"]
    ),
    "memory": Flag(
        "memory",
        "SIZE",
        "Cap on a trial's RSS. [default: half of RAM]",
        parse_size,
        lambda size: [f"{size / 1e6:f}".rstrip("0").rstrip(".") + "MB"],
    ),
    "fresh": Flag("fresh", None, "Start a new process for each trial.", bool),
    "sandbox": Flag("sandbox", None, "Also hide your files and the network.", bool),
    "writable": Flag("writable", "PATH", "Let a trial's writes here last.", _paths, list, True),
    "keep": Flag("keep", "DIR", "Save what each trial wrote.", Path),
    "trust": Flag("trust", None, "Run imported or altered code without its containment.", bool),
}


def spelled(values: Mapping[str, Any]) -> Iterator[tuple[str, ...]]:
    """Give each flag, with its value if it takes one, that sets these fields of `Options`."""
    for name, flag in FLAGS.items():
        value = values.get(name)
        if not value:
            continue
        for word in flag.spell(value):
            yield (f"--{flag.name}", str(word)) if flag.metavar else (f"--{flag.name}",)


@dataclass(frozen=True, kw_only=True)
class Options:
    """The part of a `RunSpec` that stays the same from release to release."""

    device: str = "cpu"
    cuda: str | None = None  # the toolkit, where several serve the release
    cuda_home: Path | None = None  # the user's own toolkit
    extras: tuple[str, ...] = ()  # packages to add
    requirements: tuple[Path, ...] = ()  # files that list more
    variables: Mapping[str, str] = field(default_factory=dict)
    data: tuple[Path, ...] = ()  # copied beside the script
    timeout: float | None = None  # seconds for a script, or for one request to a case
    memory: int | None = None  # bytes of RSS; by default half of the machine's
    fresh: bool = False  # a new process for each trial, and no fork
    sandbox: bool = False
    writable: tuple[Path, ...] = ()  # where writes last, unless tfrepro has altered the code
    keep: Path | None = None  # the folder in which to save what trials wrote
    trust: bool = False  # imported code needs no sandbox, and altered code no private layer

    def __post_init__(self) -> None:
        remember_variables(self.variables)
        if self.device not in DEVICES:
            raise UsageError(f"There is no device {self.device!r}: choose cpu or gpu.")
        if (self.cuda or self.cuda_home) and self.device != "gpu":
            raise UsageError("A CUDA toolkit is of use only on a GPU: add --device gpu.")
        if self.timeout is not None and not self.timeout > 0:
            raise UsageError(f"A time-out of {self.timeout} s leaves no time: give more than 0.")
        for text in self.extras:
            parse_extra(text)
        if self.keep and self.keep.exists() and not self.keep.is_dir():
            raise UsageError(f"--keep {self.keep} is a file: name a folder.")
        paths = (*self.data, *self.requirements, *self.writable, *filter(None, [self.cuda_home]))
        for path in paths:
            if not path.exists():
                raise UsageError(f"{path} does not exist: check the path.")

    @classmethod
    def parse(cls, given: Callable[[Flag], Any]) -> Self:
        """Read the options from a command line, of which `given` has each flag's text."""
        return cls(**{name: f.parse(given(f)) for name, f in FLAGS.items() if given(f)})

    @property
    def flags(self) -> list[str]:
        """The command-line flags that give these options. A secret is named, and not given."""
        return ["=".join(parts) for parts in spelled(vars(self))]


@dataclass(frozen=True)
class RunSpec:
    """All that decides how a target runs."""

    tf: str | Path  # a selector of releases, or the user's own interpreter
    options: Options
    expect: str | None = None  # the symptom that counts
    thorough: bool = False

    @property
    def flags(self) -> list[str]:
        """All that must follow a target for the run to be repeated."""
        flags = ["--python" if isinstance(self.tf, Path) else "--tf", str(self.tf)]
        for words in spelled(vars(self.options)):
            flags += words
        if self.expect is not None:
            flags += ["--expect", self.expect]
        if self.thorough:
            flags.append("--thorough")
        return flags
