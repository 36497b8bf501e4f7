"""Finds the versions at which a target changes: check the ends, narrow, confirm, describe."""

import itertools
from collections.abc import Hashable, Iterator
from dataclasses import replace

from packaging.version import Version

from tfrepro import progress
from tfrepro.algorithms.boundaries import Gap, Search, State, first_of_each_line, line_of
from tfrepro.bugs import Bug, Settings, Sighting, Status, bug_in
from tfrepro.corpus.measured import measured_results
from tfrepro.errors import Inconclusive, UsageError
from tfrepro.experiments.axes import Axis, PackageVersions
from tfrepro.experiments.evidence import start_soon
from tfrepro.experiments.history import Boundary, History, Seen
from tfrepro.experiments.interventions import why_unusable
from tfrepro.experiments.journal import Journal
from tfrepro.experiments.packages import differences, packages_that_matter
from tfrepro.experiments.sightings import Confirmation, Sightings
from tfrepro.model import Verdict
from tfrepro.model.symptom import stable_words
from tfrepro.targets import Target
from tfrepro.trials import machine
from tfrepro.trials.lab import Lab
from tfrepro.trials.pool import Labs

_STRIDE_TO_FIND_A_START = 8


def boundaries(
    bug: Bug,
    target: Target,
    axis: Axis,
    *,
    good: Version | None = None,
    bad: Version | None = None,
    every: bool = False,
    confirming: bool = True,
    journal: Journal | None = None,
) -> History:
    """Search along an axis. An end that is left out is searched for, and `every` tries all lines.

    Without `confirming`, no boundary is seen in new processes, which is then the caller's job.
    """
    search = _Bisector(bug, target, axis, journal or Journal())
    try:
        search.find_a_gap(good, bad, every=every)
        search.narrow(confirming=confirming)
        found, notes = search.describe_gaps(), list(search.closing_notes(every=every))
    except Inconclusive as reason:
        found, notes = [], [str(reason)]
    finally:
        axis.labs.look_ahead([], lambda lab: None)
    return search.history(found, notes)


def within_package(
    settings: Settings,
    target: Target,
    labs: Labs,
    host: Lab,
    package: str,
    bad: str,
    good: str,
    *,
    nightly: bool = False,
) -> list[Boundary]:
    """Search the versions of a blamed package, on a release that a swap of it has moved."""
    if package == "python":
        return []
    progress.say(f"Going on into {package}, on {host.title}")
    try:
        axis = PackageVersions(package, host, labs, nightly=nightly)
        good_end, bad_end = axis.find(good), axis.find(bad)
    except UsageError:  # an end may have been yanked
        return []
    return boundaries(*bug_in(target, settings), axis, good=good_end, bad=bad_end).boundaries


def start_the_neighbours(target: Target, axis: Axis, start: Version) -> None:
    """Import, on idle cores, the lines that a search outward from `start` will try first."""
    if axis.adds_packages or target.requirements:
        return
    lines = first_of_each_line(axis.finals)
    newer = [version for version in lines if version > start]
    older = [version for version in lines if version < start]
    built = list(filter(axis.is_built, [*newer[:1], *older[-1:]]))
    for version in built[: machine.cores() - 1]:
        start_soon(target, axis.lab(version))


