"""A run's log, as an upstream reader wants it."""

import re
from pathlib import Path

from tfrepro.model.escapes import without_escapes

# The start of a line of TensorFlow's C++ log, in the styles of 0.12, of 1.1 and of absl.
_LOGGED = re.compile(
    r"(?:\d{4}-\d\d-\d\d [\d:.]+: )?(?P<level>[IWEF])(?:\d{4} [\d:.]+ +\d+)? "
    r"(?:\S*/)?(?P<file>[\w-]+)\.\w+:\d+\] (?P<text>.*)"
)
# All that these files say short of a fatal error is about the machine, and not about the script.
_ABOUT_THE_MACHINE = re.compile(
    r"cpu_feature_guard|port|cpu_utils|cudart_stub|cuda_diagnostics|dso_loader|dlopen_checker\w*"
    r"|py_utils|process_util|xla_[cg]pu_device|mlir_graph_optimization_pass"
)
_START_UP = re.compile(
    r"Unable to register cu\w+ factory|computation placer already registered"
    r"|.*failed call to cuInit|Cannot dlopen some GPU libraries|successful NUMA node read"
    r"|XLA service \w+ (initialized for|executing computations on)|\s*StreamExecutor device"
    r"|Device interconnect StreamExecutor|\s*$"
)
_OTHER_NOISE = re.compile(
    r"WARNING: (All log messages before absl::InitializeLog|Logging before (flag pars|InitGoogle))"
    r"|To enable (them|the following instructions).*rebuild TensorFlow"
    r"|Skipping registering GPU devices"
    r"|\S*/(framework|tensorflow_stub)/dtypes\.py:\d+: FutureWarning: Passing \(type, 1\)"
    r"|\s+(_np_q\w+|np_resource) = np\.dtype\("
)
# A line, with the trace of C++ locations that may belong to it.
_ENTRY = re.compile(r".*\n(?:=== Source Location Trace: === *\n(?:\S+:\d+\n)*\n?)?|.+")
# A frame with its source lines.
_FRAME = r'(?m)^( *)File "(?=[^"\n]*(?:{}))[^"\n]*+", line .*\n(?:\1  (?! *File ").*\n)*'
# The worker's, the traceback filter's own, and those of AutoGraph's temporary copy of the script.
_IDLE_FRAME = re.compile(
    _FRAME.format(r"tfrepro/worker/|/traceback_utils\.py|__autograph_generated_file")
    + r'(?:\n(?= *File "))?'
)
_LIBRARY_FRAME = re.compile(_FRAME.format("-packages/"))
_CARETS = re.compile(r"(?m)^ +[~^]+\n")
_REDRAWN = re.compile(r"(?m)^[^\n]*\r(?!\n)")


def readable(log: str) -> str:
    """Drop the noise, frames that say nothing, colours, and the redrawing of progress bars."""
    log = _IDLE_FRAME.sub("", _CARETS.sub("", without_noise(without_colours(log)) + "\n"))
    # AutoGraph's message has the frames that count. Above it they come again, after the tracer's.
    before, start, last = log.rpartition("Traceback (most recent call last):\n")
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


def without_colours(text: str) -> str:
    return _REDRAWN.sub("", without_escapes(text))


def without_noise(text: str) -> str:
    """Drop what TensorFlow says of the machine as it starts. Errors of ops and crashes stay."""
    return "".join(entry for entry in _ENTRY.findall(text) if not _is_noise(entry))


def _is_noise(line: str) -> bool:
    if not (logged := _LOGGED.match(line)):
        return bool(_OTHER_NOISE.match(line))
    if logged["level"] == "F":
        return False
    return bool(_ABOUT_THE_MACHINE.fullmatch(logged["file"]) or _START_UP.match(logged["text"]))
