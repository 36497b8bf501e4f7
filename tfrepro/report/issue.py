"""issue.md, in the form that TensorFlow's tracker asks for."""

import contextlib
import math
import platform
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tfrepro.corpus import Case, list_cases
from tfrepro.corpus.measured import measured_results
from tfrepro.model import Setup, Verdict
from tfrepro.model.symptom import stable_words
from tfrepro.render.markdown import code, escape, fenced, link_of
from tfrepro.source.script import Source

LIMIT = 65_536  # characters in the body of a GitHub issue

_NOTHING = "_No response_"
_LONGEST_LINE, _LONGEST_BISECTION, _LEAST_LOG = 1000, 12_000, 4000

_MOST, _LEAST_LIKENESS = 3, 0.3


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
    """Shorten a bisection, and put its headings a level below the form's own."""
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


def similar_cases(script: str, symptom: str, corpus: Path | None) -> list[Case]:
    """Find cases that fail in a like way, and share rare words of the message and the API."""
    kind, cases = _kind_of(symptom), list_cases(corpus)
    messages: dict[str, set[str]] = defaultdict(set)
    for result in (result for case in cases for result in measured_results(case)):
        if result.verdict == Verdict.REPRODUCED and _kind_of(result.symptom or "") == kind:
            messages[result.target].add(result.symptom or "")
    terms = {
        case: _terms(Source(case.repro).text, " ".join(messages.get(case.id, ()))) for case in cases
    }
    counts = Counter(term for each in terms.values() for term in each)
    own = _terms(script, symptom)

    def weight(found: set[str]) -> float:
        return sum(math.log((len(terms) + 1) / counts[term]) ** 2 for term in found & counts.keys())

    likeness = {
        case: weight(own & theirs) / math.sqrt(weight(own) * weight(theirs) or 1)
        for case, theirs in terms.items()
        if case.id in messages
    }
    ranked = sorted(likeness, key=likeness.__getitem__, reverse=True)
    return [case for case in ranked[:_MOST] if likeness[case] >= _LEAST_LIKENESS]


def _kind_of(symptom: str) -> str:
    name = symptom.partition(":")[0]
    return "signal" if name.startswith("SIG") else name


def _terms(script: str, symptom: str) -> set[str]:
    """An assertion's message is its author's, so only TensorFlow's own words count."""
    paths = re.findall(r"\b(?:tf|v1)((?:\.\w+)+)", script)
    used = {f".{path.rpartition('.')[2]}" for path in paths}
    return used if symptom.startswith("AssertionError") else used | set(stable_words(symptom))
