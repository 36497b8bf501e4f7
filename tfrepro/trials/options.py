"""How trials are run: the options that every command shares."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tfrepro.envs.environment import parse_extra
from tfrepro.errors import UsageError

DEVICES = ("cpu", "gpu")


@dataclass(frozen=True, kw_only=True)
class Options:
    device: str = "cpu"
    cuda: str | None = None  # the toolkit, where several serve the release
    cuda_home: Path | None = None  # the user's own toolkit
    extras: tuple[str, ...] = ()  # packages to add
    variables: Mapping[str, str] = field(default_factory=dict)
    data: tuple[Path, ...] = ()  # copied beside the script
    timeout: float | None = None  # seconds for a script, or for one request to a case
    memory: int | None = None  # bytes of RSS; by default half of the machine's
    fresh: bool = False  # a new process for each trial, and no fork
    sandbox: bool = False

    def __post_init__(self) -> None:
        if self.device not in DEVICES:
            raise UsageError(f"There is no device {self.device!r}: choose cpu or gpu.")
        if (self.cuda or self.cuda_home) and self.device != "gpu":
            raise UsageError("A CUDA toolkit is of use only on a GPU: add --device gpu.")
        if self.timeout is not None and not self.timeout > 0:
            raise UsageError(f"A time-out of {self.timeout} s leaves no time: give more than 0.")
        for text in self.extras:
            parse_extra(text)
        for path in (*self.data, *filter(None, [self.cuda_home])):
            if not path.exists():
                raise UsageError(f"{path} does not exist: check the path.")

    @property
    def flags(self) -> list[str]:
        """The command-line flags that give these options."""
        values = {
            "device": self.device != "cpu" and self.device,
            "cuda": self.cuda,
            "cuda-home": self.cuda_home,
            "timeout": self.timeout and f"{self.timeout:g}",
            "memory": self.memory and f"{self.memory / 1e6:f}".rstrip("0").rstrip(".") + "MB",
        }
        flags = [f"--{name}={value}" for name, value in values.items() if value]
        flags += [f"--with={extra}" for extra in self.extras]
        flags += [f"--env={name}={value}" for name, value in self.variables.items()]
        flags += [f"--data={path}" for path in self.data]
        return flags + [f"--{name}" for name in ("fresh", "sandbox") if getattr(self, name)]


def parse_variables(assignments: Iterable[str]) -> dict[str, str]:
    variables = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals or not re.fullmatch(r"[A-Za-z_]\w*", name):
            raise UsageError(f"--env {assignment!r} sets nothing: write it as NAME=VALUE.")
        variables[name] = value
    return variables
