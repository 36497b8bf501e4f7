"""What the steps of a triage have found so far."""

from dataclasses import dataclass, field

from packaging.version import Version

from tfrepro.checks.findings import CONTEXT, IDLE, QUOTED
from tfrepro.claims.claim import Claim
from tfrepro.corpus import Case
from tfrepro.experiments import Boundary
from tfrepro.triage.inquiry import Inquiry
from tfrepro.triage.judging import Judgement


@dataclass
class TriageEvidence:
    """The runs of a triage. Each step adds to them, so Ctrl-C loses only the step in hand."""

    inquiry: Inquiry
    first: Judgement  # the verdict
    latest: Judgement | None = None
    boundaries: list[Boundary] = field(default_factory=list)
    shrunk: list[Judgement] = field(default_factory=list)  # on a bad release and a good one
    duplicates: list[Case] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)  # for the reporter too
    notes: list[str] = field(default_factory=list)
    is_bisected: bool = False
    interrupted: bool = False

    @property
    def claim(self) -> Claim | None:
        """The claim that the triage is chiefly about."""
        return (self.inquiry.witness or self.first).claim

    @property
    def judgements(self) -> list[Judgement]:
        """The last judgement in each lab, the oldest release first."""
        judged = self.inquiry.judged | {self.first.lab: self.first}
        return sorted(judged.values(), key=lambda judgement: judgement.lab.version)

    @property
    def history(self) -> dict[Version, bool]:
        """Whether the bug showed, on each release that gave an answer, the oldest first."""
        decided = [one for one in self.judgements if one.verdict.is_decided]
        history = {one.lab.version: one.shows for one in decided}
        if self.first.verdict.is_decided:  # the report's own packages count on its release
            history[self.first.lab.version] = self.first.shows
        return history

    @property
    def showing(self) -> list[str]:
        """The releases that showed the bug, the oldest first."""
        return list(dict.fromkeys(one.release for one in self.judgements if one.shows))

    @property
    def complaints(self) -> list[list[Claim]]:
        """The claims that the report is known to make. Those about one place are one complaint."""
        groups: list[list[Claim]] = []
        for claim in self.first.reading.claims:
            check = claim.check
            is_made = check.witnessed or check.role == QUOTED or claim is self.first.claim
            if not is_made or claim in self.first.in_state(IDLE):
                continue
            if check.role == CONTEXT and claim is not self.first.claim:
                continue
            same = (g for g in groups if any(_are_one(claim, other) for other in g))
            if group := next(same, None):
                group.append(claim)
            else:
                groups.append([claim])
        return groups


def _are_one(one: Claim, other: Claim) -> bool:
    if one.check.at and other.check.at:
        return not set(one.check.at).isdisjoint(other.check.at)
    return one.kind == other.kind != "exception" or {one.kind, other.kind} == {"slow", "growth"}
