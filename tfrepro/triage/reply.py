"""Words what a triage found: in one sentence for its user, and as a reply for the reporter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tfrepro.checks.agreement import Disagrees
from tfrepro.checks.findings import OPEN, RIGHT, SHOWS
from tfrepro.claims.claim import DoubtKind
from tfrepro.claims.outline import outline_of
from tfrepro.experiments import Boundary
from tfrepro.experiments.history import where_it_changes
from tfrepro.experiments.packages import title_of
from tfrepro.model import Missing, Verdict
from tfrepro.model.logs import without_noise
from tfrepro.output.scrubbing import for_file
from tfrepro.releases import packed
from tfrepro.render.markdown import link_of
from tfrepro.render.templates import render
from tfrepro.results.privacy import Scrubber
from tfrepro.triage.behaviours import behaviours_of, text_of
from tfrepro.triage.discovery import failure_in
from tfrepro.triage.evidence import TriageEvidence
from tfrepro.triage.judging import Judgement

_MOST_OUTPUT_LINES, _LONGEST_LINE, _MOST_SCRIPT_LINES = 12, 300, 30
_IN_WORDS = {
    Verdict.REPRODUCED: "reproduces on",
    Verdict.CLEAN: "does not reproduce on",
    Verdict.UNTESTABLE: "cannot be tested on",
}
_A_WHOLE_SCRIPT = "a script that runs by itself, from its imports on"
_REQUESTS = {
    Missing.FILE: "a script that makes its own data, as this one reads a file that we do not have",
    Missing.NETWORK: "a script that makes its own data, as this one downloads something",
    Missing.PACKAGE: "the packages that the script needs, with their versions, or a script without",
    Missing.DEVICE: "whether it also happens on a CPU, as the device that it needs was not there",
    Missing.TIME: "a script that shows it within a minute",
    Missing.API: "the exact version of TensorFlow, as this one lacks what the script uses",
}


@dataclass(frozen=True)
class PostedRun:
    """What may be posted of a run: it is short, and has no secret and no path of this machine."""

    release: str
    verdict: Verdict
    detail: str  # what was seen, or why there is no answer
    output: str


def as_posted(run: Judgement) -> PostedRun:
    """Keep of a run what may be posted."""
    seen = run.observation
    echoed = [e["text"] for e in seen.transcript.of_kind("shown") if e["how"] == "expression"]
    output = without_noise(seen.stdout) or "\n".join(echoed)
    return PostedRun(run.release, run.verdict, _scrubbed(run.detail, run), _cut(output, run))


def _scrubbed(text: str, run: Judgement) -> str:
    return Scrubber(dict(run.lab.options.variables))(text, names=False)


def _cut(output: str, run: Judgement) -> str:
    whole = _scrubbed(output, run)  # before a secret is cut in half
    lines = [line[:_LONGEST_LINE] for line in whole.strip("\n").splitlines()]
    if len(lines) > _MOST_OUTPUT_LINES:
        lines = ["...", *lines[-_MOST_OUTPUT_LINES:]]
    return "\n".join(lines)


def summary_of(
    first: PostedRun,
    latest: PostedRun | None,
    showing: Sequence[str],
    boundaries: Sequence[Boundary],
) -> str:
    """Sum a triage up in a sentence. `showing` has the releases with the bug, the oldest first."""
    clauses = []
    if first.verdict != Verdict.REPRODUCED:
        clauses.append(_in_words(first))
    if showing:
        clauses.append(_where_it_shows(first, showing, boundaries))
    for boundary in boundaries:
        within = "".join(f" ({_start_of(inner)})" for inner in boundary.within)
        clauses.append(boundary.headline + within)
    if latest and latest.verdict == Verdict.REPRODUCED:
        named = [showing[0], *(boundary.after for boundary in boundaries)]
        if latest.release not in named:
            clauses.append(f"still does on {latest.release}, {packed.qualify('the newest')}")
    elif latest:
        is_fixed = bool(boundaries) and boundaries[-1].change == "fixed"
        if not (is_fixed and latest.verdict == Verdict.CLEAN):
            clauses.append(_in_words(latest))
    text = "; ".join(dict.fromkeys(clauses))
    return f"{text[0].upper()}{text[1:]}."


def _where_it_shows(
    first: PostedRun, showing: Sequence[str], boundaries: Sequence[Boundary]
) -> str:
    has_a_start = bool(boundaries) and boundaries[0].change == "introduced"
    if len(showing) > 1 and not has_a_start:
        return f"reproduces as far back as {showing[0]}"
    return f"reproduces on {first.release if first.release in showing else showing[0]}"


def _in_words(run: PostedRun) -> str:
    return f"{_IN_WORDS.get(run.verdict, 'is undecided on')} {run.release}"


def reply_of(evidence: TriageEvidence) -> str:
    """Write the reply. It has none of tfrepro's terms, and calls nothing a bug."""
    then = evidence.inquiry.witness or evidence.first
    runs = evidence.shrunk or [run for run in (then, evidence.first, evidence.latest) if run]
    script = runs[0].reading.code.strip()
    is_short = len(script.splitlines()) <= _MOST_SCRIPT_LINES
    options, judgements = then.lab.options, evidence.judgements
    setting = [f"Run on the {options.device.upper()}", then.lab.setup.machine["platform"]]
    return render(
        "triage_reply.md.j2",
        headline=" ".join(_headline(evidence)),
        behaviours=behaviours_of(judgements),
        tried=list(dict.fromkeys(run.release for run in judgements if run.observation.has_run)),
        complaints=list(_each_complaint(evidence)),
        script=script if is_short else "",
        is_shortened=runs[0].reading.code != then.reading.code,
        logs={_with_keras(run): _log_of(run) for run in runs if run.observation.has_run},
        changes=[
            (_named(boundary, boundary.before), boundary.after, boundary.compare)
            for outer in evidence.boundaries
            for boundary in outer.within or [outer]
            if boundary.compare
        ],
        known=list(_what_is_known(evidence)),
        request=request_of(evidence),
        assumed=list(_assumptions(evidence)),
        untried=[run.release for run in judgements if _could_not_be_tried(run)],
        setting=for_file(", ".join([*setting, *(f"with {extra}" for extra in options.extras)])),
    )


