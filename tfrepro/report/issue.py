"""issue.md, and the address that opens a new issue with its text.

TensorFlow's tracker has a form with separate fields. Keras's has none, and takes one text.
"""

import contextlib
import platform
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlencode

from tfrepro.corpus import Case
from tfrepro.model import Setup
from tfrepro.render.markdown import code, escape, fenced, link_of, list_of_cases, list_of_causes

LIMIT = 65_536  # characters in the body of a GitHub issue

TENSORFLOW_TRACKER = "https://github.com/tensorflow/tensorflow/issues"
KERAS_TRACKER = "https://github.com/keras-team/keras/issues"

_FORM = "tensorflow_issue_template.yaml"
_LONGEST_ADDRESS = 6000  # GitHub refuses one that is too long, and signing in lengthens it
_BEHAVIOUR, _CODE = "Current behavior?", "Standalone code to reproduce the issue"
_LOG = "Relevant log output"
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


@dataclass(frozen=True, kw_only=True)
class Facts:
    """Text here is plain, and has been scrubbed."""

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

    @property
    def tracker(self) -> str:
        return KERAS_TRACKER if self.is_in_keras else TENSORFLOW_TRACKER


def render(facts: Facts) -> str:
    if facts.is_in_keras:
        how = "as a blank issue, with the line above as its title"
    else:
        how = (
            "with the line above as its title. Each heading is a field of the form, "
            "and the last two take their text without the fences"
        )
    head = f"# {_title(facts.title)}\n\n<!-- Post this at {facts.tracker}, {how}. -->\n\n"
    return head + _body(facts, LIMIT - _length(head))


def prefilled(facts: Facts) -> tuple[str, list[str]]:
    """Make the address of a new issue, and say what is left to do in the page that it opens."""
    start, left_to_do = {"title": _short(facts.title)}, []
    if facts.is_in_keras:
        fields, names = {"body": _body(facts, LIMIT)}, {"body": "the text"}
    else:
        answers = _answers(facts)
        answers[_NIGHTLY] = "Yes" if facts.shows_on_the_nightly else "No"
        choices = "; ".join(f"{label.rstrip('?')}: {answers[label]}" for label in _MENUS)
        left_to_do.append(f"In the form's menus, choose: {choices}.")
        start["template"] = _FORM
        code = "".join([facts.script, *(f"\n# {n}\n{text}" for n, text in facts.sources.items())])
        behaviour = f"{_behaviour(facts)}\n\nOn the nightly: {escape(_short(facts.nightly))}"
        # The form puts its own fences around the last two.
        answers |= {_BEHAVIOUR: behaviour, _CODE: code, _LOG: facts.log}
        fields = {name: text for label, name in _FIELDS.items() if (text := answers[label])}
        names = {name: f'"{label}"' for label, name in _FIELDS.items()}

    def address() -> str:
        return f"{facts.tracker}/new?{urlencode(start | fields, errors='replace')}"

    left_out = []
    while fields and len(address()) > _LONGEST_ADDRESS:
        longest = max(fields, key=lambda name: len(fields[name]))
        left_out.append(names[longest])
        del fields[longest]
    if left_out:
        left_to_do.append(f"Paste {' and '.join(left_out)} from issue.md: no address is so long.")
    return address(), left_to_do


def _body(facts: Facts, limit: int) -> str:
    sections = _keras_sections(facts) if facts.is_in_keras else _tensorflow_form(facts)
    head = "".join(f"### {label}\n\n{text}\n\n" for label, text in sections.items())
    head += f"### {_CODE}\n\n"
    tail = f"\n\n### {'Source code / logs' if facts.is_in_keras else _LOG}\n\n"
    script = fenced(facts.script, "python")
    script += "".join(f"\n\n{code(n)}:\n\n{fenced(t, 'python')}" for n, t in facts.sources.items())
    if _length(head + script + tail) + min(_length(facts.log) + 100, _LEAST_LOG) > limit:
        script = "The script is too long for this form: `repro.py` is attached."
    room = limit - _length(head + script + tail) - 1
    return f"{head}{script}{tail}{_log(facts.log, room)}\n"


def _title(text: str) -> str:
    """It is copied as it is written, so it keeps only the escapes that it needs."""
    title = re.sub(r"(?<=[^\W_])\\_(?=[^\W_])", "_", escape(_short(text)))
    return title if "](" in text else re.sub(r"\\(\\)|\\([\[\]])", r"\1\1\2", title)


def _answers(facts: Facts) -> dict[str, str | None]:
    """Answer the short questions of TensorFlow's form, in plain text."""
    setup, gpu = facts.setup, facts.setup.gpu
    return {
        "Issue type": "Performance" if facts.is_performance else "Bug",
        _NIGHTLY: facts.nightly,
        "Source": "source" if setup.interpreter else "binary",
        "TensorFlow version": _version(setup),
        "Custom code": "Yes",
        "OS platform and distribution": _system(),
        "Mobile device": None,
        "Python version": setup.python,
        "Bazel version": None,
        "GCC/compiler version": None,
        "CUDA/cuDNN version": gpu.get("cuda") and f"{gpu['cuda']} / {gpu.get('cudnn', 'unknown')}",
        "GPU model and memory": _card(facts),
    }


