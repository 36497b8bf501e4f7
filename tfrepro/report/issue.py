"""issue.md, and the address that opens a new issue with its text.

TensorFlow's tracker has a form with separate fields. Keras's has none, and takes one text.
"""

import contextlib
import functools
import platform
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from urllib.parse import urlencode

from tfrepro.corpus import Case
from tfrepro.model import Setup
from tfrepro.render import templates
from tfrepro.render.markdown import code, escape, fenced, link_of, list_of_cases, list_of_causes

LIMIT = 65_536  # characters in the body of a GitHub issue
HLO = "hlo.txt"  # GitHub attaches no file that ends in .hlo

TENSORFLOW_TRACKER = "https://github.com/tensorflow/tensorflow/issues"
KERAS_TRACKER = "https://github.com/keras-team/keras/issues"

_FORM = "tensorflow_issue_template.yaml"
_LONGEST_ADDRESS = 6000  # GitHub refuses one that is too long, and signing in lengthens it
_BEHAVIOUR, _CODE = "Current behavior?", "Standalone code to reproduce the issue"
_LOG = "Relevant log output"
_BODY = "body"  # the one text of an issue without a form
# For each text field of the form, the name by which an address fills it in.
_FIELDS = {
    "TensorFlow version": "tfversion",
    "OS platform and distribution": "OS",
    "Python version": "Python",
    "CUDA/cuDNN version": "Cuda",
    "GPU model and memory": "Gpu",
    _BEHAVIOUR: "what-happened",
    _CODE: "code-to-reproduce",
    _LOG: "logs",
}
_NIGHTLY = "Have you reproduced the bug with TensorFlow Nightly?"
_MENUS = ("Issue type", _NIGHTLY, "Source", "Custom code")

_NOTHING = "_No response_"
_LONGEST_LINE, _LEAST_LOG = 1000, 4000
_LEAST_LOG_IN_AN_ADDRESS = 200


@dataclass(frozen=True, kw_only=True)
class IssueFacts:
    """What an issue states. Its text is plain unless noted, and has been scrubbed."""

    setup: Setup
    is_performance: bool
    is_in_keras: bool
    title: str
    summary: str  # as Markdown
    description: Sequence[str]  # the author's paragraphs
    expected: str
    actual: str
    figures: Sequence[str]
    notes: Sequence[str]
    packages: Sequence[str]  # those of the pins that bear on the bug
    nightly: str
    shows_on_the_nightly: bool = False
    card_memory: str | None
    history: str  # as Markdown
    similar: Sequence[Case]
    origin: Case | None
    script: str
    log: str
    sources: Mapping[str, str] = field(default_factory=dict)  # of a project, by file
    cause: str = ""  # as Markdown
    hlo: str = ""  # goes into a file of its own

    @property
    def tracker(self) -> str:
        return KERAS_TRACKER if self.is_in_keras else TENSORFLOW_TRACKER


def render(facts: IssueFacts) -> str:
    """Write issue.md, which is never too long for the tracker."""
    head = _fill("head", facts, title=_title(facts.title))
    return head + _body(facts, LIMIT - _length(head))


