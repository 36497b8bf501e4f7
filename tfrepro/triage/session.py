"""A triage from start to end: read the report, try it, look it up, and write the folder."""

import re
from dataclasses import replace
from pathlib import Path

from tfrepro import containment
from tfrepro.claims.reading import expression_claim
from tfrepro.corpus import Case, list_cases
from tfrepro.corpus.lookup import entries_of
from tfrepro.corpus.matching import KnownBugs, ScriptHistory
from tfrepro.errors import ToolError
from tfrepro.intake.folder import check_free
from tfrepro.intake.report import BugReport, read_report
from tfrepro.model import Options
from tfrepro.triage.answer import Triage, write_answer
from tfrepro.triage.evidence import TriageEvidence
from tfrepro.triage.judging import ReportRunner
from tfrepro.triage.labs import ReportLabs
from tfrepro.triage.releases import choose_releases
from tfrepro.triage.steps import TriageSteps
from tfrepro.trials.pool import Labs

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
    options = _for_a_stranger_s_code(options or Options(), trust=trust)

    with Labs(options) as pool:
        runner = ReportRunner(report, own_claim, pool)
        labs = ReportLabs(report, runner.target(report.codes[0]), pool)
        steps = TriageSteps(report, runner, labs)
        evidence = steps.decide(choose_releases(report, tf), goes_on=not quick)
        try:
            steps.test_a_guessed_check(evidence)
            if not quick:
                _follow_up(steps, evidence)
            evidence.duplicates = _find_duplicates(report, evidence, cases, corpus)
        except KeyboardInterrupt:
            evidence.interrupted = True
            evidence.notes.append("It was interrupted, so this is only what was known by then.")
        return write_answer(report, evidence, folder)


def _follow_up(steps: TriageSteps, evidence: TriageEvidence) -> None:
    try:
        steps.prepare_to_bisect(evidence)
        steps.try_the_newest(evidence)
        steps.bisect(evidence)
        steps.shrink(evidence)
        steps.confirm_the_boundaries(evidence)
    except ToolError as error:  # the verdict stands
        evidence.notes.append(f"It stopped early. {error}")


def _for_a_stranger_s_code(options: Options, *, trust: bool) -> Options:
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


def _find_duplicates(
    report: BugReport, evidence: TriageEvidence, cases: list[Case], corpus: Path | None
) -> list[Case]:
    """List the cases with the report's address, and the likest with the same history."""
    found = []
    if report.thread.url:  # a case's address takes a parse of its tests
        found += [case for case in cases if case.url == report.thread.url]
    if evidence.shown:
        code, claim = evidence.reading.code, evidence.reading.claim
        words = f"{report.title} {claim.words}"
        history = ScriptHistory(code, words, claim.kind, evidence.history)
        if entry := KnownBugs(entries_of(corpus)).likeliest(history):
            found.append(entry.case)
    return list(dict.fromkeys(found))
