"""The answer of `diagnose`."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from tfrepro.corpus.gpu_status import GpuStatus, with_status
from tfrepro.errors import Inconclusive
from tfrepro.model import Symptom
from tfrepro.model.documents import to_document
from tfrepro.model.units import format_seconds

Kind = Literal["graph-growth", "retracing", "leak", "slow-call", "slow-start", "known-bug"]


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One trouble on one of the program's lines, with what was seen and what to do."""

    kind: Kind
    file: str
    line: int
    evidence: str
    advice: str
    case: str | None = None  # of the corpus, which demonstrates it
    gpu_status: GpuStatus | None = None  # of that case, if its bug needs a GPU
    seconds: float = 0  # that it cost
    bytes: int = 0  # that it kept
    possible: bool = False  # a known bug whose condition could not be seen

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    """The findings of one watched run: known bugs first, and then the costliest."""

    target: str
    release: str
    findings: list[Finding]
    seconds: float  # that were watched
    stopped: bool  # before the program's end
    start: dict[str, float]  # where the time before the first step went
    doubt: str | None = None  # why a lack of findings says little
    notes: list[str] = field(default_factory=list)
    symptom: Symptom | None = None  # how the program failed

    @property
    def exit_code(self) -> int:
        if any(not finding.possible for finding in self.findings):
            return 1
        return Inconclusive.exit_code if self.doubt else 0

    def to_json(self) -> dict[str, Any]:
        symptom = str(self.symptom) if self.symptom else None  # its one line, and not its frames
        document: dict[str, Any] = to_document(replace(self, symptom=None))
        return document | {"symptom": symptom}

    @property
    def summary(self) -> list[str]:
        """The sentences that follow the findings."""
        sentences = []
        parts = [
            f"{name} {format_seconds(seconds)}"
            for name, seconds in self.start.items()
            if seconds >= 0.005
        ]
        if parts:
            sentences.append(f"Before the first step: {', '.join(parts)}.")
        sentences += self.notes
        if self.doubt:
            sentences.append(self.doubt)
        if self.start:  # or else the watcher never reported
            watched = format_seconds(self.seconds)
            if self.stopped:
                watched = f"the first {watched}"
            sentences.append(f"{self._count} in {watched} on {self.release}.")
        return sentences

    @property
    def _count(self) -> str:
        possible = sum(finding.possible for finding in self.findings)
        sure = len(self.findings) - possible
        count = {0: "No finding", 1: "1 finding"}.get(sure, f"{sure} findings")
        return f"{count}, and {possible} possible," if possible else count

    @property
    def lines(self) -> list[str]:
        """The whole answer, as the command prints it."""
        width = max((len(finding.place) for finding in self.findings), default=0)
        margin = " " * width
        lines = []
        for finding in self.findings:
            lines.append(f"{finding.place:{width}}  {finding.kind}: {finding.evidence}")
            lines.append(f"{margin}  {finding.advice}")
            if finding.case:
                command = with_status(f"`tfrepro show {finding.case}`", finding.gpu_status)
                lines.append(f"{margin}  See {command}.")
            lines.append("")
        return lines + self.summary


def percent(part: float, whole: float) -> str:
    return f"{min(1, part / whole) if whole else 0:.0%}"
