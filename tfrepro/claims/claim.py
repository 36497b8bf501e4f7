"""What a report says, and what it claims, as data."""

import enum
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

Kind = Literal[
    "exception",
    "crash",
    "hang",
    "should-raise",
    "value",
    "agreement",
    "slow",
    "growth",
    "assertion",
    "expression",
    "none",
]
CheckName = Literal[
    "Agree",
    "Announces",
    "FareAlike",
    "MayRefuse",
    "NotSlower",
    "Prints",
    "Raises",
    "Retraces",
    "ShouldRaise",
    "Steady",
]

BUG_SHOWS = "BugShows"  # the class of the exception by which a check says that its claim holds
OUR_CHECK = f"^{BUG_SHOWS}"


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
    GUESSED_INDENTATION = enum.auto()
    WEAK_CHECK = enum.auto()  # the script may pass with the bug as well as without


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
        """Say whether the doubt is about the machine, and not about the check."""
        return self.needs_a_gpu or self.kind == DoubtKind.OTHER_MACHINE


@dataclass(frozen=True)
class CheckCall:
    """The check that a script is put under: the name of its class, and its arguments."""

    name: CheckName
    arguments: tuple[object, ...] = ()
    keywords: tuple[tuple[str, object], ...] = ()

    @classmethod
    def of(cls, name: CheckName, *arguments: object, **keywords: object) -> Self:
        """Make a call, without the keywords that are empty. Lists are kept as tuples."""
        given = []
        for keyword, value in keywords.items():
            if value not in ("", [], None):
                given.append((keyword, tuple(value) if isinstance(value, list) else value))
        return cls(name, arguments, tuple(given))

    def keyword(self, name: str) -> object:
        """Give a keyword's value, or None if it was left out."""
        return dict(self.keywords).get(name)

    def __str__(self) -> str:
        """Write the call as Python. A stranger's text enters it only as a literal."""
        written = [repr(argument) for argument in self.arguments]
        for keyword, value in self.keywords:
            literal = list(value) if isinstance(value, tuple) else value
            written.append(f"{keyword}={literal!r}")
        return f"{self.name}({', '.join(written)})"


@dataclass(frozen=True)
class Claim:
    """One thing that a report may be saying of its script, and how a run can tell."""

    kind: Kind
    text: str  # as it was understood
    words: str = ""  # of the report, from which it came
    symptom: str | None = OUR_CHECK  # how the script fails if it holds; None for any failure
    check: CheckCall | None = None  # None if the script fails by itself, or has a `condition`
    condition: str = ""  # the user's expression, which should be true at the script's end
    statements: tuple[str, ...] = ()  # of the script, that the check is about
    contrasts: tuple[str, ...] = ()  # statements that raise on purpose
    doubt: Doubt | None = None
    # With this, a pass counts once the claim was seen to hold on another release.
    needs_a_witness: bool = False

    @property
    def is_checked(self) -> bool:
        """Say whether code is added to the script to judge its run."""
        return bool(self.check or self.condition)

    @property
    def is_timed(self) -> bool:
        """Say whether the check compares timings, so that one run proves nothing."""
        return self.check is not None and self.check.name == "NotSlower"

    @property
    def is_measured(self) -> bool:
        """Say whether one run is a long measurement, which is neither repeated nor shrunk."""
        return self.kind in ("slow", "growth", "hang")

    @property
    def is_of_a_slowdown(self) -> bool:
        """Say whether the check times a loop's steps, so that other work would mislead it."""
        return self.check == CheckCall.of("Steady", "time")

    @property
    def quotes_output(self) -> bool:
        """Say whether the check looks for lines that the report shows as the script's output."""
        return self.check is not None and bool(self.check.keyword("logged"))

    @property
    def is_about_output(self) -> bool:
        """Say whether the check judges what the script prints."""
        return self.check is not None and self.check.name in ("Prints", "Announces")

    @property
    def lacks_hardware(self) -> bool:
        return self.doubt is not None and self.doubt.lacks_hardware


NO_CLAIM = Claim(
    "none",
    "nothing that can be checked",
    symptom=None,
    doubt=Doubt(
        DoubtKind.WEAK_CHECK,
        "the script checks nothing, and the report's words do not say what to check",
    ),
)
