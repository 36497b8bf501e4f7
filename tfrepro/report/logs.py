"""A run's log, as an upstream reader wants it."""

import re
from pathlib import Path

from tfrepro.model.logs import without_colours, without_noise
from tfrepro.model.tracebacks import HEADING, frames_pattern

# The worker's, the traceback filter's own, and those of AutoGraph's temporary copy of the script.
_IDLE_FRAME = re.compile(
    frames_pattern(r"tfrepro/worker/|/traceback_utils\.py|__autograph_generated_file")
    + r'(?:\n(?= *File "))?'
)
_LIBRARY_FRAME = re.compile(frames_pattern("-packages/"))
_CARETS = re.compile(r"(?m)^ +[~^]+\n")


def readable(log: str) -> str:
    """Drop the noise, frames that say nothing, colours, and the redrawing of progress bars."""
    log = _IDLE_FRAME.sub("", _CARETS.sub("", without_noise(without_colours(log)) + "\n"))
    # AutoGraph's message has the frames that count. Above it they come again, after the tracer's.
    before, start, last = log.rpartition(f"{HEADING}\n")
    outer, wrapper, message = last.partition(": in user code:\n")
    if _LIBRARY_FRAME.search(message):
        outer = re.sub("\0+", "  ...\n", _LIBRARY_FRAME.sub("\0", outer))
    return "".join([before, start, outer, wrapper, message]).strip("\n")


def from_the_folder(text: str, folder: Path) -> str:
    """Spell the paths in the folder where the run was as the reader, who starts there, will."""
    if folder == folder.parent:
        return text
    own = rf"(?<![\w./-]){re.escape(str(folder))}(?:(/)|(?![\w.-]))"
    return re.sub(own, lambda found: "" if found[1] else ".", text)
