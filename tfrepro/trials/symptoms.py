"""Turns what a trial sent and printed into symptoms, placed in the user's code."""

import builtins
import math
import re
import signal
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from tfrepro.model import tracebacks
from tfrepro.model.logs import last_fatal_line
from tfrepro.model.symptom import CallFrame, Frame, Symptom
from tfrepro.model.tracebacks import Place
from tfrepro.trials.excuses import excused
from tfrepro.trials.lacks import Lacks
from tfrepro.trials.observed import NOTHING, Observations
from tfrepro.trials.workspace import Workspace
from tfrepro.worker.owners import OURS

_OUR_FRAME = re.compile(tracebacks.frames_pattern(rf'(?<="){re.escape(OURS)}/'))
_ABOVE_THE_LIBRARY = re.compile(
    r"^.*/((site|dist)-packages|python3\.\d+)/|^.*/(?=__autograph|tensorflow/python/)"
)
# A build of TensorFlow may be run from its source tree.
_PACKAGE = re.compile(r".*-packages/(\w+)/|.*/(tensorflow)/python/")
# Frames of the import system, or of pytest's, only stand between the user's own.
_IMPORTING = re.compile(r"^<frozen importlib|_pytest/|/ast\.py$")
_BEYOND_THE_TENSOR = re.compile(r"tensorflow\w*/(?!.*/(ops|test_util)\.py)")
_EXITS = r"\braise SystemExit\b|\b(exit|quit)\("
_CRASHES = (signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV)


@dataclass(frozen=True)
class Raised:
    """An exception, as the worker describes it."""

    types: list[str]
    message: str
    frames: list[Place]  # from the outermost to the innermost
    traceback: str = ""
    remote: str = ""  # its traceback in a pool's process
    cause: "Raised | None" = None  # the exception that was being handled
    lacks_eager: bool = False
    excess: float = 0
    time: float = math.inf  # as events have it


@dataclass(frozen=True)
class Child:
    """A child process that failed."""

    code: int
    stderr: str  # if the script captured it


@dataclass(frozen=True)
class Tally:
    """How the tests of a script ended."""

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


class Owner(StrEnum):
    """What may fail beside a program's main thread."""

    THREAD = "a thread"
    TASK = "a task"
    CHILD = "a child process"


class SideFailure(NamedTuple):
    """A failure that did not end the program."""

    owner: Owner
    symptom: Symptom


def call_at(place: Place, workspace: Workspace) -> CallFrame:
    """Say whose code a frame is, and name its file without this machine's folders."""
    file, line, function = place
    if found := workspace.user_source(file):
        return CallFrame(found[0], line, function, is_users=True)
    installed = _PACKAGE.match(file)
    package = (installed[1] or installed[2]) if installed else ""
    name = workspace.as_seen_outside(_ABOVE_THE_LIBRARY.sub("", file))
    return CallFrame(printable(name), line, function, package)


def _calls_at(places: Iterable[Place], workspace: Workspace) -> tuple[CallFrame, ...]:
    own = f"{OURS}/"
    return tuple(call_at(place, workspace) for place in places if not place[0].startswith(own))


def _with_its_first_slash(place: Place, workspace: Workspace) -> Place:
    """Restore the slash that TensorFlow drops from the paths in the stack that made an op."""
    file, line, function = place
    rooted = f"/{file}"
    if file.startswith("/") or not (rooted.startswith(OURS) or workspace.user_source(rooted)):
        return place
    return rooted, line, function


def _placed(raised: Raised, workspace: Workspace) -> Symptom:
    """Make the symptom of an exception, with all its frames and no excuse."""
    frames = [*raised.frames, *tracebacks.frames_in(raised.remote)]
    quoted, of_the_op = tracebacks.frames_in_message(raised.message)
    stack = frames
    if tracebacks.is_from_autograph(raised.message):
        # AutoGraph runs a copy of the code, and names the original lines in its message only.
        stack = [*frames, *quoted, *of_the_op]
    of_the_op = [_with_its_first_slash(place, workspace) for place in of_the_op]
    chained: list[Place] = []
    cause = raised.cause
    while cause:
        chained = [*cause.frames, *chained]
        cause = cause.cause
    innermost = call_at(frames[-1], workspace) if frames else None
    raiser = ""
    if innermost and not (innermost.is_users or _IMPORTING.search(frames[-1][0])):
        raiser = f"{innermost.file}:{innermost.function}"
    passed_on = [replace(call, is_quoted=True) for call in _calls_at(quoted, workspace)]
    return Symptom(
        "exception",
        raised.types[0],
        printable(workspace.from_its_folder(without_our_frames(raised.message))),
        traceback=printable(workspace.as_seen_outside(without_our_frames(raised.traceback))),
        bases=tuple(raised.types),
        excess=raised.excess,
        raised_by_script=bool(innermost and innermost.is_users),
        raiser=raiser,
        calls=(*_calls_at(frames, workspace), *passed_on),
        other_calls=_calls_at([*chained, *of_the_op], workspace),
        made_at=tuple(user_frames(of_the_op, workspace)),
    ).at(user_frames(stack, workspace))


