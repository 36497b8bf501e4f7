"""Adds the cause to a report, where a brief search finds one. The report does not depend on it."""

from dataclasses import dataclass

from tfrepro import progress
from tfrepro.corpus.causes import Cause
from tfrepro.render import templates
from tfrepro.report.issue import HLO
from tfrepro.report.steps import ReportEvidence
from tfrepro.trials.lab import Lab
from tfrepro.trials.pool import Labs

_SECONDS = 30  # for each search: among functions, among switches, and inside XLA


@dataclass(frozen=True)
class Explained:
    """What a report says of the cause. All is empty if none was found."""

    cause: Cause | None = None
    text: str = ""  # as Markdown
    hlo: str = ""


def look_for_the_cause(evidence: ReportEvidence, labs: Labs) -> Explained:
    """Experiment with what is posted. If that fails, the user gets a note."""
    from tfrepro.explain import find_cause  # which imports NumPy, and would slow every start

    reproducer = evidence.reproducer
    good, bad = _nearest_labs(evidence)
    progress.say("Looking for the cause (--no-explain skips this)")
    try:
        found = find_cause(reproducer.target, reproducer.settings, good, bad, labs, _SECONDS)
    except Exception as failure:  # even a fault of ours must not cost the evidence so far
        evidence.notes.append(f"The search for the cause failed, so none is given: {failure}")
        return Explained()
    if found.cause.kind == "unknown":
        if good:
            evidence.notes.append("No cause was found in a brief search: `explain` goes further.")
        return Explained()
    text = templates.render(
        "issue/cause.md.j2",
        cause=found.cause,
        good=good and good.setup.release,
        bad=bad.setup.release,
        stops_in=found.stops_in,
        hlo=found.hlo and HLO,
    )
    return Explained(found.cause, text.strip(), found.hlo)


def _nearest_labs(evidence: ReportEvidence) -> tuple[Lab | None, Lab]:
    """Give a good lab and a bad one. Between the sides of a boundary, least has changed."""
    if history := evidence.history:
        for before, after in map(history.sides_of, history.boundaries):
            for good, bad in ((before, after), (after, before)):
                if good.is_absent and bad.shows:
                    return good.lab, bad.lab
    return evidence.good_lab, evidence.lab
