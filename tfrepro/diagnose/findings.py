"""The answer of `diagnose`."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from tfrepro.corpus.gpu_status import GpuStatus, with_status
from tfrepro.diagnose.record import Record
from tfrepro.errors import Inconclusive
from tfrepro.model import Symptom
from tfrepro.model.units import format_seconds

Kind = Literal["graph-growth", "retracing", "leak", "slow-call", "slow-start", "known-bug"]


@dataclass(frozen=True, kw_only=True)
class Finding:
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
    target: str
    release: str
    findings: list[Finding]
    seconds: float  # that were watched
    stopped: bool  # before the program's end
    start: dict[str, float]  # where the time before the first step went
    doubt: str | None = None  # why a lack of findings says little
    notes: list[str] = field(default_factory=list)
    symptom: Symptom | None = None  # how the program failed
    records: list[Record] = field(default_factory=list, repr=False)

    @property
    def exit_code(self) -> int:
        if any(not each.possible for each in self.findings):
            return 1
        return Inconclusive.exit_code if self.doubt else 0

    def to_json(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "records"}
        symptom = self.symptom and str(self.symptom)
        return fields | {"findings": list(map(asdict, self.findings)), "symptom": symptom}

    @property
    def summary(self) -> list[str]:
        sure = sum(not each.possible for each in self.findings)
        count = {0: "No finding", 1: "1 finding"}.get(sure, f"{sure} findings")
        count += f", and {len(self.findings) - sure} possible," * (len(self.findings) > sure)
        watched = f"{'the first ' * self.stopped}{format_seconds(self.seconds)}"
        parts = [f"{name} {format_seconds(s)}" for name, s in self.start.items() if s >= 0.005]
        return [
            *([f"Before the first step: {', '.join(parts)}."] if parts else []),
            *self.notes,
            *([self.doubt] if self.doubt else []),
            *([f"{count} in {watched} on {self.release}."] if self.records else []),
        ]

    @property
    def lines(self) -> list[str]:
        width, lines = max((len(each.place) for each in self.findings), default=0), []
        for each in self.findings:
            command = with_status(f"`tfrepro show {each.case}`", each.gpu_status)
            case = f"See {command}." if each.case else ""
            texts = filter(None, [f"{each.kind}: {each.evidence}", each.advice, case])
            lines += [f"{each.place * (not n):{width}}  {text}" for n, text in enumerate(texts)]
            lines.append("")
        return lines + self.summary


def percent(part: float, whole: float) -> str:
    return f"{min(1, part / whole) if whole else 0:.0%}"
