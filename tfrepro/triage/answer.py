"""What a triage found: as data, for the terminal, and as a reply that a maintainer can post."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tfrepro.bisect import Boundary
from tfrepro.corpus import Case
from tfrepro.model import Verdict
from tfrepro.render.markdown import code, escape, fenced, link_of

_MOST_OUTPUT_LINES, _LONGEST_LINE = 12, 300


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
    script: Path
    minimal: Path | None
    reply: Path
    notes: list[str]

    def to_json(self) -> dict[str, Any]:
        paths = {name: getattr(self, name) for name in ("script", "minimal", "reply")}
        return asdict(self) | {name: path and str(path) for name, path in paths.items()}


def last_lines(output: str) -> str:
    lines = [line[:_LONGEST_LINE] for line in output.strip("\n").splitlines()]
    return "\n".join(["..."] * (len(lines) > _MOST_OUTPUT_LINES) + lines[-_MOST_OUTPUT_LINES:])


def summary_of(
    first: Seen, latest: Seen | None, showing: Sequence[str], boundaries: Sequence[Boundary]
) -> str:
    """`showing` has the releases on which the bug was seen, the oldest first."""
    parts = [] if first.verdict == Verdict.REPRODUCED else [_in_words(first)]
    if boundaries and showing:
        if boundaries[0].change != "introduced":
            parts.append(
                f"reproduces back to {showing[0]} at least"
                if showing[1:]
                else f"reproduces on {showing[0]}"
            )
        for number, boundary in enumerate(boundaries):
            verb = (
                "fixed in"
                if boundary.change == "fixed"
                else "again from"
                if number
                else "reproduces from"
            )
            span = (
                f" (or from {boundary.untestable[0]}, which cannot be tested)"
                if boundary.untestable
                else ""
            )
            parts.append(f"{verb} {boundary.after}{span}")
    elif first.verdict == Verdict.REPRODUCED:
        is_older = showing and showing[0] != first.release
        parts.append(
            f"reproduces on {first.release}"
            + f", and back to {showing[0]} at least" * bool(is_older)
        )
    is_told = (
        boundaries
        and boundaries[-1].change == "fixed"
        and latest
        and latest.verdict == Verdict.CLEAN
    )
    if latest and latest.release != first.release and not is_told:
        is_still = latest.verdict == Verdict.REPRODUCED and first.verdict == Verdict.REPRODUCED
        parts.append(f"still does on {latest.release}" if is_still else _in_words(latest))
    text = "; ".join(parts)
    return f"{text[0].upper()}{text[1:]}."


def _in_words(seen: Seen) -> str:
    return {
        Verdict.REPRODUCED: "reproduces on",
        Verdict.CLEAN: "does not reproduce on",
        Verdict.UNTESTABLE: "cannot be tested on",
    }.get(seen.verdict, "is undecided on") + f" {seen.release}"


def reply_of(
    found: Triage, sides: Sequence[Seen], script: str, setting: str, duplicates: Sequence[Case]
) -> str:
    """Write the reply. `sides` are runs of `script`, and `setting` says where they ran."""
    blocks = [
        f"**{escape(found.summary)}**",
        f"What was checked: {code(found.claim['text'].replace('`', ''))}",
    ]
    if not found.verdict.is_decided:
        blocks.append(f"There is no answer on {found.release}, as {code(found.detail)}")
    if script:
        count = sum(bool(line.strip()) for line in script.splitlines())
        blocks += [f"These {count} lines show it:", fenced(script, "python")]
    for side in sides:
        is_a_failure = side.verdict == Verdict.REPRODUCED and not side.detail.startswith(
            "BugShows: it prints"
        )
        lines = [side.output, side.detail.removeprefix("BugShows: ") * is_a_failure]
        if text := "\n".join(filter(None, lines)):
            blocks += [f"On {side.release} ({side.verdict}):", fenced(text, "text")]
    for boundary in found.boundaries:
        if boundary.compare:
            blocks.append(f"Commits from {boundary.before} to {boundary.after}: {boundary.compare}")
    if links := [
        f"- {link}: {escape(case.title)}" for case in duplicates if (link := link_of(case))
    ]:
        blocks.append("\n".join(["This may be the same as:", *links]))
    return "\n\n".join([*blocks, escape(setting)]) + "\n"
