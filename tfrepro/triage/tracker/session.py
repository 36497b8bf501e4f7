"""Triages many reports, a release at a time, so that each release is imported once.

Each run is stored as it ends. So the same command carries on after Ctrl-C, and after a new release
it has only that one to run.
"""

import re
from collections.abc import Generator, Iterable
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

from tfrepro import destinations, progress
from tfrepro.corpus import list_cases
from tfrepro.corpus.lookup import entries_of
from tfrepro.errors import RateLimited, ToolError, UsageError
from tfrepro.intake.list_addresses import is_a_list
from tfrepro.model import Options, Verdict
from tfrepro.model.documents import to_document
from tfrepro.releases import Release, select
from tfrepro.results.resume import Shard
from tfrepro.storage import digest
from tfrepro.triage.evidence import TriageEvidence
from tfrepro.triage.inquiry import Inquiry
from tfrepro.triage.observing import Observations, Observer
from tfrepro.triage.reply import reply_of
from tfrepro.triage.session import (
    find_duplicates,
    first_verdict,
    for_a_stranger_s_code,
    with_the_newest,
)
from tfrepro.triage.tracker import listing, rows, table
from tfrepro.triage.tracker.listing import Listed
from tfrepro.triage.tracker.rows import StoredRow, TrackedReport
from tfrepro.triage.tracker.schedule import Job, Schedule
from tfrepro.trials import machine
from tfrepro.trials.lab import one_subject
from tfrepro.trials.pool import Labs

_MOST_JOBS = 8


@dataclass(frozen=True)
class Tracker:
    """The answer to many reports. Its fields are the keys of the command's JSON."""

    reports: list[TrackedReport]
    summary: str
    table: Path
    page: Path
    notes: list[str]  # why it stopped early
    interrupted: bool = False

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = to_document(self)
        for report in document["reports"]:
            for key in ("calls", "symptom", "url" if report["file"] else "file"):
                del report[key]
        return document


def triage_all(
    source: str | Path,
    tf: str | None = None,
    output: str | Path | None = None,
    *,
    quick: bool = False,
    trust: bool = False,
    shard: str | None = None,
    options: Options | None = None,
    corpus: Path | None = None,
) -> Tracker:
    """Triage the reports in a folder, or a list of issues on GitHub, into the folder `output`.

    It posts nothing. With `quick`, the newest release is not tried.
    """
    part = None if shard is None else Shard.parse(shard)
    is_an_address = is_a_list(str(source)) and not Path(source).is_dir()
    folder = Path(output) if output else _folder_for(source, is_an_address=is_an_address)
    stem = f"triage-{part.number}-of-{part.count}" if part else "triage"
    markdown, page = folder / f"{stem}.md", folder / f"{stem}.html"
    destinations.check_folder(folder, replacing=[markdown.name, page.name])
    if tf is not None:
        one_subject(tf, None)
    listed = (
        listing.issues_at(str(source))
        if is_an_address
        else listing.reports_in(Path(source), folder)
    )

    is_interrupted = False
    with Labs(for_a_stranger_s_code(options or Options(), trust=trust)) as pool:
        batch = _Batch(folder, pool, tf, corpus, is_quick=quick)
        try:
            batch.read(one for one in listed if not part or part.takes(one.name))
            batch.run()
        except KeyboardInterrupt:
            is_interrupted = True
            batch.notes.append("It was interrupted. The same command carries on.")
    found = rows.with_duplicates(row for row in batch.rows.values() if row)
    folder.mkdir(parents=True, exist_ok=True)
    data = table.data_of(found, batch.notes)
    destinations.save_document(markdown, table.as_markdown, data)
    destinations.save_document(page, table.as_page, data)
    return Tracker(found, table.counts_of(found), markdown, page, batch.notes, is_interrupted)


def _folder_for(source: str | Path, *, is_an_address: bool) -> Path:
    name = str(source).partition("github.com/")[2] if is_an_address else Path(source).resolve().name
    return Path("triaged_" + (re.sub(r"\W+", "_", name).strip("_")[:80] or "reports"))


