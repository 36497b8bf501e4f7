"""A bisection from start to end: check the ends, narrow, confirm, explain."""

import itertools
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from tfrepro import progress
from tfrepro.bisect import blame as blaming
from tfrepro.bisect.findings import Bisection, Boundary, Seen
from tfrepro.bisect.observers import Labs, Observer
from tfrepro.bisect.question import Question
from tfrepro.bisect.search import Gap, Search, State, line_of
from tfrepro.envs.environment import is_built
from tfrepro.errors import Inconclusive, UsageError
from tfrepro.releases import Release, catalogue, select
from tfrepro.results.proposals import mark_of, ranges_of
from tfrepro.trials import Options

_REPOSITORY = "https://github.com/tensorflow/tensorflow"


def bisect(
    target: str | Path,
    good: str | None = None,
    bad: str | None = None,
    *,
    on: str = "symptom",
    expect: str | None = None,
    workload: str | None = None,
    factor: float = 1.5,
    confidence: float = 0.99,
    every: bool = False,
    nightly: bool = False,
    blame: bool = False,
    options: Options | None = None,
    corpus: Path | None = None,
) -> Bisection:
    """Find the releases at which the target changes, as `tfrepro bisect` does."""
    options = options or Options()
    question = Question.ask(str(target), corpus, on, expect, workload, factor, confidence)
    good_end, bad_end = (_one_release(each) for each in (good, bad))
    if good_end and good_end == bad_end:
        raise UsageError(f"--good and --bad are both {good_end}: give two releases.")
    finals = select("all")
    if nightly:
        select("nightly")  # makes sure that the catalogue has them
    known = [each for each in catalogue.known() if each.runs_here]
    journal = question.journal(options, [good_end, bad_end])
    with Labs({each.version: each for each in known}, options) as labs:
        run = _Run(question.observer(labs, journal), finals)
        try:
            run.check_ends(good_end, bad_end, question.starting_point(), every=every)
            run.narrow([each.version for each in known if nightly and each.version.is_prerelease])
            boundaries = [run.explain(gap, blame=blame) for gap in run.search.gaps()]
            notes = list(run.notes(every=every))
        except Inconclusive as reason:
            boundaries, notes = [], [str(reason)]
    journal.discard()
    ends = {"--good": good_end, "--bad": bad_end}
    switches = {"--all": every, "--nightly": nightly, "--blame": blame}
    flags = [part for flag, end in ends.items() if end for part in (flag, str(end))]
    flags += [flag for flag, given in switches.items() if given] + question.flags + options.flags
    return Bisection(
        target=str(target),
        boundaries=boundaries,
        tried=[run.seen(version) for version in sorted(run.search.seen)],
        notes=notes,
        affects=run.affects() if boundaries and on == "symptom" else None,
        command=shlex.join(["tfrepro", "bisect", str(target), *flags]),
    )


def _one_release(selector: str | None) -> Version | None:
    if selector is None:
        return None
    release, *more = select(selector)
    if more:
        raise UsageError(f"{selector!r} names {1 + len(more)} releases: give one for each end.")
    release.cpu_wheel()
    return release.version


