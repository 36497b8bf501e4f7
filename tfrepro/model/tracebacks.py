"""Reads the text of tracebacks: Python's, faulthandler's, and those in TensorFlow's messages.

No other module knows how a frame is spelled. The readers take any text.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

HEADING = "Traceback (most recent call last):"

# Where a message goes on with the stack that made the failing op.
_STACK_OF_THE_OP = re.compile(
    r"Detected at node|Caused by op|Original stack trace for|The op is created at|"
    r"Stack trace for op definition"
)
_BY_AUTOGRAPH = re.compile(r"\s*in (user|converted) code")
_PASSED_ON = re.compile(r"in (user|converted) code|Exception encountered when calling")
_FRAME = re.compile(r'File "([^"\n]+)", line (\d+),?(?: in (\S+))?')
# Before 2.7, AutoGraph writes a frame as "path.py:3 function".
_AUTOGRAPH_FRAME = re.compile(
    r'((?<![^\s"])[^\s"]+\.(?:py|ipynb)|(?<=")[^"\n]+)(?:", line |:)(\d+)(?:(?:,? in)? (\S+))?'
)
# As people paste them: from Python, from pytest and from IPython. Lines of source follow.
_PASTED_FRAME = re.compile(r'\s*File "?.*, line \d|.*\.py:\d+:? |\s*-*> *\d+ ')
# A frame whose file matches a pattern, with its lines of source.
_WHOLE_FRAME = r'(?m)^( *)File "(?=[^"\n]*(?:{}))[^"\n]*+", line .*\n(?:\1  (?! *File ").*\n)*'
_OWNER = re.compile(
    r"(?P<thread>Exception in thread .*:$)|(?P<process>Process \S+:$)|(?P<task>future: <Task )"
)
_ERROR = re.compile(r"([\w.]+)(?:: ?(.*))?")
_CHAINED = re.compile(r"During handling of the above|The above exception was")
_ESCAPED = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5})")  # by faulthandler
_MOST_TRACEBACKS = 200  # a loop may print one in each round
_MOST_DIGITS = 9

Place = tuple[str, int, str]  # a frame's file, line and function


class PrintedError(NamedTuple):
    """An exception that Python has printed into a log."""

    owner: str  # "thread", "process" or "task", or empty for the main thread
    frames: list[Place]
    name: str
    message: str  # its first line
    text: str


class ThreadStack(NamedTuple):
    """One thread in faulthandler's dump."""

    is_current: bool  # whether the signal arrived in it
    frames: list[Place]  # from the outermost to the innermost


def frames_in(text: str) -> list[Place]:
    """List the frames in a text, in the order in which they are written."""
    return _places(_FRAME, text)


def _places(pattern: re.Pattern[str], text: str) -> list[Place]:
    return [(file, int(line[:_MOST_DIGITS]), name) for file, line, name in pattern.findall(text)]


def is_from_autograph(message: str) -> bool:
    """Say whether AutoGraph has wrapped the message in the frames of the code that it converted."""
    return bool(_BY_AUTOGRAPH.match(message))


def is_passed_on(message: str) -> bool:
    """Say whether AutoGraph or Keras has raised again what the user's function had raised."""
    return bool(_PASSED_ON.search(message))


def has_heading(text: str) -> bool:
    """Say whether a traceback starts in the text."""
    return "Traceback (most recent call" in text


def is_a_pasted_frame(line: str) -> bool:
    """Say whether a line of a report names a frame."""
    return bool(_PASTED_FRAME.match(line))


def tells_of_a_chain(line: str) -> bool:
    """Say whether this is the line that Python puts between two chained exceptions."""
    return bool(_CHAINED.search(line))


def frames_in_message(message: str) -> tuple[list[Place], list[Place]]:
    """Give the frames that a message passes on, and those of the stack that made its op."""
    passed_on, *rest = _STACK_OF_THE_OP.split(message)
    pattern = _AUTOGRAPH_FRAME if is_from_autograph(message) else _FRAME
    return _places(pattern, passed_on), _places(pattern, "".join(rest[:1]))


def frames_pattern(files: str) -> str:
    """Write the pattern of a frame and its source lines, for the files that `files` matches."""
    return _WHOLE_FRAME.format(files)


def unescaped(dump: str) -> str:
    """Restore the characters that faulthandler has written as escapes."""
    return _ESCAPED.sub(lambda code: chr(int(code[1][1:], 16)), dump)


def dump_in(log: str) -> str:
    """Cut faulthandler's dump out of a log."""
    return "".join(log.partition("Fatal Python error")[1:])


def threads_in(dump: str) -> list[ThreadStack]:
    """Read faulthandler's dump. It lists the main thread last, and the innermost frames first."""
    threads = reversed(dump.strip().split("\n\n"))
    return [ThreadStack("Current thread" in text, frames_in(text)[::-1]) for text in threads]


def tracebacks_in(log: str) -> list[PrintedError]:
    """Read a log's exceptions. Of a chain give the last, with the owner of the first."""
    found: list[PrintedError] = []
    if 'File "' not in log:
        return found
    lines, end_of_the_last = log.split("\n"), 0
    for start, end in _blocks_of_frames(lines):
        error = _ERROR.fullmatch(lines[end])
        if not error:
            continue
        if start and lines[start - 1].endswith(HEADING):
            start -= 1
        above = lines[max(end_of_the_last, start - 2) : start]
        owner = ""
        if found and any(map(tells_of_a_chain, above)):
            owner = found.pop().owner
        if above and (named := _OWNER.match(above[-1])):
            owner = str(named.lastgroup)
        text = "\n".join(lines[start : end + 1])
        name = error[1].rpartition(".")[2]
        found.append(PrintedError(owner, frames_in(text), name, error[2] or "", text))
        end_of_the_last = end + 1
    return found[-_MOST_TRACEBACKS:]


def _blocks_of_frames(lines: list[str]) -> Iterator[tuple[int, int]]:
    """Give the first line of each run of frames, and the line after its last."""
    start = None
    for number, line in enumerate(lines):
        if start is None:
            is_announced = number > 0 and lines[number - 1].endswith(HEADING)
            is_a_syntax_error = line.startswith('  File "') and ", in " not in line
            if is_announced or is_a_syntax_error:
                start = number
        elif line and not line.startswith(" "):
            yield start, number
            start = None
