"""Turns what a trial sent and printed into symptoms, placed in the user's code."""

import builtins
import math
import re
import signal
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tfrepro.model.symptom import Frame, Symptom
from tfrepro.trials.excuses import excused
from tfrepro.trials.lacks import Lacks
from tfrepro.trials.observed import NOTHING, Observed
from tfrepro.trials.tracebacks import frames_in, tracebacks_in
from tfrepro.trials.workspace import Workspace
from tfrepro.worker.owners import OURS

CHILD = "a child process"

_OUR_FRAME = re.compile(
    rf'(?m)^ *File "{re.escape(OURS)}/[^"\n]*", line \d+, in .*\n(?: {{4}}(?! *File ").*\n)*'
)
_NAMED_BY_AUTOGRAPH = re.compile(
    r'((?<![^\s"])[^\s"]+\.(?:py|ipynb)|(?<=")[^"\n]+)(?:", line |:)(\d+)'
)
_ESCAPED = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5})")  # by faulthandler
_BEYOND_THE_TENSOR = r"-packages/tensorflow\w*/(?!.*/(ops|test_util)\.py)"
_EXITS = r"\braise SystemExit\b|\b(exit|quit)\("
_CRASHES = (signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV)


@dataclass(frozen=True)
class Raised:
    """An exception, as the worker describes it."""

    types: list[str]
    message: str
    frames: list[tuple[str, int, str]]  # the file, line and function of each, outermost first
    traceback: str = ""
    remote: str = ""  # its traceback in a pool's process
    cause: "Raised | None" = None  # the exception that was being handled
    lacks_eager: bool = False
    time: float = math.inf  # as events have it


@dataclass(frozen=True)
class Child:
    """A child process that failed."""

    code: int
    stderr: str  # if the script captured it


@dataclass(frozen=True)
class Tally:
    passed: list[None]
    skipped: list[str]
    failed: list[Raised]


@dataclass(frozen=True)
class Ending:
    """What the worker says of a script that came to an end without dying."""

    seconds: float
    memory: int | None = None
    failure: Raised | None = None
    exit: Raised | None = None  # if it exited with 0 by itself
    flags: dict[str, bool | None] = field(default_factory=dict)  # its simple globals, at its end
    tests: Tally | None = None
    children: list[Child] = field(default_factory=list)
    unread: list[Raised] = field(default_factory=list)  # of futures whose result nobody asked for


class SideFailure(NamedTuple):
    who: str  # a thread, a task, or a child process
    symptom: Symptom


def of_exception(
    raised: Raised, workspace: Workspace, log: str = "", seen: Observed = NOTHING
) -> Symptom:
    frames = [*raised.frames, *frames_in(raised.remote)]
    named = []
    # AutoGraph runs a copy of the code, and names the original lines in its message only.
    if re.match(r"\s*in (user|converted) code", raised.message):
        places = _NAMED_BY_AUTOGRAPH.findall(raised.message)
        named = [(file, int(line), "") for file, line in places]
    last_file, _, last_function = frames[-1] if frames else ("", 0, "")
    in_library = bool(frames) and not workspace.user_source(last_file)
    # Frames of the import system, or of pytest's, only stand between the user's own.
    is_importing = re.search(r"^<frozen importlib|_pytest/|/ast\.py$", last_file)
    library = re.sub(r"^.*/((site|dist)-packages|python3\.\d+)/|^.*/(?=__autograph)", "", last_file)
    symptom = Symptom(
        "exception",
        raised.types[0],
        printable(workspace.from_its_folder(without_our_frames(raised.message))),
        traceback=printable(workspace.as_seen_outside(without_our_frames(raised.traceback))),
        bases=tuple(raised.types),
        raised_by_script=bool(frames) and not in_library,
        raiser=f"{library}:{last_function}" if in_library and not is_importing else "",
    ).at(user_frames([*frames, *named], workspace))
    found = workspace.user_source(symptom.file) if symptom.file else None
    # Deep inside TensorFlow, a symbolic tensor in the wrong place is its own doing.
    inside = [file for file, _, _ in frames if re.search(_BEYOND_THE_TENSOR, file)]
    lacks_eager = raised.lacks_eager and len(inside) <= 2
    missed = Lacks(seen.until(raised.time), workspace).behind_failure(symptom)
    source = found[1] if found else None
    symptom = excused(symptom, source, log=log, lacks_eager=lacks_eager, missed=missed)
    symptom = workspace.judged(symptom)
    if raised.cause and symptom.name == "SystemExit" and re.search(_EXITS, symptom.statement):
        # It caught a failure and gave up. An exit alone would make all such failures one bug.
        caught = replace(raised.cause, frames=[*raised.frames[:-1], *raised.cause.frames])
        failure = replace(of_exception(caught, workspace, log, seen), ended_by=str(symptom))
        return excused_by(failure, [symptom])
    if raised.cause and symptom.statement.startswith("raise"):
        return excused_by(symptom, [of_exception(raised.cause, workspace, log, seen)])
    if "Traceback (most recent" in raised.message:  # from a py_function
        quoted = printed_in(raised.message, workspace, seen)
        return excused_by(symptom, (inner for _, inner in quoted))
    return symptom