def _tensorflow_form(facts: Facts) -> dict[str, str]:
    answers = _answers(facts).items()
    sections = {label: escape(_short(text)) if text else _NOTHING for label, text in answers}
    return sections | {_BEHAVIOUR: _behaviour(facts)}


def _behaviour(facts: Facts) -> str:
    behaviour = {"Expected": escape(_short(facts.expected)), **_observed(facts)}
    blocks = [*_problem(facts), _items(behaviour), facts.history, _items(_circumstances(facts))]
    return _joined([*blocks, *_remarks(facts)])


def _keras_sections(facts: Facts) -> dict[str, str]:
    setup = facts.setup
    answers = {
        "Have I written custom code": "Yes",
        "OS Platform and Distribution": _system(),
        "Keras version": setup.pins.get("keras"),
        "Keras backend": setup.variables.get("KERAS_BACKEND", "tensorflow"),
        "TensorFlow installed from": "source" if setup.interpreter else "binary",
        "TensorFlow version": _version(setup),
        "Python version": setup.python,
        "GPU model and memory": _card(facts) or "none was used",
        "Reproduced with TensorFlow Nightly": facts.nightly,
    }
    system = {label: escape(_short(text or "")) for label, text in answers.items()}
    system |= _circumstances(facts) | {"Exact command to reproduce": code("python repro.py")}
    expected = facts.expected[:1].upper() + facts.expected[1:] + "."
    return {
        "System information": _items(system),
        "Describe the problem": _joined([*_problem(facts), facts.history, *_remarks(facts)]),
        "Describe the current behavior": _items(_observed(facts)),
        "Describe the expected behavior": escape(_short(expected)),
    }


def _version(setup: Setup) -> str:
    return setup.release + (f" ({setup.commit})" if setup.commit else "")


def _card(facts: Facts) -> str | None:
    gpu = facts.setup.gpu
    return f"{gpu['card']}, {facts.card_memory}, driver {gpu['driver']}" if "card" in gpu else None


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
        start, end = text[: kept // 4], text[len(text) - kept * 3 // 4 :]
        block = fenced(f"{start}\n[{len(text) - kept} characters left out]\n{end}", "shell")
    return block


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_LINE else text[:_LONGEST_LINE] + "..."


def _items(items: dict[str, str]) -> str:
    return "\n".join(f"- **{label}:** {text}" for label, text in items.items() if text)


def _joined(blocks: Sequence[str]) -> str:
    """Lists that follow each other become one."""
    return re.sub(r"(?m)^(- .*\n)\n(?=- )", r"\1", "\n\n".join(filter(None, blocks)))


def _problem(facts: Facts) -> list[str]:
    return [facts.summary, *map(_paragraph, facts.description)]


def _paragraph(text: str) -> str:
    """Keep an author's code spans. All else stays text, even if it starts like a list."""
    parts = re.split(r"`([^`]+)`", " ".join(_short(text).split()))
    spaced = (
        code(part) if at % 2 else re.sub(r"\S(?:.*\S)?", lambda words: escape(words[0]), part)
        for at, part in enumerate(parts)
    )
    return re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", "".join(spaced))


def _observed(facts: Facts) -> dict[str, str]:
    figures = "; ".join(code(_short(each)) for each in facts.figures)
    return {"Actual": code(_short(facts.actual)), "Measured": figures}


def _circumstances(facts: Facts) -> dict[str, str]:
    machine, variables, pins = facts.setup.machine, facts.setup.variables, facts.setup.pins
    settings = [code(_short(f"{name}={value}")) for name, value in sorted(variables.items())]
    if not any("THREADS" in name for name in variables):
        settings.append("default thread counts")
    vector = f" ({', '.join(machine['vector'])})" if machine["vector"] else ""
    others = set(facts.packages) - ({"keras"} if facts.is_in_keras else set())
    return {
        "CPU": escape(f"{machine['cpu']}{vector}, {machine['cores']} cores"),
        "Settings": ", ".join(settings),
        "Also installed": escape(", ".join(f"{n} {pins[n]}" for n in sorted(others & pins.keys()))),
    }


def _remarks(facts: Facts) -> list[str]:
    blocks = list(map(_paragraph, facts.notes))
    if link := link_of(facts.origin):
        blocks.append(f"First reported in {link}.")
    if facts.origin and (causes := list_of_causes(facts.origin)):
        blocks.append("\n".join(["What changed, as experiments on the wheels show:", *causes]))
    if links := list_of_cases(facts.similar):
        blocks.append("\n".join(["Known bugs with a like symptom:", *links]))
    return blocks


def _system() -> str:
    name = platform.platform(terse=True)
    with contextlib.suppress(OSError):
        name = f"Linux, {platform.freedesktop_os_release()['PRETTY_NAME']}"
    return f"{name}, {platform.machine()}"
