"""What was seen when something failed, as data."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from tfrepro.errors import TfreproError
from tfrepro.model import array_assertions
from tfrepro.model.escapes import without_escapes
from tfrepro.model.missing import Missing
from tfrepro.model.secrets import without_secrets
from tfrepro.model.tracebacks import is_from_autograph

_STACK_OF_THE_OP = r" (Original stack trace|Stack trace for|Caused by op|The op is created at:) .*"
# What differs between runs, inputs and releases: names, values, shapes, paths and the op's label.
_VARYING = re.compile(
    r"\{\{.*?\}\}|\[\[.*|\[.*?\]|\(.*?\)|<.*?>|(?<!\w)'.*?'|\".*?\"|`.*?`|\S*[\d/\\]\S*"
    r"|[^A-Za-z_' -]"
)

_AROUND_THE_CAUSE = re.compile(
    r"Exception encountered when calling (?:\S+\(\)|layer .{1,200}?\(type \w+\))\.|"
    r" Error encountered:"
)
_ARGUMENTS_OF_A_LAYER = re.compile(r"(?:Call a|A)rguments received(?: by|:)")

_AUTOGRAPH_S_COPY = "__autograph_generated"  # of a function, in a file that each run names anew
_LONGEST_GIST = 300

Kind = Literal["exception", "signal", "exit", "timeout", "memory", "bound"]


@dataclass(frozen=True)
class Frame:
    """A statement of the user's code."""

    file: str  # relative to the script's folder
    line: int  # where the statement starts
    text: str = ""
    function: int = 0  # the line of the `def` around it
    in_loop: bool = False


@dataclass(frozen=True)
class CallFrame:
    """A frame of any code: the user's, a package's or Python's own."""

    file: str  # from the script's folder, from site-packages or from Python's library on
    line: int
    function: str = ""
    package: str = ""  # the top-level module, if it is an installed one
    is_users: bool = False
    is_quoted: bool = False  # known from the message, in which a wrapper has passed it on


