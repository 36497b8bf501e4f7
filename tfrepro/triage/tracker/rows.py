"""One row of the table: what to do with a report, and what has changed since the last triage."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import msgspec

from tfrepro.corpus.lookup import calls_in
from tfrepro.errors import TfreproError, UsageError
from tfrepro.intake.importer import described
from tfrepro.model import Verdict
from tfrepro.model.symptom import stable_words
from tfrepro.output import files
from tfrepro.output.scrubbing import with_homes
from tfrepro.triage.answer import ReportVerdict, verdict_of
from tfrepro.triage.behaviours import key_of
from tfrepro.triage.evidence import TriageEvidence
from tfrepro.triage.reply import request_of
from tfrepro.triage.tracker.listing import Listed

Status = Literal["fixed", "still there", "as reported", "duplicate", "needs information"]

_FORMAT, _VERSION = "tfrepro_triaged", 1
_SAY_NOTHING_OF_A_BUG = {
    *("constant", "Variable", "convert_to_tensor", "numpy", "array", "shape", "ones", "zeros"),
    *("GradientTape", "gradient", "watch", "function", "Session", "run", "math", "ops", "keras"),
    *("layers", "nn", "float32", "random", "normal", "uniform", "round", "tolist", "__version__"),
}


@dataclass(frozen=True, kw_only=True)
class TrackedReport(ReportVerdict):
    """The answer to one report of many. It has a `file` or a `url`."""

    file: str | None = None
    url: str | None = None
    title: str = ""
    status: Status
    same_as: str | None = None  # the file or the address of an earlier report
    needs: str = ""  # what to ask the reporter for
    change: str = ""  # that the newest release has brought
    reply: str | None = None  # its path
    # What tells its bug from another: the library's names that it uses, and what was seen.
    calls: list[str] = field(default_factory=list)
    symptom: str = ""

    @property
    def name(self) -> str:
        return self.url or self.file or ""


def row_of(listed: Listed, evidence: TriageEvidence) -> TrackedReport:
    witness, latest = evidence.inquiry.witness, evidence.latest
    status: Status = "needs information"
    if witness and latest and latest.verdict.is_decided:
        status = "still there" if latest.shows else "fixed"
    elif evidence.first.shows and not latest:
        status = "as reported"
    symptom = ""
    if witness and witness.claim:
        is_an_error = witness.claim.kind == "exception"
        symptom = (
            " ".join(stable_words(witness.detail)[:12]) if is_an_error else str(key_of(witness))
        )
    return TrackedReport(
        **vars(verdict_of(evidence)),
        file=listed.file,
        url=listed.url,
        title=listed.title or evidence.inquiry.report.title,
        status=status,
        needs=request_of(evidence) if status == "needs information" else "",
        calls=sorted(calls_in(evidence.inquiry.reading.code) - _SAY_NOTHING_OF_A_BUG),
        symptom=symptom,
    )


def row_without_a_run(listed: Listed, error: Exception, verdict: Verdict) -> TrackedReport:
    """Make the row of a report that has no script, or that tfrepro has failed on."""
    told = str(error) if isinstance(error, TfreproError) else f"tfrepro has failed: {error!r}"
    return TrackedReport(
        verdict=verdict,
        release="",
        detail=told,
        claim=described(None),
        summary=told,
        file=listed.file,
        url=listed.url,
        title=listed.title,
        status="needs information",
        needs="a script that shows it" if verdict == Verdict.UNTESTABLE else "",
    )


def with_duplicates(rows: Iterable[TrackedReport]) -> list[TrackedReport]:
    """Point each report to the first that has the same trouble, in the same calls, for as long."""
    firsts: dict[tuple[object, ...], list[TrackedReport]] = {}
    marked = []
    for row in rows:
        earlier = [firsts.setdefault((row.status, call), []) for call in row.calls if row.symptom]
        first = next((one for group in earlier for one in group if _are_one_bug(one, row)), None)
        marked.append(replace(row, status="duplicate", same_as=first.name) if first else row)
        for group in [] if first else earlier:
            group.append(row)
    return marked


def _are_one_bug(one: TrackedReport, other: TrackedReport) -> bool:
    ours, theirs = set(one.calls), set(other.calls)
    is_mostly_shared = 2 * len(ours & theirs) >= len(ours | theirs)
    is_one_case = bool(one.duplicates) and one.duplicates == other.duplicates
    return is_mostly_shared and (one.symptom == other.symptom or is_one_case)


@dataclass(frozen=True)
class StoredRow:
    """A row as the last triage left it, with all that it depends on."""

    key: str
    row: TrackedReport

    @classmethod
    def read(cls, path: Path) -> "StoredRow | None":
        with contextlib.suppress(FileNotFoundError, msgspec.MsgspecError, KeyError, TypeError):
            record = msgspec.json.decode(path.read_bytes())
            if record[_FORMAT] > _VERSION:
                raise UsageError(f"{path} is from a newer tfrepro: upgrade, or give another -o.")
            return msgspec.convert(with_homes(record), cls)
        return None

    def write(self, path: Path) -> None:
        files.write_lines(path, [{_FORMAT: _VERSION, **msgspec.to_builtins(self)}])


def with_its_change(new: TrackedReport, old: TrackedReport) -> TrackedReport:
    """Say what a new release has brought, such as "still there on 2.22.0, and fixed on 2.23.0"."""
    if not (old.latest and new.latest):
        return new
    then, now = old.latest.release, new.latest.release
    if then == now:
        return replace(new, change=old.change)
    if old.status != new.status:
        return replace(new, change=f"{old.status} on {then}, and {new.status} on {now}")
    if new.behaviours[1:] and new.behaviours[-1].releases == now:
        is_other = [before.text for before in old.behaviours[-1:]] != [new.behaviours[-1].text]
        is_news = is_other and new.status == "needs information"
        return replace(new, change=f"on {now} it {new.behaviours[-1].text}") if is_news else new
    return new
