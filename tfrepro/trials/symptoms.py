"""What was seen when something failed, and whether TensorFlow can be blamed for it."""

import os
import re
import signal
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

from tfrepro.errors import TfreproError
from tfrepro.trials.source import Source

_STACK_OF_THE_OP = r" (Original stack trace|Stack trace for|Caused by op) .*"


@dataclass(frozen=True)
class Symptom:
    kind: Literal["exception", "signal", "exit", "timeout", "memory", "bound"]
    name: str  # AssertionError, SIGSEGV, Timeout, TooSlow, ...
    message: str = ""
    line: int | None = None  # where the script's failing statement starts
    statement: str = ""
    traceback: str = ""
    bases: tuple[str, ...] = ()  # of an exception: its class and those it derives from
    raised_by_script: bool = False  # and not by something that the script called
    noisy: bool = False  # a time or an RSS, and no count

    def __str__(self) -> str:
        lines = [line.strip() for line in self.message.splitlines() if line.strip()]
        if lines and re.match(r"in (user|converted) code", lines[0]):  # AutoGraph's wrapping
            errors = [line for line in lines if re.match(r"[\w.]+(Error|Exception): ", line)]
            lines = [errors[-1].partition(": ")[2]] if errors else lines
        elif lines[:1] == ["Graph execution error:"]:  # the cause comes after the op's stack
            said = [line for line in self.message.splitlines()[1:] if line[:1].strip()]
            lines = [line for line in said if not line.startswith(("Detected at", "Node: "))]
        text = re.sub(_STACK_OF_THE_OP, "", " ".join(lines))
        text = text or (self.statement.splitlines() or [""])[0]
        text = text if len(text) <= 300 else text[:297] + "..."
        return f"{self.name}: {text}" if text else self.name

    def matches(self, pattern: str) -> bool:
        return any(re.search(pattern, text) for text in (f"{self.name}: {self.message}", str(self)))

    def located(self, source: Source, lines: Iterable[int]) -> "Symptom":
        """Placed at the last of `lines`, which run from the outermost frame to the innermost."""
        if not (lines := list(lines)):
            return self
        line, statement = source.statement_at(lines[-1])
        return replace(self, line=line, statement=statement)


class Reproduced(TfreproError):
    """A trial raised, crashed or hung, or a figure went past its bound."""

    exit_code = 1

    def __init__(self, symptom: Symptom) -> None:
        super().__init__(str(symptom))
        self.symptom = symptom


def of_exception(failure: dict[str, Any], source: Source, path: str) -> Symptom:
    """`failure` is the worker's description, and `path` is where the trial had the script."""
    bases, message = tuple(map(str, failure["types"])), str(failure["message"])
    lines = [int(line) for file, line in failure["frames"] if file == path]
    # AutoGraph runs a copy of the code, and names the original lines in its message only.
    if re.match(r"\s*in (user|converted) code", message):
        pattern = rf'{re.escape(source.path.name)}(?:", line |:)(\d+)'
        lines += map(int, re.findall(pattern, message))
    scratch = f"/?{re.escape(os.path.dirname(path).lstrip('/'))}/"  # 1.x drops the first slash
    return Symptom(
        "exception",
        bases[0],
        re.sub(scratch, "", message),
        traceback=str(failure["traceback"]).replace(path, str(source.path)),
        bases=bases,
        raised_by_script=[file for file, _ in failure["frames"][-1:]] == [path],
    ).located(source, lines)


def of_ending(code: int, stderr: str) -> Symptom:
    """A process that ended by itself. `code` is as in subprocess: a signal is negative."""
    if code >= 0:
        return Symptom("exit", "Exit", f"status {code}")
    name = next((known.name for known in signal.Signals if known == -code), f"Signal{-code}")
    fatal = re.findall(r"(?m)(?:^|: )F(?:\d{4}| ).*?\] (.*)$", stderr)  # a failed CHECK's log line
    return Symptom("signal", name, fatal[-1] if fatal else signal.strsignal(-code) or "")


def with_stacks(symptom: Symptom, stacks: str, source: Source, path: str) -> Symptom:
    """Add faulthandler's dump, which lists each thread's frames from the innermost outwards."""
    escaped = path.encode("ascii", "backslashreplace").decode()
    threads = stacks.strip().split("\n\n")
    # A crash is in the current thread. A hang is best named by the main thread, which is last.
    threads.reverse()
    if symptom.kind == "signal":
        threads.sort(key=lambda thread: "Current thread" not in thread)
    lines = re.findall(rf'File "{re.escape(escaped)}", line (\d+)', "\n".join(threads))
    shown = [line for line in stacks.splitlines() if not re.search(r"/worker/|^Extension", line)]
    traceback = "\n".join(shown).replace(escaped, str(source.path)).strip()
    return replace(symptom, traceback=traceback).located(source, map(int, lines[:1]))


_MISSING_NAME = re.compile(
    r"has no attribute '(\w+)'|`[\w.]*?(\w+)` (?:is not available|was removed)"
)
_MISSING_ARGUMENT = re.compile(
    r"(?:unexpected keyword argument|[Kk]eyword argument not understood:?|"
    r"(?:Unrecognized|Unknown|Invalid) keyword arguments?[^:]*:)[^\w]*(\w+)"
)


def excuse(symptom: Symptom) -> str | None:
    """Why TensorFlow is not to blame for this failure, or None if it may be."""
    bases, message = symptom.bases, symptom.message
    if "SkipTest" in bases:
        return message
    if "SyntaxError" in bases and symptom.line is None:
        return f"this Python cannot parse the script: {message}"
    if "ImportError" in bases:
        return f"a module is missing (--with adds packages): {_headline(symptom)}"
    if "FileNotFoundError" in bases or (
        {"OSError", "NotFoundError"} & set(bases)
        and re.search(r"No such file or directory|not found\.$|does not exist", message)
    ):
        return f"an input file is missing (--data copies files): {_headline(symptom)}"
    if "NameError" in bases and symptom.raised_by_script:
        return f"the script itself is at fault: {message}"
    # A None where a tensor belongs, as from a lost gradient, is a finding and no missing API.
    if "AttributeError" in bases and "'NoneType' object" not in message:
        for name in map("".join, _MISSING_NAME.findall(message)):
            if re.search(rf"\.\s*{name}\b", symptom.statement):
                return f"this release lacks `{name}`: {_headline(symptom)}"
    if {"TypeError", "ValueError"} & set(bases):
        for name in _MISSING_ARGUMENT.findall(message):
            if re.search(rf"\b{name}\s*=(?!=)", symptom.statement):
                return f"this release lacks the argument `{name}`: {_headline(symptom)}"
    return None


def _headline(symptom: Symptom) -> str:
    return str(symptom).partition(": ")[2]
