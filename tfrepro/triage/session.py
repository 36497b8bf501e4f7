"""A triage from start to end: read the report, try it, look it up, and write the folder."""

import re
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from tfrepro import containment, progress
from tfrepro.claims.reading import expression_claim
from tfrepro.corpus import Case, list_cases
from tfrepro.corpus.lookup import Entry, entries_of
from tfrepro.corpus.matching import KnownBugs, ScriptHistory
from tfrepro.errors import ToolError
from tfrepro.intake.folder import check_free
from tfrepro.intake.report import read_report
from tfrepro.model import Options
from tfrepro.releases import Release, select
from tfrepro.triage.answer import Triage, write_answer
from tfrepro.triage.evidence import TriageEvidence
from tfrepro.triage.inquiry import Inquiry
from tfrepro.triage.observing import Observer
from tfrepro.triage.releases import choose_releases
from tfrepro.triage.steps import FollowUp
from tfrepro.trials.pool import Labs

Value = TypeVar("Value")

_TIMEOUT = 90.0  # above the 60 s that a hang may be given


def triage(
    source: str | Path,
    tf: str | None = None,
    output: str | Path | None = None,
    *,
    quick: bool = False,
    trust: bool = False,
    claim: str | None = None,
    options: Options | None = None,
    corpus: Path | None = None,
) -> Triage:
    """Decide whether a report's claim holds, and write a case and a reply into `output`.

    After Ctrl-C it writes and returns the verdict that it has, marked as `interrupted`.
    """
    folder = _new_folder(str(source)) if output is None else Path(output)
    check_free(folder)
    cases = list_cases(corpus)  # a wrong path must not cost a verdict
    own_claim = None if claim is None else expression_claim(claim)
    report = read_report(source)

    with Labs(for_a_stranger_s_code(options or Options(), trust=trust)) as pool:
        inquiry = Inquiry(report, Observer(pool, report.program), own_claim)
        inquiry.labs.due_later = [] if quick else list(select("latest"))
        evidence = finish(first_verdict(inquiry, tf))
        try:
            if not quick:
                _follow_up(evidence)
            entries = entries_of(corpus) if inquiry.witness else []
            evidence.duplicates = find_duplicates(evidence, cases, entries)
        except KeyboardInterrupt:
            evidence.interrupted = True
            evidence.notes.append("It was interrupted, so this is only what was known by then.")
        return write_answer(evidence, folder)


def first_verdict(inquiry: Inquiry, tf: str | None) -> Generator[Release, None, TriageEvidence]:
    """Judge the report on its release. It gives each release before it runs anything there."""
    choice = choose_releases(inquiry.report, tf)
    evidence = TriageEvidence(inquiry, (yield from inquiry.decide(choice)))
    evidence.assumptions += inquiry.labs.notes
    if choice.why:
        evidence.assumptions.append(f"The release {evidence.first.release} is {choice.why}.")
    return evidence


def with_the_newest(evidence: TriageEvidence) -> Generator[Release, None, None]:
    """Try the newest release. What shows there may settle the first verdict."""
    inquiry = evidence.inquiry
    had_a_witness = inquiry.witness is not None
    evidence.latest = yield from inquiry.try_the_newest()
    if inquiry.witness and not had_a_witness:
        evidence.first = inquiry.judge(evidence.first.lab)
    if evidence.latest.lab is evidence.first.lab:
        evidence.latest = evidence.first


def finish(steps: Generator[Release, None, Value]) -> Value:
    """Take all the steps, on whichever release each needs."""
    while True:
        try:
            next(steps)
        except StopIteration as end:
            value: Value = end.value
            return value


def _follow_up(evidence: TriageEvidence) -> None:
    steps = FollowUp(evidence)
    try:
        steps.prepare_to_bisect()
        progress.say(f"Trying the newest release, {select('latest')[0]}")
        finish(with_the_newest(evidence))
        steps.take_all()
    except ToolError as error:  # the verdict stands
        evidence.notes.append(f"It stopped early. {error}")


def for_a_stranger_s_code(options: Options, *, trust: bool) -> Options:
    """Turn the sandbox on, unless the user trusts the code."""
    options = replace(options, timeout=options.timeout or _TIMEOUT)
    if trust or options.trust:
        return replace(options, trust=True)
    containment.require_for_strangers()
    return replace(options, sandbox=True)


def _new_folder(source: str) -> Path:
    """Name a folder after the report, with a number if that name is taken."""
    stem = re.sub(r"\W+", "_", Path(source.partition("#")[0]).stem).strip("_")[:50] or "report"
    folder, number = Path(f"triaged_{stem}"), 1
    while folder.exists():
        number += 1
        folder = Path(f"triaged_{stem}_{number}")
    return folder


def find_duplicates(
    evidence: TriageEvidence, cases: list[Case], entries: list[Entry]
) -> list[Case]:
    """List the cases with the report's address, and the likest with the same history."""
    report, claim, found = evidence.inquiry.report, evidence.claim, []
    if report.thread.url:  # a case's address takes a parse of its tests
        found += [case for case in cases if case.url == report.thread.url]
    if evidence.inquiry.witness and claim:
        code, words = evidence.inquiry.reading.code, f"{report.title} {claim.words}"
        history = ScriptHistory(code, words, claim.kind, evidence.history)
        if entry := KnownBugs(entries).likeliest(history):
            found.append(entry.case)
    return list(dict.fromkeys(found))
