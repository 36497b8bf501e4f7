"""An issue's title and its first sentences, from the failing call and the symptom."""

import re
import textwrap

from tfrepro.model import Symptom
from tfrepro.render.markdown import code, escape
from tfrepro.report.culprit import Culprit
from tfrepro.report.entry import RELAYS

_LONGEST_TITLE, _LONGEST_READ = 160, 2000
_NAMES_A_FAULT = re.compile(
    r"(?i)error|exception|fail|crash|abort|segfault|\b(raise|hang|leak|ignore|lose|accept)s?\b"
    r"|wrong|incorrect|slow|\bnan\b|\bnot\b|n't\b|differ|instead"
)
_WITHOUT_A_FAILURE = {
    "output": "gives a different result",
    "time": "has become slower",
    "memory": "takes more memory",
}
_MEASURED = {
    "TooSlow": "is too slow",
    "SlowStart": "is slow to start",
    "Growth": "costs more with every step",
    "Unrepeatable": "gives another result each time",
}


def conduct(culprit: Culprit, symptom: Symptom | None, on: str, measured: str = "") -> str:
    """Say what the call does, such as "raises ValueError". `measured` names a broken bound."""
    if on != "symptom" or symptom is None:
        return _WITHOUT_A_FAILURE.get(on, "fails")
    if measured in _MEASURED:
        return _MEASURED[measured]
    if _is_a_wrong_result(culprit, symptom):
        return "gives a wrong result"
    if symptom.is_own_check and not culprit.raiser:
        return "does not behave as it should"
    kinds = {
        "signal": f"crashes with {symptom.name}",
        "timeout": "hangs",
        "memory": "runs out of memory",
    }
    return kinds.get(symptom.kind, f"raises {symptom.name}")


def _is_a_wrong_result(culprit: Culprit, symptom: Symptom) -> bool:
    compares = "assert" in symptom.statement and not symptom.statement.startswith("raise")
    return symptom.is_own_check and not culprit.raiser and compares


def title(culprit: Culprit, does: str, symptom: Symptom | None, heading: str) -> str:
    """Make the title. An author's heading will do if it names the fault, which few do."""
    if _NAMES_A_FAULT.search(heading):
        return shortened(heading)
    made = " ".join(filter(None, [culprit.call or "The script", does, culprit.context]))
    says_more = (
        symptom
        and symptom.kind in ("exception", "signal")
        and not _is_a_wrong_result(culprit, symptom)
    )
    headline = symptom.headline[:_LONGEST_READ] if symptom else ""
    message = re.split(r"(?<=\w)\. (?=[A-Z])|\[\[|\[Op:", headline)[0]
    message = re.sub(r"\{\{.*?\}\} *", "", message).rstrip(". ")
    if says_more and message:
        if len(made + message) > _LONGEST_TITLE:
            message = message.partition(": ")[0]
        return shortened(f"{made}: {message}")
    return shortened(f"{made} ({heading})" if heading else made)


def shortened(text: str) -> str:
    """Cut a text to the length of a title."""
    return textwrap.shorten(text[:_LONGEST_READ], _LONGEST_TITLE, placeholder=" ...")


def summary(culprit: Culprit, does: str, symptom: Symptom | None, where: str) -> str:
    """Write the first sentences, as Markdown. `where` names the release."""
    subject = code(culprit.call) if culprit.call else "the script below"
    sentences = [" ".join(filter(None, [f"On {escape(where)},", subject, does, culprit.context]))]
    if symptom and symptom.line:
        statement = code(shortened(symptom.statement))
        sentences.append(f"It shows at line {symptom.line} of {code(symptom.file)}: {statement}")
    if symptom and (raiser := culprit.raiser) and raiser.function not in RELAYS:
        verb = "It is raised" if symptom.kind == "exception" else "Python's last frame is"
        place = f"{raiser.file}:{raiser.line}"
        sentences.append(f"{verb} in {code(raiser.function)}, at {code(place)}")
    return ". ".join(sentences) + "."