def of_exception(
    raised: Raised, workspace: Workspace, log: str = "", seen: Observations = NOTHING
) -> Symptom:
    """Make the symptom of an exception, with its excuse if TensorFlow is not to blame."""
    symptom = _placed(raised, workspace)
    found = workspace.user_source(symptom.file) if symptom.file else None
    # Deep inside TensorFlow, a symbolic tensor in the wrong place is its own doing.
    inside = [
        call for call in symptom.calls if not call.is_quoted and _BEYOND_THE_TENSOR.match(call.file)
    ]
    lacks_eager = raised.lacks_eager and len(inside) <= 2
    missed = Lacks(seen.until(raised.time), workspace).behind_failure(symptom)
    source = found[1] if found else None
    symptom = excused(
        symptom, source, log=log, lacks_eager=lacks_eager, advice=workspace.advice, missed=missed
    )
    symptom = workspace.judged(symptom)
    if raised.cause and symptom.name == "SystemExit" and re.search(_EXITS, symptom.statement):
        # It caught a failure and gave up. An exit alone would make all such failures one bug.
        caught = replace(raised.cause, frames=[*raised.frames[:-1], *raised.cause.frames])
        failure = replace(of_exception(caught, workspace, log, seen), ended_by=str(symptom))
        return excused_by(failure, [symptom])
    if raised.cause and symptom.statement.startswith("raise"):
        return excused_by(symptom, [of_exception(raised.cause, workspace, log, seen)])
    if tracebacks.has_heading(raised.message):  # from a py_function
        quoted = printed_in(raised.message, workspace, seen)
        return excused_by(symptom, (inner for _, inner in quoted))
    return symptom


def excused_by(symptom: Symptom, causes: Iterable[Symptom]) -> Symptom:
    """Give a failure that only passes others on their excuse, if they all have one."""
    causes = list(causes)
    if symptom.excuse or not causes or not all(cause.excuse for cause in causes):
        return symptom
    return replace(symptom, missing=causes[0].missing, excuse=causes[0].excuse)


def of_exit(code: int, stderr: str) -> Symptom:
    """Make the symptom of a process that ended by itself. A signal's `code` is negative."""
    if code >= 0:
        return Symptom("exit", "Exit", f"status {code}", bases=("Exit",))
    name = next((known.name for known in signal.Signals if known == -code), f"Signal{-code}")
    return Symptom("signal", name, last_fatal_line(stderr) or signal.strsignal(-code) or "")


def with_stacks(symptom: Symptom, dump: str, workspace: Workspace) -> Symptom:
    """Place a crash or a hang by faulthandler's dump of the threads."""
    dump = tracebacks.unescaped(dump)
    # A crash is in the current thread. A hang is best named by the main thread.
    threads = tracebacks.threads_in(dump)
    if symptom.kind == "signal":
        threads.sort(key=lambda thread: not thread.is_current)
    threads.sort(key=lambda thread: not user_frames(thread.frames, workspace))
    telling, *others = threads
    shown = [
        line
        for line in dump.splitlines()
        if not re.search(r"/(worker|_pytest|pluggy)/|^Extension", line)
    ]
    return replace(
        symptom,
        traceback=printable(workspace.as_seen_outside("\n".join(shown).strip())),
        calls=_calls_at(telling.frames, workspace),
        other_calls=_calls_at([place for thread in others for place in thread.frames], workspace),
    ).at(user_frames(telling.frames, workspace))


def printed_in(
    log: str, workspace: Workspace, seen: Observations = NOTHING
) -> Iterator[tuple[Owner | None, Symptom]]:
    """Read the tracebacks in a log, each with its owner if the log names one."""
    owners = {"thread": Owner.THREAD, "task": Owner.TASK, "process": Owner.CHILD}
    for printed in tracebacks.tracebacks_in(without_our_frames(log)):
        known = getattr(builtins, printed.name, None)
        types = [base.__name__ for base in known.__mro__] if isinstance(known, type) else []
        raised = Raised(types or [printed.name], printed.message, printed.frames, printed.text)
        yield owners.get(printed.owner), of_exception(raised, workspace, seen=seen)


def side_failures(
    ending: Ending, stderr: str, workspace: Workspace, seen: Observations
) -> Iterator[SideFailure]:
    """Give the failures of threads, tasks and child processes."""
    exits = [child for child in ending.children if not crash_of(child)]
    for log in (stderr, *(child.stderr for child in exits)):
        for owner, symptom in printed_in(log, workspace, seen):
            if owner:
                yield SideFailure(owner, symptom)
            elif exits and not ending.tests:
                yield SideFailure(Owner.CHILD, symptom)
    for raised in ending.unread:
        yield SideFailure(Owner.TASK, of_exception(raised, workspace, seen=seen))
    for child in ending.children:
        log = child.stderr or stderr
        symptom = of_exit(-crash_of(child) or child.code, log)
        symptom = excused(symptom, None, log=log, lacks_eager=False, advice=workspace.advice)
        if crash_of(child) or symptom.excuse:
            yield SideFailure(Owner.CHILD, symptom)


def without_our_frames(text: str) -> str:
    """Take the worker's hooks out of the tracebacks in a text."""
    return _OUR_FRAME.sub("", text)


def crash_of(child: Child) -> int:
    """Give the signal of a crash, also as a shell reports it, or else 0."""
    return next((number for number in _CRASHES if child.code in (-number, 128 + number)), 0)


def user_frames(places: Iterable[Place], workspace: Workspace) -> list[Frame]:
    """Give the user's statements at those of the places that are in their code."""
    frames = []
    for file, line, _ in places:
        if found := workspace.user_source(file):
            name, source = found
            frames.append(replace(source.frame_at(line), file=name))
    return frames


def printable(text: str) -> str:
    """Spell out a lone surrogate."""
    return text.encode(errors="backslashreplace").decode()