def prefilled(facts: IssueFacts) -> tuple[str, list[str]]:
    """Make the address of a new issue, and say what is left to do in the page that it opens.

    The middle of the log gives way first. Then the longest of the other texts is left out.
    """
    left_to_do = []
    if not facts.is_in_keras:
        answers = _answers(facts) | {_NIGHTLY: "Yes" if facts.shows_on_the_nightly else "No"}
        choices = "; ".join(f"{label.rstrip('?')}: {answers[label]}" for label in _MENUS)
        left_to_do.append(f"In the form's menus, choose: {choices}.")
    if facts.hlo:
        left_to_do.append(f"Attach {HLO}.")

    def with_log_of(length: int) -> IssueFacts:
        return replace(facts, log=_shortened_log(facts.log, length))

    left_out: list[str] = []
    least = with_log_of(_LEAST_LOG_IN_AN_ADDRESS)
    for part in _parts_to_leave_out(least):
        if len(_address(least, left_out)) > _LONGEST_ADDRESS:
            left_out.append(part)
    kept = min(len(facts.log), _LONGEST_ADDRESS)
    while kept > _LEAST_LOG_IN_AN_ADDRESS:
        if len(_address(with_log_of(kept), left_out)) <= _LONGEST_ADDRESS:
            break
        kept = max(kept * 9 // 10, _LEAST_LOG_IN_AN_ADDRESS)

    if _BODY in left_out:
        left_to_do.append("Paste the text from issue.md: no address is so long.")
    elif left_out and facts.is_in_keras:
        left_to_do.append("Attach repro.py: no address is long enough for it.")
    elif left_out:
        labels = " and ".join(f'"{label}"' for label in left_out)
        left_to_do.append(f"Paste {labels} from issue.md: no address is so long.")
    if kept < len(facts.log) and not {_BODY, _LOG}.intersection(left_out):
        left_to_do.append("The address lacks the middle of the log, which issue.md has.")
    return _address(with_log_of(kept), left_out), left_to_do


def _parts_to_leave_out(facts: IssueFacts) -> list[str]:
    """List what an address may do without, in that order."""
    if facts.is_in_keras:
        return [_CODE, _BODY]
    fields = _fields_of_the_form(facts)
    return sorted(fields, key=lambda label: -len(_query({label: fields[label]})))


def _address(facts: IssueFacts, left_out: Collection[str]) -> str:
    query = {"title": _short(facts.title)}
    if not facts.is_in_keras:
        query["template"] = _FORM
        for label, answer in _fields_of_the_form(facts).items():
            if label not in left_out:
                query[_FIELDS[label]] = answer
    elif _BODY not in left_out:
        log = _log(facts.log, LIMIT)
        query[_BODY] = _fill("keras", facts, has_script=_CODE not in left_out, log=log)
    return f"{facts.tracker}/new?{_query(query)}"


def _query(fields: Mapping[str, str]) -> str:
    return urlencode(fields, errors="replace")


def _fields_of_the_form(facts: IssueFacts) -> dict[str, str]:
    """Fill the text fields. The form puts its own fences around the code and the log."""
    program = facts.script
    for name, text in facts.sources.items():
        program += f"\n# {name}\n{text}"
    behaviour = f"{_fill('behaviour', facts)}\nOn the nightly: {_text(facts.nightly)}"
    answers = _answers(facts) | {_BEHAVIOUR: behaviour, _CODE: program, _LOG: facts.log}
    return {label: answer for label in _FIELDS if (answer := answers[label])}


def _body(facts: IssueFacts, limit: int) -> str:
    """Fill the tracker's form. A script that leaves the log too little room is left out."""
    form = functools.partial(_fill, "keras" if facts.is_in_keras else "tensorflow", facts)
    least_log = min(_length(facts.log) + 100, _LEAST_LOG)
    has_script = _length(form(has_script=True, log="")) + least_log <= limit
    room = limit - _length(form(has_script=has_script, log=""))
    return form(has_script=has_script, log=_log(facts.log, room))


def _fill(part: str, facts: IssueFacts, **more: object) -> str:
    return templates.render(
        f"issue/{part}.md.j2",
        facts=facts,
        answers=_answers(facts),
        settings=_settings(facts.setup.variables),
        packages=_other_packages(facts),
        first_report=link_of(facts.origin),
        causes=list_of_causes(facts.origin) if facts.origin else [],
        similar=list_of_cases(facts.similar),
        short=_short,
        text=_text,
        paragraph=_paragraph,
        **more,
    )


def _answers(facts: IssueFacts) -> dict[str, str | None]:
    """Answer the short questions of TensorFlow's form, in plain text."""
    setup, gpu = facts.setup, facts.setup.gpu
    return {
        "Issue type": "Performance" if facts.is_performance else "Bug",
        _NIGHTLY: facts.nightly,
        "Source": "source" if setup.interpreter else "binary",
        "TensorFlow version": f"{setup.release} ({setup.commit})"
        if setup.commit
        else setup.release,
        "Custom code": "Yes",
        "OS platform and distribution": _system(),
        "Mobile device": None,
        "Python version": setup.python,
        "Bazel version": None,
        "GCC/compiler version": None,
        "CUDA/cuDNN version": gpu.get("cuda") and f"{gpu['cuda']} / {gpu.get('cudnn', 'unknown')}",
        "GPU model and memory": _card(facts),
    }


def _card(facts: IssueFacts) -> str | None:
    gpu = facts.setup.gpu
    return f"{gpu['card']}, {facts.card_memory}, driver {gpu['driver']}" if "card" in gpu else None


def _settings(variables: Mapping[str, str]) -> list[str]:
    """List the variables that were set, as Markdown."""
    settings = [code(_short(f"{name}={value}")) for name, value in sorted(variables.items())]
    if not any("THREADS" in name for name in variables):
        settings.append("default thread counts")
    return settings


def _other_packages(facts: IssueFacts) -> list[str]:
    """List the versions that bear on the bug, and that the form has no field for."""
    pins = facts.setup.pins
    names = set(facts.packages) & pins.keys()
    if facts.is_in_keras:
        names.discard("keras")
    return [f"{name} {pins[name]}" for name in sorted(names)]


def _system() -> str:
    name = platform.platform(terse=True)
    with contextlib.suppress(OSError):
        name = f"Linux, {platform.freedesktop_os_release()['PRETTY_NAME']}"
    return f"{name}, {platform.machine()}"


def _length(text: str) -> int:
    """Count in UTF-16 units as a browser does, which is never less than in characters."""
    return len(text.encode("utf-16-le", "replace")) // 2


def _log(text: str, room: int) -> str:
    """Fit the log into the room, keeping its start and, above all, its end."""
    if not text.strip():
        return _NOTHING
    block, kept = fenced(text, "shell"), min(len(text), room)
    while _length(block) > room:
        kept = kept * 9 // 10
        block = fenced(_shortened_log(text, kept), "shell")
    return block


def _shortened_log(text: str, kept: int) -> str:
    if kept >= len(text):
        return text
    start, end = text[: kept // 4], text[len(text) - kept * 3 // 4 :]
    return f"{start}\n[{len(text) - kept} characters left out]\n{end}"


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_LINE else text[:_LONGEST_LINE] + "..."


def _text(text: str | None) -> str:
    return escape(_short(text or ""))


def _title(text: str) -> str:
    """Escape a title only as far as it needs, since it is copied as it is written."""
    title = re.sub(r"(?<=[^\W_])\\_(?=[^\W_])", "_", _text(text))
    return title if "](" in text else re.sub(r"\\(\\)|\\([\[\]])", r"\1\1\2", title)


def _paragraph(text: str) -> str:
    """Keep an author's code spans. All else stays text, even if it starts like a list."""
    written = ""
    for number, part in enumerate(re.split(r"`([^`]+)`", " ".join(_short(text).split()))):
        is_code = number % 2 == 1
        written += (
            code(part) if is_code else re.sub(r"\S(?:.*\S)?", lambda words: escape(words[0]), part)
        )
    return re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", written)
