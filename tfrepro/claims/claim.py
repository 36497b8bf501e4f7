"""What a report says, and what it claims, as data."""

import enum
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

from tfrepro.checks.findings import Check

Kind = Literal[
    "exception",
    "crash",
    "hang",
    "should-raise",
    "value",
    "agreement",
    "log",
    "slow",
    "growth",
    "assertion",
    "expression",
]

BUG_SHOWS = "BugShows"  # the class of the exception by which a script says that its claim holds
OF_THE_RUN = "the run"  # in place of words, for a claim that only a run can make


class ReportLine(NamedTuple):
    """A line of a report that is no code."""

    text: str
    heading: str = ""  # the nearest above it
    lead: str = ""  # the line that introduces its block
    is_output: bool = False  # and no prose


class DoubtKind(enum.Enum):
    """The reasons why a script may pass although its report is true."""

    NEEDS_A_GPU = enum.auto()
    # With no GPU, TensorFlow silently uses the CPU, whose values say nothing either way.
    ABOUT_A_GPU = enum.auto()
    OTHER_MACHINE = enum.auto()  # a TPU, another platform, backend or build
    WEAK_SCRIPT = enum.auto()  # it may pass with the bug as well as without


@dataclass(frozen=True)
class Doubt:
    """Why a script that passes does not show the bug to be absent."""

    kind: DoubtKind
    text: str  # for people

    @property
    def needs_a_gpu(self) -> bool:
        return self.kind in (DoubtKind.NEEDS_A_GPU, DoubtKind.ABOUT_A_GPU)

    @property
    def lacks_hardware(self) -> bool:
        return self.kind != DoubtKind.WEAK_SCRIPT


@dataclass(frozen=True)
class Claim:
    """One thing that a report may be saying of its script, and the check that can tell."""

    kind: Kind
    text: str  # as it was understood
    words: str  # of the report, from which it came
    check: Check
    is_faint: bool = False  # the words may well be idle, so it can prevent a verdict and give none

    def but(self, **facts: Any) -> Self:
        """Give the claim with other facts in its check."""
        return replace(self, check=self.check.but(**facts))

    @property
    def is_measured(self) -> bool:
        """Whether one run is a long measurement, which is neither repeated nor shrunk."""
        return self.kind in ("slow", "growth", "hang")
