"""issue.md, in the form that TensorFlow's tracker asks for."""

import contextlib
import platform
from collections.abc import Sequence
from dataclasses import dataclass

from tfrepro.corpus import Case
from tfrepro.model import Setup
from tfrepro.render.markdown import code, escape, fenced, link_of

LIMIT = 65_536  # characters in the body of a GitHub issue

_NOTHING = "_No response_"
_LONGEST_LINE, _LONGEST_BISECTION, _LEAST_LOG = 1000, 12_000, 4000


@dataclass(frozen=True, kw_only=True)
class Facts:
    """Text here is plain, and has been scrubbed."""

    setup: Setup
    is_performance: bool
    title: str
    expected: str
    actual: str
    figures: Sequence[str]
    notes: Sequence[str]
    nightly: str
    card_memory: str | None
    bisection: str  # as Markdown
    similar: Sequence[Case]
    origin: Case | None
    script: str
    log: str


def render(facts: Facts) -> str:
    setup, gpu = facts.setup, facts.setup.gpu
    card = gpu.get("card") and f"{gpu['card']}, {facts.card_memory}, driver {gpu['driver']}"
    answers = {
        "Issue type": "Performance" if facts.is_performance else "Bug",
        "Have you reproduced the bug with TensorFlow Nightly?": facts.nightly,
        "Source": "source" if setup.interpreter else "binary",
        "TensorFlow version": setup.release + (f" ({setup.commit})" if setup.commit else ""),
        "Custom code": "Yes",
        "OS platform and distribution": _system(),
        "Mobile device": None,
        "Python version": setup.python,
        "Bazel version": None,
        "GCC/compiler version": None,
        "CUDA/cuDNN version": gpu.get("cuda") and f"{gpu['cuda']} / {gpu.get('cudnn', 'unknown')}",
        "GPU model and memory": card,
    }
    sections = {
        label: escape(_short(text)) if text else _NOTHING for label, text in answers.items()
    }
    sections["Current behavior?"] = "\n\n".join(_behaviour(facts))
    head = "".join(f"### {label}\n\n{text}\n\n" for label, text in sections.items())
    head += "### Standalone code to reproduce the issue\n\n"
    tail = "\n\n### Relevant log output\n\n"
    script = fenced(facts.script, "python")
    if _length(head + script + tail) + min(_length(facts.log) + 100, _LEAST_LOG) > LIMIT:
        script = "The script is too long for this form: `repro.py` is attached."
    room = LIMIT - _length(head + script + tail) - 1
    return f"{head}{script}{tail}{_log(facts.log, room)}\n"


def _length(text: str) -> int:
    """In UTF-16 units, as a browser counts, which is never less than in characters."""
    return len(text.encode("utf-16-le", "replace")) // 2


def _log(text: str, room: int) -> str:
    """Its start and, above all, its end."""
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


def _behaviour(facts: Facts) -> list[str]:
    machine, variables = facts.setup.machine, facts.setup.variables
    settings = [code(_short(f"{name}={value}")) for name, value in sorted(variables.items())]
    if not any("THREADS" in name for name in variables):
        settings.append("default thread counts")
    vector = f" ({', '.join(machine['vector'])})" if machine["vector"] else ""
    pins = [f"{n} {v}" for n, v in facts.setup.pins.items() if n in ("numpy", "keras", "protobuf")]
    items = {
        "Expected": escape(_short(facts.expected)),
        "Actual": code(_short(facts.actual)),
        "Measured": "; ".join(code(_short(each)) for each in facts.figures),
        "CPU": escape(f"{machine['cpu']}{vector}, {machine['cores']} cores"),
        "Settings": ", ".join(settings),
        "Also installed": escape(", ".join(pins)),
    }
    blocks = [escape(_short(facts.title))] if facts.title else []
    blocks.append("\n".join(f"- **{label}:** {text}" for label, text in items.items() if text))
    blocks += [escape(_short(note)) for note in facts.notes]
    if link := link_of(facts.origin):
        blocks.append(f"First reported in {link}.")
    if facts.bisection:
        blocks += _releases(facts.bisection)
    if links := [f"- {link_of(each) or each.id}: {escape(each.title)}" for each in facts.similar]:
        blocks.append("\n".join(["Known bugs with a like symptom:", *links]))
    return blocks


def _releases(bisection: str) -> list[str]:
    """Its headings go one level down, so that the form's own stay the only ones of theirs."""
    kept, length = [], 0
    for block in bisection.strip().split("\n\n"):
        if (length := length + _length(block)) < _LONGEST_BISECTION:
            kept.append("#" + block if block.startswith("### ") else block)
    return kept


def _system() -> str:
    name = platform.platform(terse=True)
    with contextlib.suppress(OSError):
        name = f"Linux, {platform.freedesktop_os_release()['PRETTY_NAME']}"
    return f"{name}, {platform.machine()}"
