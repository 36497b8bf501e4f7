"""What a triage found: as data, for the terminal, and as a reply that a maintainer can post."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from tfrepro.bisect import Boundary
from tfrepro.corpus import Case
from tfrepro.model import Verdict
from tfrepro.output.scrubbing import for_file
from tfrepro.releases import packed
from tfrepro.render.markdown import code, escape, fenced, list_of_cases
from tfrepro.report.logs import without_noise
from tfrepro.results.privacy import Scrubber
from tfrepro.triage.hearing import Finding

_MOST_OUTPUT_LINES, _LONGEST_LINE = 12, 300
_IN_WORDS = {
    Verdict.REPRODUCED: "reproduces on",
    Verdict.CLEAN: "does not reproduce on",
    Verdict.UNTESTABLE: "cannot be tested on",
}


@dataclass(frozen=True)
class Seen:
    release: str
    verdict: Verdict
    detail: str  # the symptom, or why there is no answer
    output: str


@dataclass(frozen=True, kw_only=True)
class Triage:
    verdict: Verdict
    release: str
    detail: str  # the symptom, or why there is no answer
    output: str  # the end of what the script printed
    claim: dict[str, str]  # its kind, its text, and the report's words
    summary: str  # such as "Reproduces from 2.4.0; fixed in 2.22.0."
    packages: list[str]  # that were added to the release
    latest: Seen | None
    boundaries: list[Boundary]
    duplicates: list[str]  # the ids of cases
    causes: dict[str, list[str]] = field(default_factory=dict)  # by id, what is known of theirs
    gpu_status: dict[str, str] = field(default_factory=dict)  # of those that need a GPU
    script: Path
    minimal: Path | None
    reply: Path
    notes: list[str]
    interrupted: bool = False  # by Ctrl-C, after the verdict

    def to_json(self) -> dict[str, Any]:
        paths = {name: getattr(self, name) for name in ("script", "minimal", "reply")}
        return asdict(self) | {name: path and str(path) for name, path in paths.items()}


def seen_in(found: Finding) -> Seen:
    """Keep of a run what may be posted."""
    scrub, outcome = Scrubber(dict(found.lab.options.variables)), found.outcome
    output = re.sub(r"(?m)^Inconclusive: .*\n?", "", without_noise(outcome.stdout))
    output = scrub(output, names=False)  # before a secret is cut in half
    lines = [line[:_LONGEST_LINE] for line in output.strip("\n").splitlines()]
    end = "\n".join(["..."] * (len(lines) > _MOST_OUTPUT_LINES) + lines[-_MOST_OUTPUT_LINES:])
    detail = (outcome.summary or "; ".join(outcome.notes)).removeprefix("BugShows: ")
    return Seen(found.release, found.verdict, scrub(detail, names=False), end)


def summary_of(
    first: Seen, latest: Seen | None, showing: Sequence[str], boundaries: Sequence[Boundary]
) -> str:
    """`showing` has the releases on which the bug was seen, the oldest first."""
    parts = [] if first.verdict == Verdict.REPRODUCED else [_in_words(first)]
    parts += _history(showing, boundaries)
    is_fixed = bool(boundaries) and boundaries[-1].change == "fixed"
    if latest and latest.verdict == Verdict.REPRODUCED:
        is_told = latest.release in (showing[0], *(each.after for each in boundaries))
        if not is_told:
            parts.append(f"still does on {latest.release}, {packed.qualify('the newest')}")
    elif latest and not (is_fixed and latest.verdict == Verdict.CLEAN):
        parts.append(_in_words(latest))
    text = "; ".join(dict.fromkeys(parts))
    return f"{text[0].upper()}{text[1:]}."


def _history(showing: Sequence[str], boundaries: Sequence[Boundary]) -> Iterator[str]:
    if showing and not (boundaries and boundaries[0].change == "introduced"):
        yield f"reproduces {'as far back as' if showing[1:] else 'on'} {showing[0]}"
    for number, boundary in enumerate(boundaries):
        begins = "again from" if number else "reproduces from"
        text = f"{'fixed in' if boundary.change == 'fixed' else begins} {boundary.after}"
        gap = boundary.untestable
        yield f"{text} (or as early as {gap[0]}, which cannot be tested)" if gap else text


def _in_words(seen: Seen) -> str:
    return f"{_IN_WORDS.get(seen.verdict, 'is undecided on')} {seen.release}"


def reply_of(
    found: Triage, runs: Sequence[Finding], script: str, duplicates: Sequence[Case]
) -> str:
    """Write the reply. `runs` are those of `script`, if the report's own was shrunk to that."""
    claim = found.claim["text"].replace("`", "")
    blocks = [f"**{escape(found.summary)}**", f"The claim that was checked: {code(claim)}"]
    if not found.verdict.is_decided:
        blocks.append(f"There is no answer on {found.release}: {code(found.detail)}")
    if script:
        count = sum(bool(line.strip()) for line in script.splitlines())
        blocks += [f"These {count} lines show it:", fenced(script, "python")]
    for seen in dict.fromkeys(map(seen_in, runs)):
        is_news = seen.verdict == Verdict.REPRODUCED and not seen.detail.startswith("it prints")
        if text := f"{seen.output}\n{seen.detail * is_news}".strip("\n"):
            blocks += [f"On {seen.release} ({seen.verdict}):", fenced(text, "text")]
    for each in found.boundaries:
        if each.compare:
            blocks.append(f"Commits from {each.before} to {each.after}: {each.compare}")
    links = list_of_cases(duplicates)
    blocks += ["\n".join(["This may be the same as:", *links])] * bool(links)
    lab = runs[0].lab
    setting = [f"Run on the {lab.options.device.upper()}", lab.setup.machine["platform"]]
    setting += [f"with {', '.join(found.packages)}"] * bool(found.packages)
    return "\n\n".join([*blocks, escape(for_file(", ".join(setting) + "."))]) + "\n"
