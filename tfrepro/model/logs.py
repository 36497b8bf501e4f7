"""Reads what TensorFlow logs, and tells that from what a program printed itself."""

import re

from tfrepro.checks.printed import LOG_LINE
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
# The bare start of a line in absl's style, or in that of Python's logging.
_OF_ANY_LOGGER = re.compile(r"[IWEF]\d{4} |(INFO|WARNING|ERROR):\w+:")
_FATAL = re.compile(r"(?m)(?:^|: )F(?:\d{4}| ).{0,400}?\] (.*)$")
_REDRAWN = re.compile(r"(?m)^[^\n]*\r(?!\n)")


def without_colours(text: str) -> str:
    """Drop colours, and what a progress bar has drawn over."""
    return _REDRAWN.sub("", without_escapes(text))


def is_log_line(line: str) -> bool:
    """Say whether TensorFlow's log, or another logger, wrote the line."""
    return bool(re.match(LOG_LINE, line) or _OF_ANY_LOGGER.match(line))


def last_fatal_line(log: str) -> str:
    """Give the text of the last fatal error, such as a failed CHECK, or nothing."""
    return "".join(_FATAL.findall(log)[-1:])


def without_noise(text: str) -> str:
    """Drop what TensorFlow says of the machine as it starts. Errors of ops and crashes stay."""
    return "".join(entry for entry in _ENTRY.findall(text) if not _is_noise(entry))


def _is_noise(line: str) -> bool:
    if not (logged := _LOGGED.match(line)):
        return bool(_OTHER_NOISE.match(line))
    if logged["level"] == "F":
        return False
    return bool(_ABOUT_THE_MACHINE.fullmatch(logged["file"]) or _START_UP.match(logged["text"]))