@dataclass(frozen=True)
class Symptom:
    """One failure: an exception, a signal, an exit, a limit that was hit, or a figure's bound."""

    kind: Kind
    name: str  # AssertionError, SIGSEGV, Timeout, TooSlow, ...
    message: str = ""
    line: int | None = None  # where the user's innermost statement starts, in `file`
    statement: str = ""
    traceback: str = ""
    bases: tuple[str, ...] = ()  # of an exception: its class and those it derives from
    raised_by_script: bool = False  # and not by something that the user's code called
    noisy: bool = False  # a time or an RSS, and no count
    file: str = ""
    stack: tuple[Frame, ...] = ()  # the user's statements, from the outermost to the innermost
    raiser: str = ""  # the library's innermost frame, such as keras/src/ops/nn.py:relu
    missing: Missing = Missing.NOTHING  # what the run lacked, if TensorFlow is not to blame
    excuse: str = ""  # the same, as a sentence
    ended_by: str = ""  # if the script caught it and then stopped: "SystemExit: 1"
    calls: tuple[CallFrame, ...] = ()  # every frame, from the outermost to the innermost
    other_calls: tuple[CallFrame, ...] = ()  # of chained exceptions, of the op's making, of threads
    made_at: tuple[Frame, ...] = ()  # the user's statements that put the failing op in its graph
    excess: float = 0  # of a timing that a claim's check failed: how many times its bound it is

    def __str__(self) -> str:
        gist = self.gist
        return f"{self.name}: {gist}" if gist else self.name

    @property
    def gist(self) -> str:
        """The start of the headline, or of the statement if there is no message."""
        text = array_assertions.in_one_line(self.message) if self.name == "AssertionError" else None
        text = text or self.headline or (self.statement.splitlines() or [""])[0]
        if len(text) > _LONGEST_GIST:
            text = without_secrets(text)  # half of a secret could not be known later
        if len(text) > _LONGEST_GIST:
            text = text[: _LONGEST_GIST - 3] + "..."
        return text

    @property
    def headline(self) -> str:
        """The message in one line, without what AutoGraph and the executor wrap around it."""
        plain = without_escapes(self.message)  # Keras 3 sets the cause in bold
        lines = [line.strip() for line in plain.splitlines() if line.strip()]
        if lines and is_from_autograph(lines[0]):
            errors = [line for line in lines if re.match(r"[\w.]+(Error|Exception):", line)]
            lines = [errors[-1].partition(": ")[2]] if errors else lines
        elif lines[:1] == ["Graph execution error:"]:  # the cause comes after the op's stack
            said = [line for line in self.message.splitlines()[1:] if line[:1].strip()]
            lines = [line for line in said if not line.startswith(("Detected at", "Node: "))]
        return re.sub(_STACK_OF_THE_OP, "", " ".join(lines))

    @property
    def is_own_check(self) -> bool:
        """Whether the script judged a value, rather than TensorFlow failing by itself."""
        stops = self.raised_by_script and self.statement.startswith("raise")
        verdicts = {"AssertionError", "SystemExit", "Failed"}  # the last is pytest's
        return stops or self.kind == "exit" or not verdicts.isdisjoint(self.bases)

    @property
    def hit_a_limit(self) -> bool:
        """Whether the run was stopped from outside, wherever it happened to be."""
        return self.kind in ("timeout", "memory")

    @property
    def signature(self) -> tuple[str, ...]:
        """What two failures with one cause share on one release, whatever their input."""
        if self.is_own_check or self.hit_a_limit:
            return (self.name,)
        raiser = "" if self.raiser.startswith(_AUTOGRAPH_S_COPY) else self.raiser
        return self.name, raiser, *stable_words(self.cause)

    @property
    def cause(self) -> str:
        """The headline, without what Keras says of each layer that the error has passed through."""
        inner = _AROUND_THE_CAUSE.split(self.headline)[-1]
        inner = _ARGUMENTS_OF_A_LAYER.split(inner)[0].strip()
        if is_from_autograph(inner):  # its frames come first
            inner = re.split(r" [\w.]+(?:Error|Exception): ", inner)[-1]
        return inner or self.headline

    def matches(self, pattern: str) -> bool:
        """Say whether a mark's or --expect's regular expression names this failure."""
        texts = [f"{self.name}: {self.message}", str(self), self.ended_by]
        if self.name == "AssertionError" and self.headline:  # all of NumPy's table, in one line
            texts.append(f"{self.name}: {self.headline}")
        return any(re.search(pattern, text) for text in texts if text)

    def at(self, frames: Iterable[Frame]) -> "Symptom":
        """Place it at the last of `frames`, which run from the outermost to the innermost."""
        if not (stack := tuple(frames)):
            return self
        last = stack[-1]
        return replace(self, file=last.file, line=last.line, statement=last.text, stack=stack)

    def precedes(self, other: "Symptom", *, surely: bool = False) -> bool:
        """Say whether a run gets past this statement on its way to the other one.

        In a loop it may have got past it only so far, which is not `surely`.
        """
        for ours, theirs in zip(self.stack, other.stack, strict=False):
            if (ours.file, ours.function) != (theirs.file, theirs.function):
                return False
            if surely and ours.in_loop:
                return False
            if ours.line != theirs.line:
                return ours.line < theirs.line
        return False


class Reproduced(TfreproError):
    """A trial raised, crashed or hung, or a figure went past its bound."""

    exit_code = 1

    def __init__(self, symptom: Symptom) -> None:
        super().__init__(str(symptom))
        self.symptom = symptom


def stable_phrases(message: str) -> list[list[str]]:
    """Split a message into the runs of words that stay the same from one failure to the next."""
    return [part.split() for part in _VARYING.split(message[:500]) if part.strip()]


def stable_words(message: str) -> list[str]:
    """List the words of a message that stay the same from one failure to the next."""
    return [word for phrase in stable_phrases(message) for word in phrase if word.strip("'-_")]