class _Batch:
    """The reports that are still to be run, and the rows of those that are done."""

    def __init__(
        self, folder: Path, pool: Labs, tf: str | None, corpus: Path | None, *, is_quick: bool
    ) -> None:
        self._folder, self._pool, self._tf = folder, pool, tf
        self._cases, self._entries = list_cases(corpus), entries_of(corpus)
        self._newest = None if is_quick else select("latest")[0]
        self._asked = digest(metadata.version("tfrepro"), tf, str(self._newest), pool.options.flags)
        self._schedule = Schedule()
        self.rows: dict[str, TrackedReport | None] = {}  # in the order of the list
        self.notes: list[str] = []

    def read(self, reports: Iterable[Listed]) -> None:
        """Read each report, up to its first run. If GitHub stops answering, those at hand go on."""
        try:
            for listed in reports:
                self.rows[listed.name] = None
                self._schedule.add(self._job(listed))
        except ToolError as error:
            if not any(self.rows.values()) and not self._schedule:
                raise
            self.notes.append(f"The list is not complete. {error}")

    def run(self) -> None:
        """Go down from the newest release, since a report that needs another needs an older one."""
        if self._newest:
            self._pool.keep_open(self._pool.of(self._newest))
        jobs = 1 if self._pool.options.device == "gpu" else min(machine.cores(), _MOST_JOBS)
        self._schedule.run(jobs, self._announce)

    def _announce(self, release: Release, count: int) -> None:
        done = sum(map(bool, self.rows.values()))
        progress.say(f"{release}: {count} to try, and {done} of {len(self.rows)} are done")

    def _job(self, listed: Listed) -> Job:
        """Make a report's row, unless the last triage's still holds."""
        path, key = (
            self._folder / "state" / f"{listed.id}.json",
            digest(self._asked, listed.version),
        )
        stored = StoredRow.read(path)
        if stored and stored.key == key and self._has_its_reply(stored.row):
            self.rows[listed.name] = replace(stored.row, file=listed.file)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        known = Observations(path.with_suffix(".jsonl"))
        try:
            row, is_final = yield from self._triage(listed, known)
        except RateLimited:
            raise
        except Exception as error:  # one report must not end them all
            self.rows[listed.name] = rows.row_without_a_run(listed, error, Verdict.ERROR)
            return
        self.rows[listed.name] = row = rows.with_its_change(row, stored.row) if stored else row
        StoredRow(key if is_final else "", row).write(path)

    def _triage(
        self, listed: Listed, known: Observations
    ) -> Generator[Release | None, None, tuple[TrackedReport, bool]]:
        """Give a report's row, and whether another try would give the same."""
        try:
            report = listed.read()
        except UsageError as error:
            return rows.row_without_a_run(listed, error, Verdict.UNTESTABLE), True
        inquiry = Inquiry(report, Observer(self._pool, report.program, known), is_alone=False)
        evidence = yield from first_verdict(inquiry, self._tf)
        if self._newest:
            yield None
            yield from with_the_newest(evidence)
        evidence.duplicates = find_duplicates(evidence, self._cases, self._entries)
        row = replace(rows.row_of(listed, evidence), reply=self._write_reply(listed, evidence))
        return row, all(judgement.observation.has_run for judgement in evidence.judgements)

    def _has_its_reply(self, row: TrackedReport) -> bool:
        """Say whether a stored row's reply is in this folder, as it is not if a shard wrote it."""
        reply = Path(row.reply) if row.reply else None
        return reply is None or (reply.parent == self._folder / "replies" and reply.exists())

    def _write_reply(self, listed: Listed, evidence: TriageEvidence) -> str:
        """Write the reply, and beside the last one if the user has edited that."""
        (self._folder / "replies").mkdir(exist_ok=True)
        path = destinations.free_name(self._folder / "replies" / f"{listed.id}.md")
        destinations.save_document(path, str, reply_of(evidence))
        return str(path)
