"""What a campaign gives back."""

import itertools
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tfrepro.storage import write_atomically


@dataclass
class Finding:
    script: Path
    title: str
    symptom: str  # of the script, in a new process
    kind: str
    release: str
    wrong: list[str]  # the setups that fail
    right: list[str]
    known: str | None  # the case that it seems to repeat
    count: int = 1  # programs that failed for this cause

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"script": str(self.script)}


@dataclass
class Campaign:
    release: str
    seed: int
    against: str | None = None
    programs: int = 0
    runs: int = 0  # a program runs in several setups
    unsupported: int = 0  # runs that TensorFlow declined
    cost_probes: int = 0
    unconfirmed: int = 0  # failures that did not come again alone, or in a new process
    seconds: float = 0.0
    interrupted: bool = False
    findings: list[Finding] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        findings = [each.to_json() for each in self.findings]
        return vars(self) | {"seconds": round(self.seconds, 1), "findings": findings}

    def __str__(self) -> str:
        new = sum(each.known is None for each in self.findings)
        return (
            f"{self.programs} programs in {self.seconds:.0f} s: "
            f"{new} new, {len(self.findings) - new} known, {self.unconfirmed} unconfirmed"
        )


def save_script(folder: Path, stem: str, text: str) -> Path:
    """Beside any earlier script of that name, and never over it."""
    for number in itertools.count(1):
        path = folder / (f"{stem}.py" if number == 1 else f"{stem}_{number}.py")
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            if path.is_file() and path.read_bytes() == text.encode():
                break
        else:
            write_atomically(path, text)
            break
    return path
