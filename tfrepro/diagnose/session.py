"""A diagnosis from start to end: run the target once under the watcher, and judge its record."""

import contextlib
import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from tfrepro import destinations, progress
from tfrepro.corpus.concerns import OBSERVED_FILE, record_run
from tfrepro.corpus.lookup import entries_of
from tfrepro.corpus.matching import FailingScript, KnownBugs
from tfrepro.diagnose import page
from tfrepro.diagnose.findings import Diagnosis, Finding
from tfrepro.diagnose.known_bugs import advice_of, conditions_to_watch, triggered_bugs
from tfrepro.diagnose.leaks import Leaks
from tfrepro.diagnose.record import Record
from tfrepro.diagnose.slowness import Slowness, start_of
from tfrepro.errors import ToolError, UsageError
from tfrepro.model import Options, Outcome, Verdict
from tfrepro.model.secrets import without_values
from tfrepro.render.page import fill
from tfrepro.source import notebook
from tfrepro.source.imported import imported_folder_of
from tfrepro.source.script import Source
from tfrepro.targets import Name, Target, resolve_one
from tfrepro.trials.lab import Lab, one_subject
from tfrepro.trials.trial import Prelude, checked

_NO_LIMIT = 30 * 24 * 3600.0
_GRACE = 60.0  # after --seconds, for a program that is stuck where the watcher cannot stop it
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
    if seconds is not None and not 0 < seconds < _NO_LIMIT:
        raise UsageError(f"--seconds is {seconds}: give a time above 0, or leave it out.")
    if output is not None:
        _check_destination(Path(output))
    if record and resolved.case:
        destinations.check_writable(resolved.case.folder / OBSERVED_FILE)
    resolved.require_python()
    with Lab(one_subject(tf, python), options) as lab:
        examination = Examination(resolved.program, lab, corpus)
        found = examination.run(seconds)
    if output is not None:
        data = page.data_of(found, examination.source_of)
        render = functools.partial(fill, "run.html", ["run.js"])
        destinations.save_document(Path(output), render, data)
    if record and resolved.case and (found.records or found.symptom):
        record_run(resolved.case, found.release, {op for each in found.records for op in each.ops})
    return found


def _check_destination(path: Path) -> None:
    if path.suffix != ".html" or path.is_dir():
        raise UsageError(f"{path} names no page: give a file that ends in .html.")
    destinations.check_file(path)


class _Stopped(Exception):
    """The watcher has given its last report, and the program would go on."""