class _Run:
    def __init__(self, observer: Observer, finals: list[Release]) -> None:
        self._observer, self._labs = observer, observer.labs
        self._bad_end: Version | None = None
        self._notes: list[str] = []
        self.search = Search(
            [release.version for release in finals],
            self._ask,
            is_built=lambda version: is_built(self._labs.releases[version]),
            on_step=lambda gap, steps: progress.say(
                f"Between {gap.before} and {gap.after}: about {steps} more step{'s' * (steps > 1)}"
            ),
        )

    def _ask(self, version: Version) -> State:
        state = self._observer.ask(version, is_bad_end=version == self._bad_end)
        progress.say(f"{version}: {self._observer.verdicts[version]}")
        return state

    def check_ends(
        self, good: Version | None, bad: Version | None, otherwise: Version | None, *, every: bool
    ) -> None:
        search = self.search
        # The bad end goes first, since its failure says what the bug is.
        self._bad_end = start = bad or otherwise or search.finals[-1]
        ends = [end for end in (bad, good) if end] or [start]
        if earlier := self._observer.journal.releases:
            progress.say(f"Carrying on from {len(earlier)} releases that were tried before")
        for version in [*ends, *earlier]:
            search.probe(version)
        if every:
            low, high = sorted(ends) if good and bad else (search.finals[0], search.finals[-1])
            for version in [high, *reversed(Gap(low, high).within(search.mainline)), low]:
                search.probe(version)
        elif good and bad:
            self._compare_ends(good, bad)
        else:
            self._search_outward(ends[0], both_ways=not good)
            search.search_between_kinds(self._observer.kind_of)
        if not search.gaps():
            raise Inconclusive(self._why_nothing(every=every))

    def _compare_ends(self, good: Version, bad: Version) -> None:
        seen = self.search.seen
        if None in (seen[good], seen[bad]):
            raise Inconclusive("An end is untestable: move it, or leave it out to search for one.")
        if seen[good] != seen[bad] and self._observer.is_bad(seen[good]):
            self._notes.append(f"The ends are the other way round: {good} is bad, and {bad} good.")

    def _search_outward(self, start: Version, *, both_ways: bool) -> None:
        search = self.search
        if search.seen[start] is None:  # such as a 1.x script on the newest release
            older, newer = Gap(Version("0"), start), Gap(start, Version("999"))
            others = [
                *older.within(search.mainline)[::-8],
                *newer.within(search.mainline)[::8],
                search.finals[0],
            ]
            start = next((each for each in others if search.probe(each) is not None), start)
            if search.seen[start] is None:
                return
        starts_good = self._observer.is_bad(search.seen[start]) is False
        for direction in (1, -1):
            if (found := search.search_outward(start, direction)) and starts_good:
                if both_ways:  # the bug has a far end too
                    search.search_outward(found, direction)
                return

    def _why_nothing(self, *, every: bool) -> str:
        states = {
            state: version for version, state in self.search.seen.items() if state is not None
        }
        if not states:
            return "No boundary: it is untestable on every release that was tried."
        verdict = self._observer.verdicts[states.popitem()[1]]
        seen = {"clean": "it passes", "reproduced": "it fails"}.get(verdict, "it behaves alike")
        hint = "" if every else " `--all` tries every minor line."
        return f"No boundary: {seen} on every testable release that was tried.{hint}"

    def narrow(self, prereleases: list[Version]) -> None:
        confirmed: set[Gap] = set()
        while True:
            self.search.narrow_by_lines()
            self.search.narrow_by_patches()
            self.search.narrow(prereleases)
            gap = next((gap for gap in self.search.gaps() if gap not in confirmed), None)
            if gap is None:
                break
            progress.say(f"Confirming {gap.before} and {gap.after} in new processes")
            confirmed.add(gap)
            self.search.seen |= self._observer.confirm(gap, self.search.seen)
        if not self.search.gaps():
            raise Inconclusive("No boundary: the bug is flaky, and showed at both ends in the end.")

    def seen(self, version: Version) -> Seen:
        date = self._labs.releases[version].date
        verdict, detail = self._observer.verdicts[version], self._observer.details[version]
        return Seen(str(version), str(date) if date else None, verdict, detail)

    def explain(self, gap: Gap, *, blame: bool) -> Boundary:
        seen = self.search.seen
        bad_after = self._observer.is_bad(seen[gap.after])
        differences = blaming.differences(self._labs[gap.before], self._labs[gap.after])
        before, after = self._observer.describe(gap)
        start, end = (self._reference(version) for version in (gap.before, gap.after))
        return Boundary(
            before=str(gap.before),
            after=str(gap.after),
            change={True: "introduced", False: "fixed", None: "changed"}[bad_after],
            untestable=[str(version) for version in gap.within(seen) if seen[version] is None],
            sides=(
                replace(self.seen(gap.before), detail=before),
                replace(self.seen(gap.after), detail=after),
            ),
            compare=f"{_REPOSITORY}/compare/{start}...{end}" if start and end else None,
            backport_of=self._backport_of(gap),
            differences=differences,
            swaps=list(blaming.swaps(gap, differences, self._observer, seen)) if blame else [],
        )

    def _reference(self, version: Version) -> str | None:
        """A release's commit has a tag. A nightly knows its own."""
        if not version.is_devrelease:
            return f"v{version.base_version}" + (f"-rc{version.pre[1]}" if version.pre else "")
        commit = re.search(r"-g([0-9a-f]+)", self._labs[version].worker().greeting["commit"])
        return commit[1] if commit else None

    def _backport_of(self, gap: Gap) -> str | None:
        is_patch = gap.after.micro and not gap.after.is_prerelease
        if not is_patch or line_of(gap.before) != line_of(gap.after):
            return None
        seen = self.search.seen
        following = next((each for each in self.search.mainline if each > gap.after), None)
        return str(following) if following in seen and seen[following] == seen[gap.after] else None

    def notes(self, *, every: bool) -> Iterator[str]:
        self._observer.finish()
        yield from (*self._notes, *self._observer.notes)
        if self.search.late_line_is_ahead:
            yield "1.15 was branched off after 2.0, and has the change too."
        yield from self._changes_of_symptom()
        if not every:
            yield "This assumes no other change between the releases tried: `--all` checks."

    def _changes_of_symptom(self) -> Iterator[str]:
        verdicts, details = self._observer.verdicts, self._observer.details
        failing = [version for version in sorted(verdicts) if verdicts[version] == "reproduced"]

        def gist(version: Version) -> list[str]:
            return re.findall(r"[A-Za-z]{3,}", re.sub(r"0x\w+", "", details[version]))

        changes = [f"{a} and {b}" for a, b in itertools.pairwise(failing) if gist(a) != gist(b)]
        if changes:
            yield f"The symptom changes between {', and between '.join(changes)}: see below."

    def affects(self) -> str:
        seen = self.search.seen.items()
        shows = {v: bool(state) for v, state in seen if state is not None and not v.is_prerelease}
        return mark_of(ranges_of(shows), device=self._labs.options.device)