def _could_not_be_tried(run: Judgement) -> bool:
    return run.verdict == Verdict.UNTESTABLE and bool(run.observation.obstacle)


def _named(boundary: Boundary, version: str) -> str:
    return f"{title_of(boundary.package or 'tensorflow')} {version}"


def _with_keras(run: Judgement) -> str:
    keras = run.observation.keras
    return f"TensorFlow {run.release}" + (f" with Keras {keras}" if keras else "")


def _headline(evidence: TriageEvidence) -> Iterator[str]:
    first, latest, witness = evidence.first, evidence.latest, evidence.inquiry.witness
    if first.shows:
        yield f"It behaves as described on TensorFlow {first.release}."
    elif first.verdict == Verdict.CLEAN:
        yield f"It does not behave as described on TensorFlow {first.release}."
    elif first.verdict == Verdict.UNTESTABLE:
        yield f"It could not be tried as described on TensorFlow {first.release}."
    else:
        yield f"We could not tell whether it behaves as described on TensorFlow {first.release}."
    if witness and witness.shows and not first.shows and witness is not latest:
        yield f"It does on {witness.release}."
    for outer in evidence.boundaries:
        where = _start_of(outer)
        if outer.within:
            where = f"{_start_of(outer.within[-1])}, and so with {where}"
        yield f"It {'began' if outer.change == 'introduced' else 'stopped'} with {where}."
    if latest and latest.release != first.release and (latest.verdict.is_decided or first.shows):
        does = {
            Verdict.REPRODUCED: "it still happens" if first.shows else "it happens",
            Verdict.CLEAN: "it no longer happens" if witness else "it does not happen",
        }.get(latest.verdict, "the script does something else")
        yield f"On {latest.release}, {packed.qualify('the newest')}, {does}."


