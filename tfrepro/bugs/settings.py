"""What the command line says about the bug to look for."""

import re
from dataclasses import dataclass, fields

from tfrepro.errors import UsageError

MODES = ("symptom", "output", "time", "memory")


@dataclass(frozen=True)
class Settings:
    """The kind of bug, and how sure an answer must be. Each field is a flag of that name."""

    on: str = "symptom"
    expect: str | None = None
    workload: str | None = None
    factor: float = 1.5
    confidence: float = 0.99
    patience: float = 600.0  # seconds for one comparison of costs

    def check(self) -> None:
        """Raise `UsageError` if the settings make no sense."""
        try:
            re.compile(self.expect or "")
        except re.error as error:
            raise UsageError(
                f"{self.expect!r} is no regular expression ({error}): escape it."
            ) from None
        if self.on not in MODES:
            raise UsageError(f"--on {self.on} is unknown: choose {', '.join(MODES)}.")
        if self.expect is not None and self.on != "symptom":
            raise UsageError(
                f"--expect names a symptom, and --on {self.on} asks for none: drop it."
            )
        if self.workload and not self.is_of_cost:
            raise UsageError("--workload names what to measure: add --on time or --on memory.")
        if not (self.factor >= 1 and self.patience > 0 and 0 < self.confidence < 1):
            raise UsageError(
                "--factor must be 1 or more, --patience above 0, and --confidence in 0..1."
            )

    def require_a_change(self) -> None:
        """Refuse a factor that sets no two sides apart. Only a matrix can use a factor of 1."""
        if not self.factor > 1:
            raise UsageError(f"--factor {self.factor:g} is no change: give more than 1.")

    @property
    def is_of_cost(self) -> bool:
        return self.on in ("time", "memory")

    @property
    def flags(self) -> list[str]:
        """The flags that give these settings, without the defaults."""
        flags = []
        for setting in fields(self):
            value = getattr(self, setting.name)
            if value != setting.default:
                text = f"{value:.15g}" if isinstance(value, float) else str(value)
                flags += [f"--{setting.name}", text]
        return flags
