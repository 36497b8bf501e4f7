"""Says what a script does on each release, whatever the report was understood to claim."""

import itertools
import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from tfrepro.checks.findings import SHOWS
from tfrepro.checks.output import VARIES, shortened
from tfrepro.checks.printed import is_number
from tfrepro.checks.quoted import entries_in
from tfrepro.checks.raising import Crashes, Raises
from tfrepro.claims.costs import READS_ITS_COST
from tfrepro.claims.outline import outline_of
from tfrepro.model.events import Event
from tfrepro.model.symptom import stable_words
from tfrepro.results.privacy import Scrubber
from tfrepro.triage.discovery import failure_in
from tfrepro.triage.judging import Judgement

_MOST_LINES = 4
_DEATHS = {
    "SIGALRM": "hangs",
    "Timeout": "is still running at the time limit",
    "OutOfMemory": "runs out of memory",
}


@dataclass(frozen=True)
class Behaviour:
    """What a script does on a range of releases."""

    releases: str  # such as "2.4.0 to 2.9.0"
    text: str  # such as "prints [10, 2]"

    def __str__(self) -> str:
        return f"{self.releases}: {self.text}"


def behaviours_of(judgements: Iterable[Judgement]) -> list[Behaviour]:
    """Fold the releases that were tried into ranges that behave alike, the oldest first."""
    ran = (judgement for judgement in judgements if judgement.observation.has_run)
    in_order = sorted(ran, key=lambda judgement: judgement.lab.version)
    found = []
    for _, group in itertools.groupby(in_order, lambda one: (key_of(one), _pins_of(one))):
        alike = list(group)
        ends = dict.fromkeys([alike[0].release, alike[-1].release])
        releases = " to ".join(ends) + "".join(f" with {pin}" for pin in _pins_of(alike[0]))
        scrub = Scrubber(dict(alike[-1].lab.options.variables))
        found.append(Behaviour(releases, scrub(text_of(alike[-1]), names=False)))
    return found


def _pins_of(judgement: Judgement) -> list[str]:
    return [extra for extra in judgement.lab.options.extras if "==" in extra]


def text_of(judgement: Judgement) -> str:
    """Say what the script did, such as "prints 3, and then raises ValueError: too many"."""
    seen, parts = judgement.observation, []
    if measured := _measured(judgement):
        parts.append(measured.removeprefix("it "))
    elif lines := _lines_shown(judgement):
        skipped = ["..."] if lines[_MOST_LINES:] else []
        parts.append("prints " + " | ".join([*skipped, *map(shortened, lines[-_MOST_LINES:])]))
    for error in _errors_of(judgement):
        parts.append(f"{'catches' if error['is_caught'] else 'raises'} {failure_in(error)}")
    if seen.death:
        parts.append(_DEATHS.get(seen.death, f"crashes with {seen.death}"))
    return ", and ".join(parts) or "runs to its end"


def key_of(judgement: Judgement) -> Hashable:
    """Give what is equal where a script behaves alike, apart from wording, rounding and chance."""
    outline = outline_of(judgement.reading.code)
    varies = not outline or outline.is_random or re.search(READS_ITS_COST, outline.code)

    def rounded(value: str) -> str:
        if not is_number(value):
            return value
        return "" if varies and not value.isdigit() else f"{float(value):.4g}"

    entries = [] if _measured(judgement) else entries_in("\n".join(_lines_shown(judgement)))
    values = [(*e.label, *(e.shape or ()), *map(rounded, e.values)) for e in entries]
    errors = []
    for error in _errors_of(judgement):
        words = [] if judgement.shows else stable_words(failure_in(error).message)[:6]
        errors.append((error["classes"][0], *words))
    return judgement.shows, tuple(values), tuple(errors), judgement.observation.death


def _errors_of(judgement: Judgement) -> list[Event]:
    """List the first errors, and of those that stop plain Python just the one."""
    errors = judgement.observation.errors
    caught = {str(failure_in(error)): error for error in errors if error["is_caught"]}
    telling = [error for error in caught.values() if "StopIteration" not in error["classes"]]
    return telling[:2] + [error for error in errors if not error["is_caught"]][:1]


def _measured(judgement: Judgement) -> str:
    """Give the figures, or the log line, if those are what the report is about."""
    pairs = zip(judgement.reading.claims, judgement.findings, strict=True)
    for claim, finding in pairs:
        is_meant = claim.check.witnessed or (claim is judgement.claim or finding.state == SHOWS)
        is_told = finding.detail and not judgement.observation.errors
        if claim.kind in ("slow", "growth", "log") and is_meant and is_told:
            return finding.detail
    return ""


def _lines_shown(judgement: Judgement) -> list[str]:
    """List what the script showed: at the places that are complained of, if those are known."""
    seen, outline = judgement.observation, outline_of(judgement.reading.code)
    checks = [claim.check for claim in judgement.reading.claims if claim.check.witnessed]
    places = {place for check in checks for place in check.at}
    shown = seen.transcript.of_kind("shown")
    is_of_a_failure = any(isinstance(check, Raises | Crashes) for check in checks)
    events = [event for event in shown if event["place"] in places and not is_of_a_failure]
    if not events:
        is_drawn = is_of_a_failure and outline and outline.is_random
        results = outline.places(outline.results) if outline and not is_drawn else []
        unasked = ("banner", "variable", "expression")
        events = [e for e in shown if e["how"] not in unasked or e["place"] in results]
    texts = [event["text"] for event in events] or seen.stdout.splitlines()
    return [text for text in texts if text.strip() and not re.search(VARIES, text)]