class Examination:
    def __init__(self, program: Target, lab: Lab, corpus: Path | None = None) -> None:
        self._program, self._lab = program, lab
        self._main = program.source
        self._folder = program.folder
        self._known = KnownBugs(entries_of(corpus), lab.version, lab.options.device)
        self.outcome: Outcome | None = None  # of the run, unless it was stopped
        self.source_of = functools.cache(self._read)

    def run(self, seconds: float | None = None, *, fresh: bool = True) -> Diagnosis:
        """In a fork, which is not `fresh`, the import is neither paid for nor measured."""
        records, outcome = self._watch(seconds, fresh)
        self.outcome = outcome
        if outcome and outcome.verdict == Verdict.ERROR:
            raise ToolError(outcome.reason)
        findings = [each for record in records for each in self._judge(record)]
        findings += self._known_failure(outcome) if outcome else []
        findings.sort(key=_cost, reverse=True)
        cells = (self._cell_of(each) for each in findings)
        return Diagnosis(
            target=self._program.name,
            release=str(self._lab.version),
            findings=list(map(self._with_gpu_status, findings)),
            seconds=round(sum(each.seconds for each in records), 3),
            stopped=outcome is None,
            start=start_of(records[0]) if records else {},
            doubt=_doubt(records, outcome),
            notes=list(dict.fromkeys(filter(None, cells))),
            symptom=outcome.symptom if outcome else None,
            records=records,
        )

    def _watch(self, seconds: float | None, fresh: bool) -> tuple[list[Record], Outcome | None]:
        """Give a record for each process, and how the program ended unless it was stopped."""
        lab, records = self._lab, dict[int, Record]()

        def hear(message: Any) -> None:
            record = checked(message, Record)
            records[record.pid] = record
            if record.end == "stopped":
                raise _Stopped

        conditions = conditions_to_watch(self._known)
        arguments = f"note, folder, imported_after, {seconds!r}, {conditions!r}"
        prelude = Prelude(
            f"from _tfrepro import watch\nwatch.start({arguments})", hear, alters=False
        )
        timeout = lab.options.timeout or (seconds + _GRACE if seconds else _NO_LIMIT)
        lab.prepare()
        progress.say(f"Watching {self._program.name} on {lab.title}")
        outcome = None
        try:
            with contextlib.suppress(_Stopped):
                outcome = self._program.run(
                    lab.beginning_with(prelude), fresh=fresh, timeout=timeout
                )
        except KeyboardInterrupt:
            if not records:
                raise
        return list(map(_as_the_user_names_it, records.values())), outcome

    def _judge(self, record: Record) -> Iterator[Finding]:
        slowness = Slowness(record, self._known, self._code_at)
        leaks = Leaks(record, self._known, self.source_of)
        imports = re.search(r"(?m)^\s*(import|from) (tensorflow|keras)", self._main.text)
        line = self._main.text.count("\n", 0, imports.end() if imports else 0) + 1
        found = [*slowness.findings(), *leaks.findings(), *triggered_bugs(self._known, record)]
        for each in (*found, *slowness.slow_import(self._main.path.name, line)):
            yield replace(each, evidence=without_values(each.evidence, self._lab.options.variables))

    def _known_failure(self, outcome: Outcome) -> Iterable[Finding]:
        symptom = outcome.symptom
        if not (symptom and symptom.line and outcome.verdict == Verdict.REPRODUCED):
            return []
        if symptom.is_own_check or symptom.kind == "timeout":  # those say too little
            return []
        source = self.source_of(symptom.file) or self._main
        same = self._known.likeliest(FailingScript(source.text, symptom))
        if same is None:
            return []
        found = Finding(
            kind="known-bug",
            file=symptom.file,
            line=symptom.line,
            evidence=f"{same.title}. The program failed here as that case does: {symptom}",
            advice=advice_of(same),
            case=same.id,
        )
        return [found]

    def _with_gpu_status(self, finding: Finding) -> Finding:
        cited = (entry.gpu_status for entry in self._known.entries if entry.id == finding.case)
        return replace(finding, gpu_status=next(cited, None))

    def _read(self, file: str) -> Source | None:
        if Path(file).name == self._main.path.name and self._main.path.suffix == ".ipynb":
            return self._main
        path = (self._folder / file).resolve()
        # A sandboxed program names the file, and must not get any other shown.
        is_sandboxed = self._lab.options.sandbox or imported_folder_of(self._main.path)
        may_show = path.is_relative_to(self._folder.resolve()) or not is_sandboxed
        with contextlib.suppress(UsageError, OSError):
            return Source(path) if may_show and path.is_file() else None
        return None

    def _code_at(self, file: str, line: int) -> str:
        source = self.source_of(file)
        return source.frame_at(line).text if source else ""

    def _cell_of(self, finding: Finding) -> str:
        source = self.source_of(finding.file) if finding.file.endswith(".ipynb") else None
        cell = next(notebook.notes_on(source.text, finding.line), "") if source else ""
        code = self._code_at(finding.file, finding.line).partition("\n")[0]
        return f"{finding.place} is {cell}: {code}" if cell.startswith("in ") else ""


def _as_the_user_names_it(record: Record) -> Record:
    for line in record.lines:
        line.file = record.name_of(line.file)
        for blame in line.blamed:
            blame.stack = [(record.name_of(file), number) for file, number in blame.stack]
        for growth in line.growth:
            growth.maker = growth.maker and (record.name_of(growth.maker[0]), growth.maker[1])
    return record


def _cost(finding: Finding) -> tuple[bool, bool, float]:
    """A wrong result is costlier than any time."""
    cost = finding.seconds + finding.bytes / _BYTES_A_SECOND
    return not finding.possible, finding.kind == "known-bug", cost


def _doubt(records: list[Record], outcome: Outcome | None) -> str | None:
    if outcome and outcome.verdict == Verdict.UNTESTABLE and not outcome.symptom:
        return f"The run does not show what the program does: {outcome.reason}"
    if outcome and outcome.verdict != Verdict.CLEAN:
        symptom = outcome.symptom
        place = f" at {symptom.file}:{symptom.line}" if symptom and symptom.line else ""
        return f"The program did not run to its end{place}: {outcome.reason or symptom}"
    for fault in (each for record in records for each in record.faults):
        return f"The watcher failed, and may have missed something. Please report this:\n{fault}"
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
