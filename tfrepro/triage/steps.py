"""What follows a triage's verdict: the releases between, Keras's versions, and a smaller script."""

import time
from dataclasses import replace

from packaging.version import Version

from tfrepro import progress
from tfrepro.errors import Inconclusive, UsageError
from tfrepro.experiments import Boundary, History, boundaries, establish, shrink, traceable
from tfrepro.experiments.axes import PackageVersions
from tfrepro.experiments.bisection import start_the_neighbours
from tfrepro.experiments.evidence import confirm_together, may_share_the_machine
from tfrepro.experiments.interventions import why_unusable
from tfrepro.model import Verdict
from tfrepro.releases import select
from tfrepro.targets import Script
from tfrepro.threads import in_background
from tfrepro.triage import releases
from tfrepro.triage.behaviours import key_of
from tfrepro.triage.claimed_bug import ClaimedBug, Conduct, is_a_failure, statements_of_the_claims
from tfrepro.triage.evidence import TriageEvidence
from tfrepro.triage.judging import Judgement
from tfrepro.triage.labs import ReportReleases
from tfrepro.trials.lab import Lab
from tfrepro.trials.pool import Labs

_SECONDS, _LEAST_TO_SHRINK, _MOST_TO_SHRINK = 120, 10, 45
_TOO_SLOW_TO_SURVEY = 10  # seconds a run


