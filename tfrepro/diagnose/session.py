"""A diagnosis from start to end: run the target once under the watcher, and judge its record."""

import functools
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tfrepro import destinations
from tfrepro.corpus.concerns import OBSERVED_FILE, record_run
from tfrepro.corpus.matching import FailingScript
from tfrepro.diagnose import page
from tfrepro.diagnose.findings import Diagnosis, Finding
from tfrepro.diagnose.known_bugs import advice_of, triggered_bugs
from tfrepro.diagnose.leaks import Leaks
from tfrepro.diagnose.record import ProcessRecord
from tfrepro.diagnose.slowness import Slowness, start_of
from tfrepro.diagnose.watching import NO_LIMIT, WatchedRun, watch
from tfrepro.errors import UsageError
from tfrepro.model import Options, Outcome, Verdict
from tfrepro.model.secrets import without_values
from tfrepro.render.page import fill
from tfrepro.targets import Name, resolve_one
from tfrepro.trials.lab import one_subject
from tfrepro.trials.pool import Labs

_BYTES_A_SECOND = 10**7  # weighs a leak against lost time, for the order alone


def diagnose(
    target: Name,
    tf: str | None = None,
    *,
    python: str | Path | None = None,
    seconds: float | None = None,
    output: str | Path | None = None,
    record: bool = False,
    options: Options | None = None,
    corpus: Path | None = None,
) -> Diagnosis:
    """Watch one run of the target, as `tfrepro diagnose` does."""
    options = options or Options()
    resolved = resolve_one(target, corpus, in_project=bool(options.requirements) or None)
    if record and not resolved.case:
        raise UsageError("--record keeps the ops of a case: name a case.")
    if seconds is not None and not 0 < seconds < NO_LIMIT:
        raise UsageError(f"--seconds is {seconds}: give a time above 0, or leave it out.")
    if output is not None:
        _check_destination(Path(output))
    if record and resolved.case:
        destinations.check_writable(resolved.case.folder / OBSERVED_FILE)
    resolved.require_python()
    with Labs(options) as labs:
        run = watch(resolved.program, labs.of(one_subject(tf, python)), seconds, corpus=corpus)
        found = judge(run)
    if output is not None:
        data = page.data_of(found, run.records, run.sources.source_of)
        render = functools.partial(fill, "run.html", ["run.js"])
        destinations.save_document(Path(output), render, data)
    if record and resolved.case and (run.records or found.symptom):
        record_run(resolved.case, found.release, run.ops)
    return found


def _check_destination(path: Path) -> None:
    if path.suffix != ".html" or path.is_dir():
        raise UsageError(f"{path} names no page: give a file that ends in .html.")
    destinations.check_file(path)


def judge(run: WatchedRun) -> Diagnosis:
    """Find what is slow, grows or is wrong in a watched run."""
    findings = [finding for record in run.records for finding in _findings_in(record, run)]
    findings += _known_failure(run)
    findings.sort(key=_cost, reverse=True)
    statuses = {entry.id: entry.gpu_status for entry in run.known.entries}
    cells = [run.sources.describe_cell(finding.file, finding.line) for finding in findings]
    return Diagnosis(
        target=run.program.name,
        release=str(run.lab.version),
        findings=[replace(found, gpu_status=statuses.get(found.case or "")) for found in findings],
        seconds=round(sum(record.seconds for record in run.records), 3),
        stopped=run.outcome is None,
        start=start_of(run.records[0]) if run.records else {},
        doubt=_doubt(run.records, run.outcome),
        notes=list(dict.fromkeys(filter(None, cells))),
        symptom=run.outcome.symptom if run.outcome else None,
    )


def _findings_in(record: ProcessRecord, run: WatchedRun) -> Iterator[Finding]:
    main = run.sources.main
    slowness = Slowness(record, run.known, run.sources.code_at)
    leaks = Leaks(record, run.known, run.sources.source_of)
    imports = re.search(r"(?m)^\s*(import|from) (tensorflow|keras)", main.text)
    import_line = main.text.count("\n", 0, imports.end() if imports else 0) + 1
    for finding in (
        *slowness.findings(),
        *leaks.findings(),
        *triggered_bugs(run.known, record),
        *slowness.slow_import(main.path.name, import_line),
    ):
        yield replace(finding, evidence=without_values(finding.evidence, run.lab.options.variables))


def _known_failure(run: WatchedRun) -> Iterator[Finding]:
    """Yield a finding if the program failed as a case does."""
    if run.outcome is None or run.outcome.verdict != Verdict.REPRODUCED:
        return
    symptom = run.outcome.symptom
    if symptom is None or not symptom.line:
        return
    if symptom.is_own_check or symptom.kind == "timeout":  # those say too little
        return
    source = run.sources.source_of(symptom.file) or run.sources.main
    same = run.known.likeliest(FailingScript(source.text, symptom))
    if same:
        yield Finding(
            kind="known-bug",
            file=symptom.file,
            line=symptom.line,
            evidence=f"{same.title}. The program failed here as that case does: {symptom}",
            advice=advice_of(same),
            case=same.id,
        )


def _cost(finding: Finding) -> tuple[bool, bool, float]:
    """Rank a finding. A wrong result is costlier than any time."""
    cost = finding.seconds + finding.bytes / _BYTES_A_SECOND
    return not finding.possible, finding.kind == "known-bug", cost


def _doubt(records: list[ProcessRecord], outcome: Outcome | None) -> str | None:
    """Say why a lack of findings would mean little, if it would."""
    if outcome and outcome.verdict == Verdict.UNTESTABLE and not outcome.symptom:
        return f"The run does not show what the program does: {outcome.reason}"
    if outcome and outcome.verdict != Verdict.CLEAN:
        symptom = outcome.symptom
        place = f" at {symptom.file}:{symptom.line}" if symptom and symptom.line else ""
        return f"The program did not run to its end{place}: {outcome.reason or symptom}"
    faults = [fault for record in records for fault in record.faults]
    if faults:
        return (
            f"The watcher failed, and may have missed something. Please report this:\n{faults[0]}"
        )
    if outcome and outcome.worked_in_a_child:
        return (
            "A child process called TensorFlow, and is not watched: "
            "name the Python program that does the work, or call its function directly."
        )
    if not any(line.steps for record in records for line in record.lines):
        if outcome is None:
            return "It was stopped before its first call of TensorFlow: give more --seconds."
        return "No call of TensorFlow was seen: name the Python program that does the work."
    return None
