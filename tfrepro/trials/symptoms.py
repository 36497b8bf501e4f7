"""Turns what a trial sent and printed into symptoms, placed in the user's code."""

import builtins
import re
import signal
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from tfrepro.model.symptom import Frame, Symptom
from tfrepro.trials.excuses import excused
from tfrepro.trials.workspace import Workspace

_PRINTED_FRAME = re.compile(r'File "([^"\n]+)", line (\d+),?(?: in (\S+))?')
_PRINTED_TRACEBACK = re.compile(
    r"(?m)^(?P<owner>Exception in thread .*:\n|Process \S+:\n|future: <Task .*\n)?"
    r"(?:.*Traceback \(most recent call last\):\n|(?=  File \"))(?P<frames>(?:[ \n].*\n|\n)+)"
    r"(?:[\w.]*\.)?(?P<name>\w+)(?:: ?(?P<message>.*))?$(?!\n\n(?:During handling|The above exc))"
)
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
    tests: Tally | None = None
    children: list[Child] = field(default_factory=list)
    unread: list[Raised] = field(default_factory=list)  # of futures whose result nobody asked for


def of_exception(raised: Raised, workspace: Workspace, log: str = "") -> Symptom:
    frames = [*raised.frames, *_frames_in(raised.remote)]
    named = []
    # AutoGraph runs a copy of the code, and names the original lines in its message only.
    if re.match(r"\s*in (user|converted) code", raised.message):
        places = re.findall(
            r'([^\s"]+\.(?:py|ipynb)|(?<=")[^"\n]+)(?:", line |:)(\d+)', raised.message
        )
        named = [(file, int(line), "") for file, line in places]
    last_file, _, last_function = frames[-1] if frames else ("", 0, "")
    in_library = bool(frames) and not workspace.user_source(last_file)
    # Frames of the import system, or of pytest's, only stand between the user's own.
    is_importing = re.search(r"^<frozen importlib|_pytest/|/ast\.py$", last_file)
    library = re.sub(r".*/((site|dist)-packages|python3\.\d+)/|.*/(?=__autograph)", "", last_file)
    scratch = f"/?{re.escape(str(workspace.work).lstrip('/'))}/"  # 1.x drops the first slash
    symptom = Symptom(
        "exception",
        raised.types[0],
        printable(re.sub(scratch, "", raised.message)),
        traceback=printable(workspace.as_seen_outside(raised.traceback)),
        bases=tuple(raised.types),
        raised_by_script=bool(frames) and not in_library,
        raiser=f"{library}:{last_function}" if in_library and not is_importing else "",
    ).at(_user_frames([*frames, *named], workspace))
    found = workspace.user_source(symptom.file) if symptom.file else None
    # Deep inside TensorFlow, a symbolic tensor in the wrong place is its own doing.
    inside = [file for file, _, _ in frames if re.search(_BEYOND_THE_TENSOR, file)]
    lacks_eager = raised.lacks_eager and len(inside) <= 2
    symptom = excused(symptom, found and found[1], log=log, lacks_eager=lacks_eager)
    symptom = workspace.judged(symptom)
    if raised.cause and symptom.name == "SystemExit" and re.search(_EXITS, symptom.statement):
        # It caught a failure and gave up. An exit alone would make all such failures one bug.
        caught = replace(raised.cause, frames=[*raised.frames[:-1], *raised.cause.frames])
        failure = replace(of_exception(caught, workspace, log), ended_by=str(symptom))
        return excused_by(failure, [symptom])
    if raised.cause and symptom.statement.startswith("raise"):
        return excused_by(symptom, [of_exception(raised.cause, workspace, log)])
    if "Traceback (most recent" in raised.message:  # from a py_function
        return excused_by(symptom, (each for _, each in printed_in(raised.message, workspace)))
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
    fatal = re.findall(r"(?m)(?:^|: )F(?:\d{4}| ).*?\] (.*)$", stderr)  # a failed CHECK's log line
    return Symptom("signal", name, fatal[-1] if fatal else signal.strsignal(-code) or "")


def with_stacks(symptom: Symptom, stacks: str, workspace: Workspace) -> Symptom:
    """Add faulthandler's dump, which lists each thread's frames from the innermost outwards."""
    stacks = re.sub(r"\\(x..|u....|U........)", lambda code: chr(int(code[1][1:], 16)), stacks)
    # A crash is in the current thread. A hang is best named by the main thread, which is last.
    threads = stacks.strip().split("\n\n")[::-1]
    if symptom.kind == "signal":
        threads.sort(key=lambda thread: "Current thread" not in thread)
    placed = (_user_frames(_frames_in(thread)[::-1], workspace) for thread in threads)
    shown = [
        line
        for line in stacks.splitlines()
        if not re.search(r"/(worker|_pytest|pluggy)/|^Extension", line)
    ]
    traceback = printable(workspace.as_seen_outside("\n".join(shown).strip()))
    return replace(symptom, traceback=traceback).at(next(filter(None, placed), []))


def printed_in(log: str, workspace: Workspace) -> Iterator[tuple[str, Symptom]]:
    """Read the tracebacks in a log. Each comes with the line that says whose it is, if any."""
    for found in _PRINTED_TRACEBACK.finditer(log) if "File " in log else ():
        known = getattr(builtins, found["name"], None)
        types = [each.__name__ for each in known.__mro__] if isinstance(known, type) else []
        frames = _frames_in(found["frames"])
        raised = Raised(types or [found["name"]], found["message"] or "", frames, found[0])
        yield found["owner"] or "", of_exception(raised, workspace)


def side_failures(
    ending: Ending, stderr: str, workspace: Workspace
) -> Iterator[tuple[str, Symptom]]:
    """Give the failures of threads, tasks and child processes, each with the name of its kind."""
    exits = [child for child in ending.children if not crash_of(child)]
    logs = [stderr, *(child.stderr for child in exits)]
    for owner, symptom in (each for log in logs for each in printed_in(log, workspace)):
        if owner.startswith("future"):
            yield "a task", symptom
        elif "thread" in owner:
            yield "a thread", symptom
        elif owner or (exits and not ending.tests):
            yield "a child process", symptom
    yield from (("a task", of_exception(each, workspace)) for each in ending.unread)
    for child in ending.children:
        symptom = of_exit(-crash_of(child) or child.code, child.stderr or stderr)
        symptom = excused(symptom, None, log=child.stderr or stderr, lacks_eager=False)
        if crash_of(child) or symptom.excuse:
            yield "a child process", symptom


def crash_of(child: Child) -> int:
    """The signal of a crash, also as a shell reports it, or else 0."""
    return next((each for each in _CRASHES if child.code in (-each, 128 + each)), 0)


def _frames_in(text: str) -> list[tuple[str, int, str]]:
    return [(file, int(line), name) for file, line, name in _PRINTED_FRAME.findall(text)]


def _user_frames(frames: Iterable[tuple[str, int, str]], workspace: Workspace) -> list[Frame]:
    found = ((workspace.user_source(file), line) for file, line, _ in frames)
    return [user[1].frame_at(line)._replace(file=user[0]) for user, line in found if user]


def printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()  # spells out a lone surrogate
