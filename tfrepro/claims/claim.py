"""What a report says, and what it claims, as data."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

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

OUR_CHECK = "^BugShows"
# With no GPU, TensorFlow silently uses the CPU, whose values say nothing either way.
ABOUT_A_GPU = "it needs a GPU, which the report is about"


class Line(NamedTuple):
    """A line of a report that is no code."""

    text: str
    heading: str = ""  # the nearest above it
    lead: str = ""  # the line that introduces its block
    is_output: bool = False  # and no prose


@dataclass(frozen=True)
class Claim:
    kind: Kind
    text: str  # as it was understood
    words: str = ""  # of the report, from which it came
    symptom: str | None = OUR_CHECK  # how the script fails if it holds; None for any failure
    check: str = ""  # a call of one of `runtime`'s classes, or the user's expression
    statements: tuple[str, ...] = ()  # of the script, that the check is about
    contrasts: tuple[str, ...] = ()  # statements that raise on purpose
    doubt: str = ""  # why a script that passes does not show the bug to be absent
    # With this, a pass counts once the claim was seen to hold on another release.
    needs_a_witness: bool = False

    @property
    def lacks_hardware(self) -> bool:
        """Whether the doubt is that this machine cannot ask, and not that the check is weak."""
        return self.doubt.startswith("it needs ")


NO_CLAIM = Claim(
    "none",
    "nothing that can be checked",
    symptom=None,
    doubt="the script checks nothing, and the report's words do not say what to check",
)


def call(name: str, *arguments: object, **keywords: object) -> str:
    """Write a check's call. A stranger's text enters it only as a literal."""
    given = (f"{k}={v!r}" for k, v in keywords.items() if v not in ("", [], None))
    return f"{name}({', '.join([*map(repr, arguments), *given])})"
