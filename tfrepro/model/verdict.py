"""The five answers, and what one run gives."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from tfrepro.errors import Inconclusive, KilledFromOutside, Untestable, describe_os_error
from tfrepro.model.events import Event
from tfrepro.model.missing import Lacking, Missing
from tfrepro.model.symptom import Symptom


class Verdict(StrEnum):
    """In order of precedence: over several tests, the first that occurs speaks for all."""

    ERROR = "error"
    REPRODUCED = "reproduced"
    CLEAN = "clean"
    INCONCLUSIVE = "inconclusive"
    UNTESTABLE = "untestable"

    @property
    def exit_code(self) -> int:
        return {Verdict.ERROR: 128, Verdict.REPRODUCED: 1, Verdict.CLEAN: 0}.get(self, 125)

    @property
    def is_decided(self) -> bool:
        return self in (Verdict.REPRODUCED, Verdict.CLEAN)


@dataclass(frozen=True)
class Outcome:
    """One run of a script, of a test or of a case."""

    verdict: Verdict
    symptom: Symptom | None = None
    reason: str = ""  # why it is untestable, inconclusive or an error
    others: tuple[Symptom, ...] = ()  # of further tests that failed
    notes: tuple[str, ...] = ()  # what the verdict does not say, such as a thread's failure
    stdout: str = ""
    stderr: str = ""
    is_cut: bool = False  # whether the middle of stdout was dropped
    seconds: float = 0.0  # without TensorFlow's import
    memory: int | None = None  # the peak, also without the import
    hash_seed: str | None = None
    inputs: tuple[str, ...] = ()  # what it read of the script's folder
    worked_in_a_child: bool = False  # whether a child process called TensorFlow
    tests: dict[str, "Outcome"] = field(default_factory=dict)  # by name, in a project
    lacked: Missing = Missing.NOTHING  # where no symptom says it; read `missing`
    events: tuple[Event, ...] = ()  # if it ran under a recorder

    @classmethod
    def of_error(cls, error: Exception) -> Self:
        """Give the verdict that one of our errors, or one of the system's, stands for."""
        if isinstance(error, Lacking):
            return cls(Verdict.UNTESTABLE, reason=str(error), lacked=error.missing)
        if isinstance(error, KilledFromOutside):
            return cls(Verdict.ERROR, reason=str(error), lacked=Missing.ROOM)
        if isinstance(error, Untestable | Inconclusive):
            verdict = Verdict.UNTESTABLE if isinstance(error, Untestable) else Verdict.INCONCLUSIVE
            return cls(verdict, reason=str(error))
        reason = describe_os_error(error) if isinstance(error, OSError) else str(error)
        return cls(Verdict.ERROR, reason=reason)

    @property
    def missing(self) -> Missing:
        """The kind of thing that the run lacked, if it has no verdict and that is known."""
        if self.verdict.is_decided:
            return Missing.NOTHING
        if self.symptom and self.symptom.missing:
            return self.symptom.missing
        return self.lacked

    @property
    def summary(self) -> str:
        """What was seen, in a line."""
        return self.reason or str(self.symptom or "")

    @property
    def log(self) -> list[str]:
        """What a terminal would have shown. An exception's traceback is in stderr already."""
        symptom = self.symptom
        stack = symptom.traceback if symptom and symptom.kind != "exception" else ""
        return [part.strip("\n") for part in (self.stdout, self.stderr, stack) if part.strip()]