class FollowUp:
    """The steps after the verdict. Each adds to the evidence."""

    def __init__(self, evidence: TriageEvidence) -> None:
        self._evidence, self._inquiry = evidence, evidence.inquiry
        self._labs = self._inquiry.labs
        self._started = time.monotonic()
        self._history: History | None = None

    @property
    def _script(self) -> Script:
        return self._inquiry.observer.target(self._inquiry.reading.code)

    def _bug(self) -> ClaimedBug:
        reading = self._inquiry.reading
        claims = tuple(claim for claim in reading.claims if claim.check.witnessed)
        return ClaimedBug(reading=replace(reading, claims=claims))

    def _axis_around(self, start: Version) -> ReportReleases:
        oldest = "2" if self._inquiry.report.is_eager and start.major >= 2 else "0"
        return ReportReleases(self._labs, oldest=oldest)

    def take_all(self) -> None:
        """Bisect and shrink: both at once, if the newest release is clean to shrink against."""
        latest = self._evidence.latest
        if (
            latest
            and latest.verdict == Verdict.CLEAN
            and may_share_the_machine(self._bug(), latest.lab)
        ):
            shrinking = in_background(lambda: self._shrink(latest.lab))
            self._bisect()
            shrinking.result()
        else:
            self._bisect()
            self._shrink(self._last_clean_side())
        self._confirm_the_boundaries()
        self._bisect_keras()

    def prepare_to_bisect(self) -> None:
        """Begin the first imports of a bisection, which then go on beside the next step."""
        witness = self._inquiry.witness
        if witness and witness.claim and not witness.claim.is_measured:
            start = witness.lab.version
            start_the_neighbours(self._script, self._axis_around(start), start)

    def _bisect(self) -> None:
        """Find the releases at which the bug came and went. It looks only in forks."""
        if self._inquiry.witness is None:
            self._survey(self._evidence.first)
        elif start := self._start_of_a_bisection(self._inquiry.witness):
            progress.say("Bisecting")
            self._search(start.lab.version, confirming=False)

    def _search(self, start: Version, *, confirming: bool) -> None:
        bug, axis = self._bug(), self._axis_around(start)
        self._history, self._evidence.boundaries = None, []  # also after Ctrl-C
        history = boundaries(bug, self._script, axis, bad=start, confirming=confirming)
        self._history, self._evidence.boundaries = history, history.boundaries
        self._evidence.is_bisected = True
        for sighting in history.sightings.values():
            judgement = bug.judged.get((bug.reading.code, sighting.lab))
            if judgement and sighting.shows in (None, judgement.shows):
                self._inquiry.judged[sighting.lab] = judgement

    def _survey(self, first: Judgement) -> None:
        """With no complaint to look for, find the releases at which the script does otherwise."""
        seen, start = first.observation, first.lab.version
        if not seen.obstacle and seen.seconds < _TOO_SLOW_TO_SURVEY:
            progress.say("Looking at what it does on other releases")
            conduct = Conduct(inquiry=self._inquiry, usual=key_of(first))
            boundaries(conduct, self._script, self._axis_around(start), bad=start, confirming=False)

    def _start_of_a_bisection(self, witness: Judgement) -> Judgement | None:
        """Find a release that shows the bug with the packages of its own day, as all others get."""
        (reported,) = select(witness.release)
        plain = self._labs.plain(reported)
        later = [first for first in releases.first_releases() if first.line > reported.line]
        for release in (reported, *later[:1], *select("latest")):
            judgement = self._inquiry.judge(self._labs.plain(release))
            if judgement.shows:
                return judgement
            if release is reported:
                pinned = ", ".join(sorted({*witness.lab.options.extras} - {*plain.options.extras}))
                self._evidence.notes.append(
                    f"On {reported} it shows with {pinned}, and not without."
                )
        return None

    def _bisect_keras(self) -> None:
        """Where Keras's version alone moves a release across a boundary, find that version."""
        evidence, history = self._evidence, self._history
        if "keras" not in self._inquiry.reading.code:
            return
        for number, boundary in enumerate(evidence.boundaries if history else []):
            assert history
            before, after = history.sides_of(boundary)
            within = self._within_keras(before.lab, _keras_of(after.lab), bool(before.shows))
            evidence.boundaries[number] = replace(boundary, within=within)
        witness, latest = self._inquiry.witness, evidence.latest
        if not history and witness and latest and latest.verdict == Verdict.CLEAN:
            # It shows only with the Keras that the report names.
            evidence.boundaries = self._within_keras(witness.lab, _keras_of(latest.lab), True)

    def _within_keras(self, host: Lab, later: str | None, shows: bool) -> list[Boundary]:
        """Search on the older release, since a newer TensorFlow may refuse an older Keras."""
        own = _keras_of(host)
        if not (own and later) or own == later or Version(own).major < 3:
            return []
        try:
            axis = _KerasVersions(host, self._labs.pool)
            ends = axis.find(own), axis.find(later)
        except UsageError:  # an end may have been yanked
            return []
        progress.say(f"Trying Keras {later} on {host.title}")
        bug, swapped = self._bug(), axis.lab(ends[1])
        if why_unusable(swapped) or bug.look(self._script, swapped).shows in (None, shows):
            return []
        bad, good = ends if shows else ends[::-1]
        return boundaries(bug, self._script, axis, good=good, bad=bad, confirming=False).boundaries

    def _shrink(self, good: Lab | None) -> None:
        """Find a smaller script that shows the bug, and that is clean in the `good` lab."""
        witness, bug = self._inquiry.witness, self._bug()
        if not witness or any(claim.is_measured for claim in bug.reading.claims):
            return  # a measurement would only get weaker
        if len(self._evidence.complaints) > 1:
            return  # it would keep one of them
        bug = replace(bug, reading=replace(bug.reading, claims=bug.reading.claims[:1]))
        claim, script = bug.reading.claims[0], self._script
        lines = frozenset(statement.lineno for statement in statements_of_the_claims(bug.reading))
        if not lines and claim.kind != "crash" and script.source.tree:
            lines = frozenset(statement.lineno for statement in script.source.tree.body[-1:])
        left = _SECONDS - (time.monotonic() - self._started)
        minutes = max(_LEAST_TO_SHRINK, min(_MOST_TO_SHRINK, left)) / 60
        progress.say("Shrinking")
        try:
            established = establish(bug, traceable(script), witness.lab, good)
            # A constant in the place of a call would say less than the reporter's own line.
            with_values = is_a_failure(witness)
            shrunk = shrink(
                established,
                script,
                minutes=minutes,
                must_keep=lines or None,
                with_values=with_values,
            )
        except Inconclusive as reason:
            self._evidence.notes.append(f"It was not shrunk. {reason}")
            return
        sides = filter(None, (shrunk.bug.bad, shrunk.bug.good))
        self._evidence.shrunk = [bug.judged[shrunk.script.source.text, side.lab] for side in sides]

    def _last_clean_side(self) -> Lab | None:
        """Find the newest release beside a boundary that does not show the bug."""
        history = self._history
        sides = (
            [side for b in history.boundaries for side in history.sides_of(b)] if history else []
        )
        return next((side.lab for side in reversed(sides) if side.is_absent), None)

    def _confirm_the_boundaries(self) -> None:
        """See each side of a boundary in a new process, unless the shrunk script was seen there."""
        history = self._history
        if history is None:
            return
        confirmed = {judgement.lab for judgement in self._evidence.shrunk}
        for boundary in history.boundaries:
            due = [side for side in history.sides_of(boundary) if side.lab not in confirmed]
            if not due:
                continue
            names = " and ".join(side.lab.title for side in due)
            progress.say(f"Confirming {names} in a new process")
            again = confirm_together(history.bug, self._script, due)
            if [side.state for side in again] != [side.state for side in due]:
                # Search once more, and let each confirmation move the boundary or take it back.
                self._search(history.bug.shown.lab.version, confirming=True)
                if self._history and not self._history.boundaries:
                    self._evidence.notes += self._history.notes[:1]
                return
            confirmed.update(side.lab for side in due)


class _KerasVersions(PackageVersions):
    """Keras's versions on one release. The one that the lab has needs no second import."""

    def __init__(self, host: Lab, labs: Labs) -> None:
        super().__init__("keras", host, labs)

    def lab(self, version: Version) -> Lab:
        return self._host if str(version) == _keras_of(self._host) else super().lab(version)


def _keras_of(lab: Lab) -> str | None:
    return lab.environment.pins.get("keras")