def _start_of(boundary: Boundary) -> str:
    return _named(boundary, where_it_changes(boundary.after, boundary.untestable))


def _each_complaint(evidence: TriageEvidence) -> Iterator[tuple[str, str]]:
    """Give each of several complaints, and where it holds."""
    groups = evidence.complaints
    words = {Verdict.REPRODUCED: "happens on", Verdict.CLEAN: "does not happen on"}
    for group in groups if groups[1:] else []:
        runs = [run.of_only(group) for run in (evidence.first, evidence.latest) if run]
        told = (
            f"{words.get(run.verdict, 'could not be checked on')} {run.release}" for run in runs
        )
        yield group[0].text.replace("`", ""), ", and ".join(dict.fromkeys(told))


def _log_of(run: Judgement) -> str:
    """Give a run's output, and then how it ended or what was measured."""
    lines, seen = [as_posted(run).output], run.observation
    stopping = [error for error in seen.errors if not error["is_caught"]]
    if stopping:
        lines.append(_scrubbed(str(failure_in(stopping[0])), run))
    elif seen.death or not lines[0] or (run.claim and run.claim.kind in ("growth", "log")):
        lines.append(f"({_scrubbed(text_of(run), run)})")
    return "\n".join(filter(None, lines))


def _what_is_known(evidence: TriageEvidence) -> Iterator[tuple[str, str, str | None]]:
    """Give what the corpus or the run says of the behaviour: a lead, a title and a link."""
    witness = evidence.inquiry.witness
    if witness and _differs_by_rounding(witness):
        yield "The results differ by no more than", "floating-point rounding", None
    for case in evidence.duplicates:
        lead = "A report that may be related"
        if case.pitfall:
            lead = "This looks like a known pitfall, and not a defect"
        elif case.change:
            lead = "This looks like an intended change"
        if "rounding" in case.description or " rounds " in case.title:
            lead += ", which comes from rounding"
        is_its_own = case.url == evidence.inquiry.report.thread.url
        if case.pitfall or case.change or (case.url and not is_its_own):
            yield f"{lead}:", case.title, None if is_its_own else link_of(case)


def _differs_by_rounding(run: Judgement) -> bool:
    outline = outline_of(run.reading.code)
    if not (outline and run.claim and run.claim.kind in ("value", "agreement")):
        return False
    at, transcript = outline.places(outline.results), run.observation.transcript
    loose, exact = (Disagrees(at=at, pair=at, differ=True, tolerance=t) for t in (1e-5, 0))
    return loose.judge(transcript).state in (RIGHT, OPEN) and exact.judge(transcript).state == SHOWS


def request_of(evidence: TriageEvidence) -> str:
    """Say what the reporter could add, if the report has no answer as it is."""
    first, latest = evidence.first, evidence.latest
    if evidence.inquiry.witness:
        is_open = latest and not latest.verdict.is_decided
        return f"whether it still happens for you on {latest.release}" if latest and is_open else ""
    seen, doubt = first.observation, first.reading.doubt
    if doubt and doubt.lacks_hardware:
        place = (
            "on a CPU" if doubt.kind != DoubtKind.OTHER_MACHINE else "with the usual Linux wheel"
        )
        return f"whether it also happens {place}, as only that was tried"
    if seen.obstacle or doubt:
        return _REQUESTS.get(seen.missing, _A_WHOLE_SCRIPT)
    if not evidence.inquiry.report.releases.bad:
        return "the versions of TensorFlow and Keras, the output that you get, and what you expect"
    if first.verdict == Verdict.CLEAN:
        return "the output of `pip freeze`, and of this very script on your machine"
    return "the output that you get from this script, as text, and the output that you expect"


def _assumptions(evidence: TriageEvidence) -> Iterator[str]:
    yield from evidence.assumptions
    yield from evidence.inquiry.report.notes.changes
    if len(evidence.inquiry.report.codes) > 1:
        yield "The indentation was lost, and had to be guessed."
    claim = evidence.claim
    loops = claim.check.recording.get("loops") if claim else None
    if claim and claim.kind == "growth" and not loops:
        yield "The last statement was run again and again."
