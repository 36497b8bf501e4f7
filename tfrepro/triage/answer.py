"""What a triage found, as data and as a folder with a case and a reply."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tfrepro.claims.reading import Reading
from tfrepro.claims.writing import script_of
from tfrepro.corpus.causes import causes_of
from tfrepro.corpus.gpu_status import gpu_status_of
from tfrepro.corpus.proposals import ranges_of
from tfrepro.experiments import Boundary
from tfrepro.intake.folder import write_files
from tfrepro.intake.importer import case_files, described
from tfrepro.model import Verdict
from tfrepro.model.documents import to_document
from tfrepro.source.rewriting import as_utf8
from tfrepro.triage.behaviours import Behaviour, behaviours_of
from tfrepro.triage.evidence import TriageEvidence
from tfrepro.triage.reply import PostedRun, as_posted, reply_of, summary_of


@dataclass(frozen=True)
class Complaint:
    """One of the things that a report complains of, with its own verdicts."""

    kind: str
    text: str
    words: str
    verdict: Verdict
    latest: Verdict | None


@dataclass(frozen=True, kw_only=True)
class ReportVerdict:
    """What was found of one report."""

    verdict: Verdict
    release: str
    detail: str  # what was seen, or why there is no answer
    output: str = ""  # the end of what the script printed
    claim: dict[str, str]  # its kind, its text, and the report's words
    summary: str  # such as "Reproduces on 2.21.0; fixed in 2.22.0."
    complaints: list[Complaint] = field(default_factory=list)
    behaviours: list[Behaviour] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)  # that were added to the release
    keras: str | None = None  # its version there
    latest: PostedRun | None = None
    duplicates: list[str] = field(default_factory=list)  # the ids of cases
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Triage(ReportVerdict):
    """The answer to a report. Its fields are the keys of `tfrepro triage --json`."""

    boundaries: list[Boundary]
    causes: dict[str, list[str]] = field(default_factory=dict)  # by id, what is known of theirs
    gpu_status: dict[str, str] = field(default_factory=dict)  # of those that need a GPU
    script: Path
    minimal: Path | None
    reply: Path
    interrupted: bool = False  # by Ctrl-C, after the verdict

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = to_document(self)
        return document


def verdict_of(evidence: TriageEvidence) -> ReportVerdict:
    first, report = as_posted(evidence.first), evidence.inquiry.report
    latest = as_posted(evidence.latest) if evidence.latest else None
    complaints = [
        Complaint(
            **described(group[0]),
            verdict=evidence.first.of_only(group).verdict
            if evidence.complaints[1:]
            else first.verdict,
            latest=evidence.latest.of_only(group).verdict if evidence.latest else None,
        )
        for group in evidence.complaints
    ]
    return ReportVerdict(
        verdict=first.verdict,
        release=first.release,
        detail=first.detail,
        output=first.output,
        claim=described(evidence.claim),
        summary=summary_of(first, latest, evidence.showing, evidence.boundaries),
        complaints=complaints,
        behaviours=behaviours_of(evidence.judgements),
        packages=list(evidence.first.lab.options.extras),
        keras=evidence.first.observation.keras,
        latest=latest,
        duplicates=[case.id for case in evidence.duplicates],
        notes=list(dict.fromkeys([*evidence.assumptions, *evidence.notes, *report.notes.changes])),
    )


def write_answer(evidence: TriageEvidence, folder: Path) -> Triage:
    """Write the case, the shrunk script and the reply into `folder`, and sum them up."""
    found, reading = verdict_of(evidence), _as_settled(evidence.inquiry.reading)
    ranges = [f"=={release}" for release in evidence.showing or [found.release]]
    if evidence.is_bisected:
        ranges = ranges_of(evidence.history)
    files = case_files(
        evidence.inquiry.report,
        reading,
        folder,
        ranges,
        found.packages,
        measured=evidence.is_bisected,
    )
    if evidence.shrunk:
        files["minimal.py"] = as_utf8(script_of(evidence.shrunk[0].reading))
    files["reply.md"] = reply_of(evidence).encode(errors="replace")
    write_files(folder, files)
    statuses = {case.id: gpu_status_of(case) for case in evidence.duplicates}
    return Triage(
        **vars(found),
        boundaries=evidence.boundaries,
        causes={case.id: list(map(str, causes_of(case))) for case in evidence.duplicates},
        gpu_status={case: str(status) for case, status in statuses.items() if status},
        script=folder / "repro.py",
        minimal=folder / "minimal.py" if evidence.shrunk else None,
        reply=folder / "reply.md",
        interrupted=evidence.interrupted,
    )


def _as_settled(reading: Reading) -> Reading:
    """Keep the claims that were seen to hold, if any were."""
    seen = tuple(claim for claim in reading.claims if claim.check.witnessed)
    return replace(reading, claims=seen or reading.claims)
