"""Reads the error that a report shows, and makes an expected symptom of it."""

import re
from dataclasses import dataclass

from tfrepro.model.symptom import Symptom, stable_phrases
from tfrepro.model.tracebacks import has_heading, tells_of_a_chain

_CLASS = r"(?:[A-Za-z_]\w*+\.){0,9}(?P<name>[A-Z]\w*+)"
_ENDS_LIKE_AN_ERROR = r"(?:(?<=[A-Za-z]Error)|(?<=Exception)|(?<=StopIteration))"
_ERROR_LINE = re.compile(rf"(?:E +)?{_CLASS}(?: \(see above[^)]*\))?(?::(?P<message>.*)|\s*$)")
_ERROR_IN_TEXT = re.compile(rf"(?<![\w.]){_CLASS}{_ENDS_LIKE_AN_ERROR}: +(?P<message>[^`\n]+)")
_SIGNALS = {
    "SIGSEGV": r"Segmentation fault|exit code 139",
    "SIGFPE": r"Floating point exception|exit code 136",
    "SIGILL": r"Illegal instruction|exit code 132",
    "SIGBUS": r"Bus error",
    "SIGABRT": r"Aborted\b(?: \(core|\s*$)|Abort trap|\] Check failed|exit code 134"
    r"|^(?:\S+ \S+: )?F(?:\d{4} [\d:. ]+| )\S+:\d+\]",
}
_WRAPPING = re.compile(r"in (user|converted) code|Graph execution error|Exception encountered")
_MOST_WORDS = 6


@dataclass(frozen=True)
class ReportedFailure:
    """An exception or a signal, as a report shows it."""

    name: str
    message: str = ""

    def __str__(self) -> str:
        return f"{self.name}: {self.message}" if self.message else self.name

    @property
    def pattern(self) -> str:
        """Match the class, and the first words of the message that are likely to stay the same."""
        if lacked := re.search(r"has no attribute '\w+'", self.message):
            return f"(?s)^{self.name}: .*{lacked[0]}"
        phrases = stable_phrases(self.message)
        words = next((words for words in phrases if len(words) > 1), [])[:_MOST_WORDS]
        # The words hold letters, hyphens and apostrophes only, and so need no escapes.
        return f"(?s)^{self.name}: .*" + r"\s+".join(words) if words else f"^{self.name}\\b"


def reported_failure(texts: list[str], *, interactive: bool = False) -> ReportedFailure | None:
    """Read the failure in the first of `texts` that has one. A log counts before a quote.

    A script's log ends with what stopped it, and earlier errors were caught. An `interactive`
    session goes on after an error, where the script made of it will stop at the first.
    """
    texts = [text.replace("\u00a0", " ") for text in texts]
    for text in texts:
        lines = text.split("\n")
        exception, end = _exception_in(lines, interactive)
        signal = None if exception and interactive else _signal_in("\n".join(lines[end:]))
        if failure := signal or exception:
            return failure
    for text in texts:
        for line in text.split("\n"):
            is_handled = re.search(r"(?i)warning|\bshould\b|\bexpect.*Error|ignored", line[:500])
            if not is_handled and (match := _ERROR_IN_TEXT.search(line[:2000])):
                return ReportedFailure(match["name"], match["message"].strip())
    return None


def _signal_in(text: str) -> ReportedFailure | None:
    for name, words in _SIGNALS.items():
        if re.search(rf"(?im)\b{name}\b|{words}", text):
            return ReportedFailure(name)
    return ReportedFailure("Timeout") if re.search(r"(?m)^Timeout: ", text) else None


def _exception_in(lines: list[str], interactive: bool) -> tuple[ReportedFailure | None, int]:
    """Find the exception in a log, and the number of the line after it."""
    found, end = None, 0
    margin = min((len(line) - len(line.lstrip()) for line in lines if line.strip()), default=0)
    is_open = True  # whether an error's line would be news, and not part of the last one's message
    in_traceback = ignored = False
    for number, line in enumerate(lines):
        text = line[margin : margin + 2000]
        if tells_of_a_chain(text):
            is_open = True
        elif text.lstrip().startswith("Exception ignored"):
            ignored = True
        elif has_heading(text):
            # One that a `py_function` puts into a message is indented, or has blank lines.
            is_quoted = text.startswith(" ") or not "".join(lines[number + 1 : number + 2]).strip()
            is_open |= not (interactive or is_quoted)
            in_traceback = True
            margin = margin if found else len(line) - len(line.lstrip())
        elif is_open and (match := _ERROR_LINE.match(text)):
            name = match["name"]
            if re.search(rf"{_ENDS_LIKE_AN_ERROR}$", name) or (in_traceback and match["message"]):
                if not (ignored or name.endswith("Warning") or name.isupper()):
                    following = [later[margin:] for later in lines[number + 1 : number + 400]]
                    found = ReportedFailure(name, _message(name, match["message"] or "", following))
                    end = number + 1
                is_open = found is None
                in_traceback = ignored = False
    return found, end


def _message(name: str, first: str, following: list[str]) -> str:
    """Read an error's message. Some only wrap the real one, which comes further down."""
    first = first.strip()
    if re.match(r"\d+ root error", first) and following:
        return re.sub(r"\s*\(\d+\) [\w ]+: ", "", following[0], count=1).strip()
    if not _WRAPPING.match(first):
        return first or (following[0].strip() if following else "")
    if first.startswith("Exception encountered"):
        return next((line.strip() for line in following if line.strip()), "")
    unwrapped = Symptom("exception", name, "\n".join([first, *following])).headline[:300]
    return "" if _WRAPPING.match(unwrapped) else unwrapped
