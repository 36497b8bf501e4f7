"""Words what a triage found: in one sentence, and as a reply that a maintainer can post."""

from collections.abc import Sequence
from dataclasses import dataclass

from tfrepro.claims.claim import BUG_SHOWS
from tfrepro.experiments import Boundary
from tfrepro.intake.importer import described
from tfrepro.model import Outcome, Verdict
from tfrepro.model.logs import without_noise
from tfrepro.output.scrubbing import for_file
from tfrepro.releases import packed
from tfrepro.render.markdown import list_of_cases
from tfrepro.render.templates import render
from tfrepro.results.privacy import Scrubber
from tfrepro.triage.evidence import TriageEvidence
from tfrepro.triage.judging import ReadingRun

_MOST_OUTPUT_LINES, _LONGEST_LINE = 12, 300
_IN_WORDS = {
    Verdict.REPRODUCED: "reproduces on",
    Verdict.CLEAN: "does not reproduce on",
    Verdict.UNTESTABLE: "cannot be tested on",
}


@dataclass(frozen=True)
class PostedRun:
    """What may be posted of a run: it is short, and has no secret and no path of this machine."""

    release: str
    verdict: Verdict
    detail: str  # the symptom, or why there is no answer
    output: str


def as_posted(run: ReadingRun) -> PostedRun:
    """Keep of a run what may be posted."""
    scrub = Scrubber(dict(run.lab.options.variables))
    output = scrub(_own_output(run.outcome), names=False)  # before a secret is cut in half
    lines = [line[:_LONGEST_LINE] for line in output.strip("\n").splitlines()]
    if len(lines) > _MOST_OUTPUT_LINES:
        lines = ["...", *lines[-_MOST_OUTPUT_LINES:]]
    detail = scrub(_detail_of(run.outcome), names=False)
    return PostedRun(run.release, run.verdict, detail, "\n".join(lines))


def _own_output(outcome: Outcome) -> str:
    """Give what the script printed, without the line in which its check says why it is unsure."""
    lines = without_noise(outcome.stdout).splitlines()
    if outcome.reason:
        reason = outcome.reason.splitlines()[0]
        lines = [line for line in lines if not line.endswith(reason)]
    return "\n".join(lines)


def _detail_of(outcome: Outcome) -> str:
    symptom = outcome.symptom
    if symptom and symptom.name == BUG_SHOWS and not outcome.reason:
        return str(symptom).removeprefix(f"{symptom.name}: ")
    return outcome.summary or "; ".join(outcome.notes)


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
    clauses += [boundary.headline for boundary in boundaries]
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


def reply_of(summary: str, evidence: TriageEvidence) -> str:
    """Write the reply. It shows the runs of the shrunk script, or else those of the report's."""
    runs, script = evidence.shrunk, ""
    if runs:
        script = runs[0].reading.code
    else:
        runs = [run for run in (evidence.first, evidence.latest) if run]
    lab = evidence.first.lab
    setting = [f"Run on the {lab.options.device.upper()}", lab.setup.machine["platform"]]
    if lab.options.extras:
        setting.append(f"with {', '.join(lab.options.extras)}")
    return render(
        "triage_reply.md.j2",
        summary=summary,
        claim=described(evidence.reading.claim)["text"].replace("`", ""),
        first=as_posted(evidence.first),
        script=script,
        line_count=len([line for line in script.splitlines() if line.strip()]),
        logs=_logs_of(runs),
        boundaries=evidence.boundaries,
        duplicates=list_of_cases(evidence.duplicates),
        setting=for_file(", ".join(setting)),
    )


def _logs_of(runs: Sequence[ReadingRun]) -> dict[PostedRun, str]:
    """Give each run's output, followed by its symptom unless that only repeats the output."""
    logs = {}
    for run in runs:
        posted = as_posted(run)
        log = posted.output
        if run.shows_the_bug and not run.claim.is_about_output:
            log = f"{log}\n{posted.detail}".strip("\n")
        if log:
            logs[posted] = log
    return logs