class _Bisector:
    """Joins the search, which knows only versions and states, to the labs and their sightings."""

    def __init__(self, bug: Bug, target: Target, axis: Axis, journal: Journal) -> None:
        self._target, self._axis, self._journal = target, axis, journal
        self._sightings = Sightings(bug, target, journal)
        self._labs: dict[Version, Lab] = {}
        self._bad_end: Version | None = None
        self._notes: list[str] = []
        self._departures: dict[Version, list[str]] = {}
        self._search = Search(
            axis.finals,
            self._ask,
            is_built=axis.is_built,
            on_step=_say_how_far,
            look_ahead=self._look_ahead,
            has_late_line=not axis.package,
        )

    # The steps

    def find_a_gap(self, good: Version | None, bad: Version | None, *, every: bool) -> None:
        """Find two versions that differ, or raise `Inconclusive`."""
        search = self._search
        earlier = [] if self._axis.package else self._journal.releases
        if earlier:
            progress.say(f"Carrying on from {len(earlier)} releases that were tried before")
        span = Gap(*sorted([good, bad])) if good and bad else None
        # The bad end goes first, since its failure says what the bug is.
        self._bad_end = bad or self._known_to_show() or search.finals[-1]
        ends = [end for end in (bad, good) if end] or [self._bad_end]
        search.probe_all(ends, then=span)
        if good and bad:
            self._sightings.compare_ends(self._labs[good], self._labs[bad], is_forward=good < bad)
            self._update_states()
        for version in earlier:
            search.probe(Version(version))
        if every:
            span = span or Gap(search.finals[0], search.finals[-1])
            search.probe_all([span.after, *reversed(span.within(search.mainline)), span.before])
        elif good and bad:
            self._check_ends(good, bad)
        else:
            self._search_outward(ends[0], both_ways=not good)
            search.search_between_kinds(self._name_of_failure)
        if not search.gaps():
            raise Inconclusive(self._why_there_is_no_gap(every=every))

    def narrow(self, *, confirming: bool) -> None:
        """Narrow each gap to neighbours. A confirmation may move one, and the work goes on."""
        search = self._search
        prereleases = [version for version in self._axis.versions if version.is_prerelease]
        done: set[Gap] = set()
        while True:
            search.narrow_by_lines()
            search.narrow_by_patches()
            if self._axis.with_nightlies:
                search.narrow(prereleases)
            gap = next((gap for gap in search.gaps() if gap not in done), None)
            if gap is None or not confirming:
                break
            progress.say(f"Confirming {gap.before} and {gap.after} in new processes")
            self._look_ahead([], [])
            sides = self._labs[gap.before], self._labs[gap.after]
            if self._sightings.confirm(*sides) is Confirmation.HOLDS:
                done.add(gap)
            self._update_states()
        if not search.gaps():
            raise Inconclusive("No boundary: the bug is flaky, and showed at both ends in the end.")

    def describe_gaps(self) -> list[Boundary]:
        return [self._boundary_at(gap) for gap in self._search.gaps()]

    def closing_notes(self, *, every: bool) -> Iterator[str]:
        yield from (*self._notes, *self._sightings.bug.notes)
        if self._search.late_line_is_ahead:
            yield "1.15 was branched off after 2.0, and has the change too."
        if changes := self._changes_of_wording():
            yield f"The symptom changes between {', and between '.join(changes)}: see below."
        for gap in self._search.gaps() if self._axis.with_nightlies else ():
            if not any(version.is_devrelease for version in gap.within(self._axis.versions)):
                yield f"The package index has no nightlies between {gap.before} and {gap.after}."
        if not every:
            yield "This assumes no other change between the releases tried: `--all` checks."

    def history(self, found: list[Boundary], notes: list[str]) -> History:
        versions = sorted(self._labs)
        return History(
            bug=self._sightings.bug,
            boundaries=found,
            sightings={version: self._answer_of(version) for version in versions},
            tried=[self._seen(version) for version in versions],
            notes=notes,
            departures={str(version): pins for version, pins in sorted(self._departures.items())},
        )

    # Asking one version

    def _ask(self, version: Version) -> State:
        lab = self._axis.lab(version)
        reason = why_unusable(lab) if self._axis.package else None
        if reason:
            self._sightings.note(Sighting(lab, Status.UNKNOWN, Verdict.UNTESTABLE, reason))
        else:
            self._sightings.ask(lab, is_bad_end=version == self._bad_end)
        self._labs[version] = lab
        if lab.is_open and lab.environment.departures:
            self._departures[version] = list(map(str, lab.environment.departures))
        self._update_states()
        progress.say(f"{lab.title}: {self._answer_of(version).verdict}")
        return self._answer_of(version).state

    def _answer_of(self, version: Version) -> Sighting:
        """Give a version's sighting as the search takes it, which may be as untestable.

        Almost any script fails somewhere on a release that is old enough. So a failure that may
        hide the bug counts only if an older version has got past it.
        """
        sighting = self._sightings[self._labs[version]]
        if not sighting.hides_the_bug:
            return sighting
        older = (self._sightings[lab] for other, lab in self._labs.items() if other < version)
        if any(seen.state is not None and not seen.hides_the_bug for seen in older):
            return sighting
        failure = sighting.symptom
        where = (
            f"at {failure.file}:{failure.line}" if failure and failure.line else "in another way"
        )
        detail = f"it fails elsewhere, {where}: {sighting.detail}"
        return Sighting(sighting.lab, Status.UNKNOWN, Verdict.UNTESTABLE, detail)

    def _update_states(self) -> None:
        """Tell the search of sightings that were judged anew."""
        for version in self._search.seen:
            self._search.seen[version] = self._answer_of(version).state

    def _look_ahead(self, due: list[Version], guesses: list[Version]) -> None:
        """Start the next labs beside this one. Nothing is built or installed on a guess."""
        if self._sightings.bug.is_timed or self._journal.releases:
            return
        if self._axis.adds_packages or self._target.requirements:
            guesses = []
        versions = [*due, *filter(self._axis.is_built, guesses)]
        self._axis.labs.look_ahead(
            map(self._axis.lab, versions), lambda lab: start_soon(self._target, lab)
        )

    # Finding the ends

    def _known_to_show(self) -> Version | None:
        """Give the release where a case last failed. The search starts there, and tests it."""
        if self._target.case is None or self._axis.package:
            return None
        showing = [
            result.setup.version
            for result in measured_results(self._target.case)
            if result.verdict == Verdict.REPRODUCED and result.setup.is_plain
        ]
        return max(set(showing).intersection(self._axis.versions), default=None)

    def _check_ends(self, good: Version, bad: Version) -> None:
        for end in (bad, good):
            sighting = self._answer_of(end)
            if sighting.state is None:
                reason = f"The end {end} is {sighting.verdict}: {sighting.detail}."
                if sighting.verdict == Verdict.UNTESTABLE:
                    reason += " Move it, or leave it out to search for one."
                raise Inconclusive(reason)
        if self._answer_of(good).shows and self._answer_of(bad).is_absent:
            self._notes.append(f"The ends are the other way round: {good} is bad, and {bad} good.")
        elif self._answer_of(good).hides_the_bug:
            does = self._sightings.bug.behaviour(self._answer_of(good))
            self._notes.append(
                f"The good end does not pass: {good} {does}, which may hide the bug."
            )

    def _search_outward(self, start: Version, *, both_ways: bool) -> None:
        search = self._search
        origin = self._first_that_answers(start)
        if origin is None:
            return
        starts_good = self._answer_of(origin).is_absent
        for direction in (1, -1):
            found = search.search_outward(origin, direction)
            if found and starts_good:
                if both_ways:  # the bug has a far end too
                    search.search_outward(found, direction)
                return
            # Another failure is not the end of the story.
            while found and self._answer_of(found).symptom and not self._answer_of(found).shows:
                found = search.search_outward(found, direction)

    def _first_that_answers(self, start: Version) -> Version | None:
        """Find a version to start from, as for a 1.x script that the newest release cannot run."""
        search = self._search
        older = [version for version in reversed(search.mainline) if version < start]
        newer = [version for version in search.mainline if version > start]
        stride = _STRIDE_TO_FIND_A_START
        for version in [start, *older[::stride], *newer[::stride], search.finals[0]]:
            if search.probe(version) is not None:
                return version
        return None

    def _name_of_failure(self, version: Version) -> Hashable:
        symptom = self._answer_of(version).symptom
        return symptom and symptom.name

    def _why_there_is_no_gap(self, *, every: bool) -> str:
        sightings = [self._answer_of(version) for version in self._search.seen]
        for sighting in sightings:
            if sighting.verdict == Verdict.INCONCLUSIVE:
                return f"No boundary, but some releases are inconclusive: {sighting.detail}."
        known = [sighting for sighting in sightings if sighting.state is not None]
        if not known:
            return f"No boundary: it is untestable on every release tried: {sightings[0].detail}"
        does = {Status.ABSENT: "passes", Status.SHOWS: "fails"}.get(
            known[0].status, "behaves alike"
        )
        hint = "" if every else " `--all` tries every minor line."
        return f"No boundary: it {does} on every testable release that was tried.{hint}"

    # Describing

    def _seen(self, version: Version) -> Seen:
        date, sighting = self._axis.date(version), self._answer_of(version)
        behaviour = self._sightings.bug.behaviour(sighting)
        day = str(date) if date else None
        return Seen(str(version), day, str(sighting.verdict), sighting.detail, behaviour)

    def _boundary_at(self, gap: Gap) -> Boundary:
        before, after = self._answer_of(gap.before), self._answer_of(gap.after)
        contrast = self._sightings.bug.contrast(self._target, before, after)
        changed = differences(before.lab, after.lab)
        changed = {name: changed[name] for name in changed if name not in self._axis.distributions}
        symptoms = [side.symptom for side in (before, after) if side.symptom]
        seen = self._search.seen
        skipped = [version for version in gap.within(seen) if seen[version] is None]
        undecided = [v for v in skipped if self._answer_of(v).verdict == Verdict.INCONCLUSIVE]
        return Boundary(
            before=str(gap.before),
            after=str(gap.after),
            change=contrast.change,
            untestable=list(map(str, skipped)),
            inconclusive=list(map(str, undecided)),
            sides=(
                replace(self._seen(gap.before), detail=contrast.before),
                replace(self._seen(gap.after), detail=contrast.after),
            ),
            compare=self._axis.commits(gap.before, gap.after),
            backport_of=self._backport_of(gap),
            differences=changed,
            suspects=packages_that_matter(self._target, symptoms, changed),
            package=self._axis.package,
        )

    def _backport_of(self, gap: Gap) -> str | None:
        """Name the next line, if the change is in a patch release and that line has it too."""
        is_patch = gap.after.micro and not gap.after.is_prerelease
        if not is_patch or line_of(gap.before) != line_of(gap.after):
            return None
        seen = self._search.seen
        following = next((line for line in self._search.mainline if line > gap.after), None)
        return str(following) if following in seen and seen[following] == seen[gap.after] else None

    def _changes_of_wording(self) -> list[str]:
        """Name the neighbours that both have the bug, in other words."""
        sightings = {version: self._answer_of(version) for version in sorted(self._labs)}
        failing = {version: seen for version, seen in sightings.items() if seen.shows}
        return [
            f"{older} and {newer}"
            for (older, old), (newer, new) in itertools.pairwise(failing.items())
            if old.symptom and new.symptom and old.state == new.state
            if stable_words(old.detail) != stable_words(new.detail)
        ]


def _say_how_far(gap: Gap, steps: int) -> None:
    left = "1 more step" if steps == 1 else f"{steps} more steps"
    progress.say(f"Between {gap.before} and {gap.after}: about {left}")
