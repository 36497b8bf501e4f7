"""A triage from start to end: read the report, try it, look it up, and write the folder."""

import itertools
import re
from dataclasses import replace
from pathlib import Path

from tfrepro import containment
from tfrepro.claims.reading import expression_claim
from tfrepro.corpus import Case, list_cases
from tfrepro.corpus.causes import causes_of
from tfrepro.corpus.gpu_status import gpu_status_of
from tfrepro.corpus.lookalikes import with_the_same_history
from tfrepro.corpus.proposals import ranges_of
from tfrepro.errors import ToolError
from tfrepro.intake import folder as layout
from tfrepro.intake.importer import case_files, described
from tfrepro.intake.report import BugReport, read_report
from tfrepro.model import Options
from tfrepro.source.rewriting import as_utf8
from tfrepro.triage import venues
from tfrepro.triage.answer import Triage, reply_of, seen_in, summary_of
from tfrepro.triage.hearing import Hearing
from tfrepro.triage.inquiry import Inquiry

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
    folder = Path(output) if output is not None else _new_folder(str(source))
    layout.check_free(folder)
    cases = list_cases(corpus)  # a wrong path must not cost a verdict
    own = None if claim is None else expression_claim(claim)
    report, given = read_report(source), options or Options()
    trust = trust or given.trust
    options = replace(
        given, sandbox=given.sandbox or not trust, trust=trust, timeout=given.timeout or _TIMEOUT
    )
    if not trust:
        containment.require_for_strangers()
    with Inquiry(report, Hearing(report, own), options) as inquiry:
        duplicates: list[Case] = []
        interrupted = False
        try:
            inquiry.decide(venues.venues_of(report, tf))
            if not quick:
                _follow_up(inquiry)
            duplicates = _duplicates(report, inquiry, cases)
        except KeyboardInterrupt:
            if not inquiry.has_a_verdict:
                raise
            interrupted = True
            inquiry.notes.append("It was interrupted, so this is only what was known by then.")
        return replace(_write(report, inquiry, folder, duplicates), interrupted=interrupted)


def _follow_up(inquiry: Inquiry) -> None:
    try:
        inquiry.try_the_newest()
        inquiry.bisect()
        inquiry.shrink()
    except ToolError as error:  # the verdict stands
        inquiry.notes.append(f"It stopped early. {error}")


def _new_folder(source: str) -> Path:
    stem = re.sub(r"\W+", "_", Path(source.partition("#")[0]).stem).strip("_")[:50] or "report"
    names = (f"triaged_{stem}" + f"_{number}" * (number > 1) for number in itertools.count(1))
    return next(path for path in map(Path, names) if not path.exists())


def _duplicates(report: BugReport, inquiry: Inquiry, cases: list[Case]) -> list[Case]:
    found = [each for each in cases if each.url and each.url == report.thread.url]
    if inquiry.shown:
        code, claim = inquiry.reading.code, inquiry.reading.claim
        words = f"{report.title} {claim.words}"
        found += with_the_same_history(words, code, claim.kind, inquiry.shows, cases)
    return list(dict.fromkeys(found))


def _write(report: BugReport, inquiry: Inquiry, folder: Path, duplicates: list[Case]) -> Triage:
    lab, shows = inquiry.first.lab, inquiry.shows
    first, latest = seen_in(inquiry.first), seen_in(inquiry.latest) if inquiry.latest else None
    showing = [str(version) for version, does in shows.items() if does]
    packages, is_measured = list(lab.options.extras), bool(inquiry.bisection)
    ranges = ranges_of(shows) if is_measured else [f"=={v}" for v in showing or [first.release]]
    files = case_files(report, inquiry.reading, folder, ranges, packages, measured=is_measured)
    minimal = inquiry.shrunk[0].reading if inquiry.shrunk else None
    if minimal:
        files["minimal.py"] = as_utf8(minimal.script)
    found = Triage(
        verdict=first.verdict,
        release=first.release,
        detail=first.detail,
        output=first.output,
        claim=described(inquiry.reading.claim),
        summary=summary_of(first, latest, showing, inquiry.boundaries),
        packages=packages,
        latest=latest,
        boundaries=inquiry.boundaries,
        duplicates=[case.id for case in duplicates],
        causes={case.id: list(map(str, causes_of(case))) for case in duplicates},
        gpu_status={case.id: status for case in duplicates if (status := gpu_status_of(case))},
        script=folder / "repro.py",
        minimal=folder / "minimal.py" if minimal else None,
        reply=folder / "reply.md",
        notes=list(dict.fromkeys([*inquiry.notes, *report.notes.changes])),
    )
    runs = inquiry.shrunk or [each for each in (inquiry.first, inquiry.latest) if each]
    reply = reply_of(found, runs, minimal.code if minimal else "", duplicates)
    layout.write_files(folder, files | {"reply.md": reply.encode(errors="replace")})
    return found
