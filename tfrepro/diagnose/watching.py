"""Runs a program once under the watcher, and collects what that reports."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfrepro import progress
from tfrepro.corpus.lookup import entries_of
from tfrepro.corpus.matching import KnownBugs
from tfrepro.diagnose.known_bugs import conditions_to_watch
from tfrepro.diagnose.record import ProcessRecord
from tfrepro.diagnose.sources import ProgramSources
from tfrepro.errors import ToolError
from tfrepro.model import Outcome, Verdict
from tfrepro.targets import Target
from tfrepro.trials.lab import Lab
from tfrepro.trials.trial import Prelude, checked

NO_LIMIT = 30 * 24 * 3600.0
_GRACE = 60.0  # after --seconds, for a program that is stuck where the watcher cannot stop it


@dataclass(frozen=True, kw_only=True)
class WatchedRun:
    """One run of a program, with all that it takes to judge it."""

    program: Target
    lab: Lab
    sources: ProgramSources
    known: KnownBugs  # whose triggers were watched for
    records: list[ProcessRecord]  # one for each process
    outcome: Outcome | None  # unless it was stopped

    @property
    def ops(self) -> set[str]:
        return {op for record in self.records for op in record.ops}


class _Stopped(Exception):
    """The watcher has given its last report, and the program would go on."""


def watch(
    program: Target,
    lab: Lab,
    seconds: float | None = None,
    *,
    fresh: bool = True,
    corpus: Path | None = None,
) -> WatchedRun:
    """Watch a program to its end, or for `seconds`. Only if `fresh` is the import measured."""
    known = KnownBugs(entries_of(corpus), lab.version, lab.options.device)
    records: dict[int, ProcessRecord] = {}

    def hear(message: Any) -> None:
        record = checked(message, ProcessRecord)
        records[record.pid] = record
        if record.end == "stopped":
            raise _Stopped

    arguments = f"note, folder, imported_after, {seconds!r}, {conditions_to_watch(known)!r}"
    prelude = Prelude(f"from _tfrepro import watch\nwatch.start({arguments})", hear, alters=False)
    timeout = lab.options.timeout or (seconds + _GRACE if seconds else NO_LIMIT)
    lab.prepare()
    progress.say(f"Watching {program.name} on {lab.title}")
    outcome = None
    try:
        with contextlib.suppress(_Stopped):
            outcome = program.run(lab.beginning_with(prelude), fresh=fresh, timeout=timeout)
    except KeyboardInterrupt:
        if not records:
            raise
    if outcome and outcome.verdict == Verdict.ERROR:
        raise ToolError(outcome.reason)
    for record in records.values():
        _use_the_user_s_names(record)
    return WatchedRun(
        program=program,
        lab=lab,
        sources=ProgramSources(program, sandboxed=lab.options.sandbox),
        known=known,
        records=list(records.values()),
        outcome=outcome,
    )


def _use_the_user_s_names(record: ProcessRecord) -> None:
    """Name each file from the program's folder, and not from the trial's."""
    for line in record.lines:
        line.file = record.name_of(line.file)
        for blame in line.blamed:
            blame.stack = [(record.name_of(file), number) for file, number in blame.stack]
        for growth in line.growth:
            if growth.maker:
                file, number = growth.maker
                growth.maker = record.name_of(file), number
