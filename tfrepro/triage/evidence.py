"""What the steps of a triage have found so far."""

from dataclasses import dataclass, field

from packaging.version import Version

from tfrepro.corpus import Case
from tfrepro.experiments import Boundary, History
from tfrepro.intake.report import Reading
from tfrepro.triage.judging import ReadingRun


@dataclass
class TriageEvidence:
    """The runs of a triage. Each step adds to them, so Ctrl-C loses only the step in hand."""

    first: ReadingRun  # the verdict
    shown: ReadingRun | None = None  # where the bug was first seen, with the claim as proven
    latest: ReadingRun | None = None
    bisection: History | None = None
    shrunk: list[ReadingRun] = field(default_factory=list)  # on a bad release and a good one
    duplicates: list[Case] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    interrupted: bool = False

    @property
    def reading(self) -> Reading:
        """The script and the claim that the triage is about."""
        return (self.shown or self.first).reading

    @property
    def boundaries(self) -> list[Boundary]:
        return self.bisection.boundaries if self.bisection else []

    @property
    def history(self) -> dict[Version, bool]:
        """Whether the bug showed, on each release that gave an answer, the oldest first."""
        history = {}
        sightings = self.bisection.sightings if self.bisection else {}
        for version, sighting in sightings.items():
            if sighting.shows or sighting.is_absent:
                history[version] = not sighting.is_absent
        for run in (self.latest, self.first, self.shown):
            if run and run.verdict.is_decided:
                history[run.lab.version] = run.shows_the_bug
            elif run:
                history.pop(run.lab.version, None)
        return dict(sorted(history.items()))

    def note_if_shown(self, run: ReadingRun) -> None:
        """Keep the first run that shows the bug."""
        if run.shows_the_bug and not self.shown:
            self.shown = run.proven()
