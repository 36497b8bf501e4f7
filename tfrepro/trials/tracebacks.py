"""Reads the tracebacks that Python has printed into a log, in one pass over its lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_FRAME = re.compile(r'File "([^"\n]+)", line (\d+),?(?: in (\S+))?')
_OWNER = re.compile(r"Exception in thread .*:$|Process \S+:$|future: <Task ")
_START = "Traceback (most recent call last):"
_ERROR = re.compile(r"([\w.]+)(?:: ?(.*))?")
_CHAINED = ("During handling of the above", "The above exception was")
_MOST_TRACEBACKS = 200  # a loop may print one in each round


class Printed(NamedTuple):
    owner: str  # the line that says which thread, process or task it is of, if any
    frames: list[tuple[str, int, str]]
    name: str
    message: str  # its first line
    text: str


def frames_in(text: str) -> list[tuple[str, int, str]]:
    return [(file, int(line[:9]), name) for file, line, name in _FRAME.findall(text)]


def tracebacks_in(log: str) -> list[Printed]:
    """Of a chain of exceptions give the last, under the owner that stands above the first."""
    found: list[Printed] = []
    if 'File "' not in log:
        return found
    lines, end_of_the_last = log.split("\n"), 0
    for start, end in _blocks_of_frames(lines):
        if not (error := _ERROR.fullmatch(lines[end])):
            continue
        if start and lines[start - 1].endswith(_START):
            start -= 1
        above = lines[max(end_of_the_last, start - 2) : start]
        is_chained = any(line.startswith(_CHAINED) for line in above)
        inherited = found.pop().owner if is_chained and found else ""
        owner = above[-1] if above and _OWNER.match(above[-1]) else inherited
        text = "\n".join(lines[start : end + 1])
        name = error[1].rpartition(".")[2]
        found.append(Printed(owner, frames_in(text), name, error[2] or "", text))
        end_of_the_last = end + 1
    return found[-_MOST_TRACEBACKS:]


def _blocks_of_frames(lines: list[str]) -> Iterator[tuple[int, int]]:
    """Give the first line of each run of frames, and the line after its last."""
    start = None
    for number, line in enumerate(lines):
        if start is None:
            is_announced = number > 0 and lines[number - 1].endswith(_START)
            is_a_syntax_error = line.startswith('  File "') and ", in " not in line
            if is_announced or is_a_syntax_error:
                start = number
        elif line and not line.startswith(" "):
            yield start, number
            start = None