def excused_by(symptom: Symptom, causes: Iterable[Symptom]) -> Symptom:
    """A failure that only passes others on has their excuse, if they all have one."""
    causes = list(causes)
    if symptom.excuse or not causes or not all(cause.excuse for cause in causes):
        return symptom
    return replace(symptom, missing=causes[0].missing, excuse=causes[0].excuse)


def of_exit(code: int, stderr: str) -> Symptom:
    """A process that ended by itself. `code` is as in subprocess: a signal is negative."""
    if code >= 0:
        return Symptom("exit", "Exit", f"status {code}", bases=("Exit",))
    name = next((known.name for known in signal.Signals if known == -code), f"Signal{-code}")
    # A failed CHECK's log line.
    fatal = re.findall(r"(?m)(?:^|: )F(?:\d{4}| ).{0,400}?\] (.*)$", stderr)
    return Symptom("signal", name, fatal[-1] if fatal else signal.strsignal(-code) or "")


def with_stacks(symptom: Symptom, stacks: str, workspace: Workspace) -> Symptom:
    """Add faulthandler's dump, which lists each thread's frames from the innermost outwards."""
    stacks = _ESCAPED.sub(lambda code: chr(int(code[1][1:], 16)), stacks)
    # A crash is in the current thread. A hang is best named by the main thread, which is last.
    threads = stacks.strip().split("\n\n")[::-1]
    if symptom.kind == "signal":
        threads.sort(key=lambda thread: "Current thread" not in thread)
    placed = (user_frames(frames_in(thread)[::-1], workspace) for thread in threads)
    shown = [
        line
        for line in stacks.splitlines()
        if not re.search(r"/(worker|_pytest|pluggy)/|^Extension", line)
    ]
    traceback = printable(workspace.as_seen_outside("\n".join(shown).strip()))
    return replace(symptom, traceback=traceback).at(next(filter(None, placed), []))


def printed_in(
    log: str, workspace: Workspace, seen: Observed = NOTHING
) -> Iterator[tuple[str, Symptom]]:
    """Read the tracebacks in a log. Each comes with the line that says whose it is, if any."""
    for printed in tracebacks_in(without_our_frames(log)):
        known = getattr(builtins, printed.name, None)
        types = [base.__name__ for base in known.__mro__] if isinstance(known, type) else []
        raised = Raised(types or [printed.name], printed.message, printed.frames, printed.text)
        yield printed.owner, of_exception(raised, workspace, seen=seen)


def side_failures(
    ending: Ending, stderr: str, workspace: Workspace, seen: Observed
) -> Iterator[SideFailure]:
    """Give the failures of threads, tasks and child processes."""
    exits = [child for child in ending.children if not crash_of(child)]
    for log in (stderr, *(child.stderr for child in exits)):
        for owner, symptom in printed_in(log, workspace, seen):
            if owner.startswith("future"):
                yield SideFailure("a task", symptom)
            elif "thread" in owner:
                yield SideFailure("a thread", symptom)
            elif owner or (exits and not ending.tests):
                yield SideFailure(CHILD, symptom)
    for raised in ending.unread:
        yield SideFailure("a task", of_exception(raised, workspace, seen=seen))
    for child in ending.children:
        symptom = of_exit(-crash_of(child) or child.code, child.stderr or stderr)
        symptom = excused(symptom, None, log=child.stderr or stderr, lacks_eager=False)
        if crash_of(child) or symptom.excuse:
            yield SideFailure(CHILD, symptom)


def without_our_frames(text: str) -> str:
    """Take the worker's hooks out of the tracebacks in a text."""
    return _OUR_FRAME.sub("", text)


def crash_of(child: Child) -> int:
    """The signal of a crash, also as a shell reports it, or else 0."""
    return next((each for each in _CRASHES if child.code in (-each, 128 + each)), 0)


def user_frames(frames: Iterable[tuple[str, int, str]], workspace: Workspace) -> list[Frame]:
    found = ((workspace.user_source(file), line) for file, line, _ in frames)
    return [user[1].frame_at(line)._replace(file=user[0]) for user, line in found if user]


def printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()  # spells out a lone surrogate
