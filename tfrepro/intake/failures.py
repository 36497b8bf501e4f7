"""Reads the error that a report shows, and makes an expected symptom of it."""

import re
from dataclasses import dataclass

from tfrepro.trials.symptoms import Symptom

_CLASS = r"(?:[A-Za-z_]\w*+\.){0,9}(?P<name>[A-Z]\w*+)"
_ENDS_LIKE_AN_ERROR = r"(?:(?<=[A-Za-z]Error)|(?<=Exception)|(?<=StopIteration))"
_ERROR_LINE = re.compile(rf"(?:E +)?{_CLASS}(?: \(see above[^)]*\))?(?::(?P<message>.*)|\s*$)")
_ERROR_IN_TEXT = re.compile(rf"(?<![\w.]){_CLASS}{_ENDS_LIKE_AN_ERROR}: +(?P<message>[^`\n]+)")
_CHAINED = re.compile(r"During handling of the above|The above exception was the direct")
_SIGNALS = {
    "SIGSEGV": r"Segmentation fault|exit code 139",
    "SIGFPE": r"Floating point exception|exit code 136",
    "SIGILL": r"Illegal instruction|exit code 132",
    "SIGBUS": r"Bus error",
    "SIGABRT": r"Aborted\b(?: \(core|\s*$)|Abort trap|\] Check failed|exit code 134",
}
_WRAPPING = re.compile(r"in (user|converted) code|Graph execution error|Exception encountered")
# What differs between runs and releases: names, values, shapes, paths and the op's label.
_VARYING = re.compile(
    r"\{\{.*?\}\}|\[.*?\]|\(.*?\)|<.*?>|(?<!\w)'.*?'|\".*?\"|`.*?`|\S*[\d/\\]\S*|[^A-Za-z_' -]"
)
_MOST_WORDS = 6


@dataclass(frozen=True)
class Failure:
    name: str
    message: str = ""

    def __str__(self) -> str:
        return f"{self.name}: {self.message}" if self.message else self.name

    @property
    def pattern(self) -> str:
        """The class, and the first words of the message that are likely to stay the same."""
        phrases = [part.split() for part in _VARYING.split(self.message[:500])]
        words = next((words for words in phrases if len(words) > 1), [])[:_MOST_WORDS]
        # The words hold letters, hyphens and apostrophes only, and so need no escapes.
        return f"(?s)^{self.name}: .*" + r"\s+".join(words) if words else f"^{self.name}\\b"


def reported_failure(logs: list[str], prose: list[str]) -> Failure | None:
    """The first one counts, since a script stops there. Logs count before what people say."""
    texts = [text.replace("\u00a0", " ") for text in (*logs, *prose)]
    for text in texts:
        if failure := _exception_in(text.split("\n")) or _signal_in(text):
            return failure
    for text in texts:
        for line in text.split("\n"):
            is_handled = re.search(r"(?i)warning|\bshould\b|\bexpect.*Error|ignored", line[:500])
            if not is_handled and (match := _ERROR_IN_TEXT.search(line[:2000])):
                return Failure(match["name"], match["message"].strip())
    return None


def _signal_in(text: str) -> Failure | None:
    for name, words in _SIGNALS.items():
        if re.search(rf"(?im)\b{name}\b|{words}", text):
            return Failure(name)
    return Failure("Timeout") if re.search(r"(?m)^Timeout: ", text) else None


def _exception_in(lines: list[str]) -> Failure | None:
    found = None
    margin = min((len(line) - len(line.lstrip()) for line in lines if line.strip()), default=0)
    in_traceback = ignored = False
    for number, line in enumerate(lines):
        text = line[margin : margin + 2000]
        if _CHAINED.search(text):
            found = None
        elif text.lstrip().startswith("Exception ignored"):
            ignored = True
        elif "Traceback (most recent call last)" in text:
            if found and text.startswith("Traceback"):
                break
            in_traceback = True
            margin = len(line) - len(line.lstrip()) if not found else margin
        elif not found and (match := _ERROR_LINE.match(text)):
            name = match["name"]
            if re.search(rf"{_ENDS_LIKE_AN_ERROR}$", name) or (in_traceback and match["message"]):
                if not (ignored or name.endswith("Warning") or name.isupper()):
                    following = [each[margin:] for each in lines[number + 1 : number + 400]]
                    found = Failure(name, _message(name, match["message"] or "", following))
                in_traceback = ignored = False
    return found


def _message(name: str, first: str, following: list[str]) -> str:
    """Some errors only wrap the real one, which comes further down."""
    first = first.strip()
    if re.match(r"\d+ root error", first) and following:
        return re.sub(r"\s*\(\d+\) [\w ]+: ", "", following[0], count=1).strip()
    if not _WRAPPING.match(first):
        return first or (following[0].strip() if following else "")
    if first.startswith("Exception encountered"):
        return next((line.strip() for line in following if line.strip()), "")
    unwrapped = str(Symptom("exception", name, "\n".join([first, *following]))).partition(": ")[2]
    return "" if _WRAPPING.match(unwrapped) else unwrapped
