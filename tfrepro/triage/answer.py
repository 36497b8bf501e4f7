"""What a triage found, as data and as a folder with a case and a reply."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tfrepro.corpus.causes import causes_of
from tfrepro.corpus.gpu_status import gpu_status_of
from tfrepro.corpus.proposals import ranges_of
from tfrepro.experiments import Boundary
from tfrepro.intake.folder import write_files
from tfrepro.intake.importer import case_files, described
from tfrepro.intake.report import BugReport
from tfrepro.model import Verdict
from tfrepro.model.documents import to_document
from tfrepro.source.rewriting import as_utf8
from tfrepro.triage.evidence import TriageEvidence
from tfrepro.triage.reply import PostedRun, as_posted, reply_of, summary_of


@dataclass(frozen=True, kw_only=True)
class Triage:
    """The answer to a report. Its fields are the keys of `tfrepro triage --json`."""

    verdict: Verdict
    release: str
    detail: str  # the symptom, or why there is no answer
    output: str  # the end of what the script printed
    claim: dict[str, str]  # its kind, its text, and the report's words
    summary: str  # such as "Reproduces on 2.21.0; fixed in 2.22.0."
    packages: list[str]  # that were added to the release
    latest: PostedRun | None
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
        document: dict[str, Any] = to_document(self)
        return document


def write_answer(report: BugReport, evidence: TriageEvidence, folder: Path) -> Triage:
    """Write the case, the shrunk script and the reply into `folder`, and sum them up."""
    first = as_posted(evidence.first)
    latest = as_posted(evidence.latest) if evidence.latest else None
    showing = [str(version) for version, shows in evidence.history.items() if shows]
    summary = summary_of(first, latest, showing, evidence.boundaries)
    packages = list(evidence.first.lab.options.extras)

    is_measured = evidence.bisection is not None
    if is_measured:
        ranges = ranges_of(evidence.history)
    else:
        ranges = [f"=={release}" for release in showing or [first.release]]
    files = case_files(report, evidence.reading, folder, ranges, packages, measured=is_measured)
    if evidence.shrunk:
        files["minimal.py"] = as_utf8(evidence.shrunk[0].reading.script)
    files["reply.md"] = reply_of(summary, evidence).encode(errors="replace")
    write_files(folder, files)

    causes, gpu_status = {}, {}
    for case in evidence.duplicates:
        causes[case.id] = [str(cause) for cause in causes_of(case)]
        if status := gpu_status_of(case):
            gpu_status[case.id] = str(status)
    return Triage(
        verdict=first.verdict,
        release=first.release,
        detail=first.detail,
        output=first.output,
        claim=described(evidence.reading.claim),
        summary=summary,
        packages=packages,
        latest=latest,
        boundaries=evidence.boundaries,
        duplicates=[case.id for case in evidence.duplicates],
        causes=causes,
        gpu_status=gpu_status,
        script=folder / "repro.py",
        minimal=folder / "minimal.py" if evidence.shrunk else None,
        reply=folder / "reply.md",
        notes=list(dict.fromkeys([*evidence.notes, *report.notes.changes])),
        interrupted=evidence.interrupted,
    )
