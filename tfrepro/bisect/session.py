"""A bisection from start to end: check the ends, narrow, confirm, and swap packages across it."""

import contextlib
import itertools
import re
import shlex
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from tfrepro import progress
from tfrepro.algorithms.boundaries import Gap, Search, State, line_of
from tfrepro.bisect.axes import Axis, PackageVersions, Releases, one_release
from tfrepro.bisect.findings import SUSPECTS, Bisection, Boundary, Differences, Seen, Swap
from tfrepro.bisect.swaps import differences, swapped, why_unusable
from tfrepro.corpus.measured import measured_results
from tfrepro.corpus.proposals import mark_of, ranges_of
from tfrepro.errors import Inconclusive, ToolError, UsageError
from tfrepro.model import Options, Verdict
from tfrepro.model.symptom import stable_words
from tfrepro.question import Answer, Question, Settings, for_target
from tfrepro.question.journal import Journal
from tfrepro.question.symptom import SymptomQuestion
from tfrepro.releases import Release
from tfrepro.storage import cache_folder, digest, state_of
from tfrepro.targets import CaseTests, Name, Project, Target, resolve_one
from tfrepro.targets.naming import spelled
from tfrepro.trials.lab import Lab

_MOST_OPEN_LABS = 4


def bisect(
    target: Name,
    good: str | None = None,
    bad: str | None = None,
    *,
    on: str = "symptom",
    expect: str | None = None,
    workload: str | None = None,
    factor: float = 1.5,
    confidence: float = 0.99,
    patience: float = Settings.patience,
    every: bool = False,
    nightly: bool = False,
    blame: bool = False,
    options: Options | None = None,
    corpus: Path | None = None,
    package: str | None = None,
    tf: str | None = None,
) -> Bisection:
    """Find the releases at which the target changes, as `tfrepro bisect` does."""
    settings, options = (
        Settings(on, expect, workload, factor, confidence, patience),
        options or Options(),
    )
    if tf and not package:
        raise UsageError("--tf holds TensorFlow still: add --package, or give --good and --bad.")
    if package and blame:
        raise UsageError("--blame finds the package, and --package names it: give one of them.")
    resolved = resolve_one(target, corpus, in_project=bool(options.requirements) or None)
    resolved.require_its_device(options, on)
    asked, question = for_target(resolved, settings)
    asked.require_python()
    axis = None
    if package:
        wants_nightlies = nightly or bool(re.search("nightly|dev", f"{package} {good} {bad}"))
        axis = PackageVersions(package, one_release(tf), options, nightly=wants_nightlies)
    search = Bisector(
        asked, question, options, every=every, nightly=nightly, blame=blame, axis=axis
    )
    name = spelled(target)
    is_a_path = Path(name.partition("::")[0]).exists()
    return search.run(name, good, bad, [f"--corpus={corpus}"] * bool(corpus and not is_a_path))


def search_inside(
    target: Target,
    question: Question,
    options: Options,
    package: str,
    host: str,
    ends: Iterable[str],
    *,
    nightly: bool = False,
) -> list[Boundary]:
    """Carry a question on into a package's versions, on the release `host`."""
    progress.say(f"Going on into {package}, on {host}")
    axis = PackageVersions(package, one_release(host), options, nightly=nightly)
    inner = Bisector(target, question, options, nightly=nightly, axis=axis)
    with inner._stack, contextlib.suppress(Inconclusive, UsageError):  # an end may be yanked
        for version in ends:
            inner._search.probe(axis.find(version))
        return inner._boundaries()
    return []


class Bisector:
    def __init__(
        self,
        target: Target,
        question: Question,
        options: Options,
        *,
        every: bool = False,
        nightly: bool = False,
        blame: bool = False,
        oldest: str = "0",
        lab_of: Callable[[Release], Lab] | None = None,
        axis: Axis | None = None,
    ) -> None:
        """With `lab_of` the labs are the caller's, whose workers may be running already."""
        self._stack, self._owns_the_labs = contextlib.ExitStack(), lab_of is None
        lab_of = lab_of or (lambda release: Lab(release, options))
        self._axis = axis or Releases(lab_of, oldest=oldest, nightly=nightly)
        self._target, self._question, self._options = target, question, options
        self._every, self._nightly, self._blame = every, nightly, blame
        self._labs: dict[Version, Lab] = {}
        self._bad_end: Version | None = None
        self._notes: list[str] = []
        self._departures: dict[Version, tuple[str, ...]] = {}
        self._search = Search(
            self._axis.finals,
            self._ask,
            is_built=self._axis.is_built,
            on_step=lambda gap, steps: progress.say(
                f"Between {gap.before} and {gap.after}: about {steps} more step{'s' * (steps > 1)}"
            ),
            has_late_line=not self._axis.package,
        )

    def run(self, name: str, good: str | None, bad: str | None, more: list[str]) -> Bisection:
        """`name` and the flags in `more` are what finds the target again."""
        good_end, bad_end = (None if end is None else self._axis.find(end) for end in (good, bad))
        if good_end and good_end == bad_end:
            raise UsageError(f"--good and --bad are both {good_end}: give two releases.")
        ends = {"--good": good_end, "--bad": bad_end}
        flags = [part for flag, end in ends.items() if end for part in (flag, str(end))]
        flags = [*self._axis.flags, *flags, *self._question.settings.flags]
        flags += Lab(one_release(None), self._options).spec().options.flags
        files = state_of([*self._options.data, *self._options.requirements])
        identity = digest(self._target.fingerprint, self._target.test, flags, files)
        journal = cache_folder("bisections") / f"{identity}-2.jsonl"  # 2 is the format's version
        self._question.journal = Journal(journal)
        with self._stack:
            try:
                self._check_ends(good_end, bad_end)
                boundaries = self._boundaries()
                notes = list(self._closing_notes())
            except Inconclusive as reason:
                boundaries, notes = [], [str(reason)]
            except ToolError as error:
                raise ToolError(f"{error} The same command carries on from here.") from error
        journal.unlink(missing_ok=True)
        switches = {"--all": self._every, "--nightly": self._nightly, "--blame": self._blame}
        flags += [flag for flag, given in switches.items() if given]
        is_of_symptom = isinstance(self._question, SymptomQuestion)
        has_marks = is_of_symptom and not (self._axis.package or isinstance(self._target, Project))
        words = [name, *flags, *more]
        if isinstance(self._target, Project) and not self._target.command.notebook:
            words = [*flags, "--", *self._target.command.words]
        return Bisection(
            target=name,
            boundaries=boundaries,
            tried=[self._seen(version) for version in sorted(self._search.seen)],
            notes=notes,
            affects=self._affects() if boundaries and has_marks else None,
            command=shlex.join(["tfrepro", "bisect", *words]),
            package=self._axis.package,
            departures={
                str(version): list(self._departures[version])
                for version in sorted(self._departures)
            },
        )

    def _boundaries(self) -> list[Boundary]:
        self._narrow()
        return list(map(self._explain, self._search.gaps()))

    def _lab(self, version: Version) -> Lab:
        """The latest few keep their workers."""
        if not (lab := self._labs.pop(version, None)):
            lab = self._axis.lab(version)
            if self._owns_the_labs:
                self._stack.enter_context(lab)
        self._labs[version] = lab
        for idle in list(self._labs.values())[:-_MOST_OPEN_LABS]:
            idle.close()
        return lab

    def _answer(self, version: Version) -> Answer:
        return self._question.answers[self._labs[version]]

    def _ask(self, version: Version) -> State:
        lab, question = self._lab(version), self._question
        if reason := self._axis.package and why_unusable(lab):
            answer = question.answers[lab] = Answer(None, Verdict.UNTESTABLE, reason)
        else:
            answer = question.ask(self._target, lab, is_bad_end=version == self._bad_end)
        if lab.is_open and lab.environment.departures:
            self._departures[version] = tuple(map(str, lab.environment.departures))
        progress.say(f"{lab.title}: {answer.verdict}")
        return answer.state

    def _read_the_answers(self) -> None:
        """The question may have corrected them."""
        self._search.seen |= {version: self._answer(version).state for version in self._search.seen}

    def _check_ends(self, good: Version | None, bad: Version | None) -> None:
        search = self._search
        # The bad end goes first, since its failure says what the bug is.
        self._bad_end = bad or self._known_to_show() or search.finals[-1]
        ends = [end for end in (bad, good) if end] or [self._bad_end]
        if earlier := [] if self._axis.package else self._question.journal.releases:
            progress.say(f"Carrying on from {len(earlier)} releases that were tried before")
        for version in ends:
            search.probe(version)
        if good and bad:
            self._question.compare_ends(self._target, self._lab(good), self._lab(bad))
            self._read_the_answers()
        is_an_upgrade = good and bad and good < bad and search.seen[good] is False
        if bad and is_an_upgrade and isinstance(self._question, SymptomQuestion):
            self._question.counts_removals = True
            if search.seen[bad] is None:
                search.seen[bad] = self._ask(bad)
        for version in map(Version, earlier):
            search.probe(version)
        if self._every:
            low, high = sorted(ends) if good and bad else (search.finals[0], search.finals[-1])
            for version in [high, *reversed(Gap(low, high).within(search.mainline)), low]:
                search.probe(version)
        elif good and bad:
            self._compare_ends(good, bad)
        else:
            self._search_outward(ends[0], both_ways=not good)
            search.search_between_kinds(self._kind_of)
        if not search.gaps():
            raise Inconclusive(self._why_nothing())

    def _known_to_show(self) -> Version | None:
        """Where a case was last seen to fail. The search starts there, and still tests it."""
        results = measured_results(self._target.case) if isinstance(self._target, CaseTests) else []
        showing = (r.setup for r in results if r.verdict == Verdict.REPRODUCED and r.setup.is_plain)
        versions = () if self._axis.package else self._axis.versions
        return max((s.version for s in showing if s.version in versions), default=None)

    def _kind_of(self, version: Version) -> Hashable:
        answer = self._answer(version)
        return answer.verdict == Verdict.REPRODUCED and answer.detail.partition(":")[0]

    def _compare_ends(self, good: Version, bad: Version) -> None:
        seen, is_bad = self._search.seen, self._question.is_bad
        for end in (bad, good):
            if (answer := self._answer(end)).state is None:
                advice = " Move it, or leave it out to search for one." * (
                    answer.verdict == "untestable"
                )
                raise Inconclusive(f"The end {end} is {answer.verdict}: {answer.detail}.{advice}")
        if seen[good] != seen[bad] and is_bad(seen[good]) and not is_bad(seen[bad]):
            self._notes.append(f"The ends are the other way round: {good} is bad, and {bad} good.")

    def _search_outward(self, start: Version, *, both_ways: bool) -> None:
        search = self._search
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
        starts_good = self._question.is_bad(search.seen[start]) is False
        for direction in (1, -1):
            if (found := search.search_outward(start, direction)) and starts_good:
                if both_ways:  # the bug has a far end too
                    search.search_outward(found, direction)
                return

    def _why_nothing(self) -> str:
        answers = [self._answer(version) for version in self._search.seen]
        if undecided := next((each for each in answers if each.verdict == "inconclusive"), None):
            return f"No boundary, but some releases are inconclusive: {undecided.detail}."
        if not (known := [each for each in answers if each.state is not None]):
            return f"No boundary: it is untestable on every release tried: {answers[0].detail}"
        seen = {"clean": "it passes", "reproduced": "it fails"}.get(
            known[0].verdict, "it behaves alike"
        )
        hint = "" if self._every else " `--all` tries every minor line."
        return f"No boundary: {seen} on every testable release that was tried.{hint}"

    def _narrow(self) -> None:
        search = self._search
        confirmed: set[Gap] = set()
        while True:
            search.narrow_by_lines()
            search.narrow_by_patches()
            search.narrow(
                [each for each in self._axis.versions if self._nightly and each.is_prerelease]
            )
            if not (gap := next((each for each in search.gaps() if each not in confirmed), None)):
                break
            progress.say(f"Confirming {gap.before} and {gap.after} in new processes")
            confirmed.add(gap)
            self._question.confirm_change(self._target, self._lab(gap.before), self._lab(gap.after))
            self._read_the_answers()
        if not search.gaps():
            raise Inconclusive("No boundary: the bug is flaky, and showed at both ends in the end.")

    def _seen(self, version: Version) -> Seen:
        date, answer = self._axis.date(version), self._answer(version)
        return Seen(str(version), str(date) if date else None, str(answer.verdict), answer.detail)

    def _explain(self, gap: Gap) -> Boundary:
        axis, seen, sides = self._axis, self._search.seen, (gap.before, gap.after)
        before, after = self._question.contrast(*map(self._lab, sides))
        changed = differences(*map(self._lab, sides))
        changed = {name: pair for name, pair in changed.items() if name not in axis.distributions}
        skipped = [self._seen(version) for version in gap.within(seen) if seen[version] is None]
        boundary = Boundary(
            before=str(gap.before),
            after=str(gap.after),
            change=self._question.change(seen[gap.before], seen[gap.after]),
            untestable=[each.release for each in skipped],
            inconclusive=[each.release for each in skipped if each.verdict == "inconclusive"],
            sides=(
                replace(self._seen(gap.before), detail=before),
                replace(self._seen(gap.after), detail=after),
            ),
            compare=axis.commits({side: self._lab(side) for side in sides}),
            backport_of=self._backport_of(gap),
            differences=changed,
            swaps=list(self._swaps(gap, changed)) if self._blame else [],
            package=axis.package,
        )
        blamed = (package for package in boundary.blamed if package != "python")
        return replace(
            boundary, within=[b for each in blamed for b in self._inside(each, boundary)]
        )

    def _backport_of(self, gap: Gap) -> str | None:
        is_patch = gap.after.micro and not gap.after.is_prerelease
        if not is_patch or line_of(gap.before) != line_of(gap.after):
            return None
        seen = self._search.seen
        following = next((each for each in self._search.mainline if each > gap.after), None)
        return str(following) if following in seen and seen[following] == seen[gap.after] else None

    def _swaps(self, gap: Gap, changed: Differences) -> Iterator[Swap]:
        """Give each side the other's Python, NumPy, and so on."""
        seen = self._search.seen
        for package in SUSPECTS:
            old, new = changed.get(package, (None, None))
            pairs = ((gap.before, gap.after, new), (gap.after, gap.before, old))
            for host, guest, version in pairs if old and new else ():
                progress.say(f"Trying {host} with {package} {version}")
                with swapped(self._lab(host), {package: str(version)}) as lab:
                    outcome = "uninstallable"
                    if not why_unusable(lab):
                        state = self._question.ask(self._target, lab).state
                        outcome = {seen[guest]: "flips", seen[host]: "same"}.get(
                            state, "untestable"
                        )
                yield Swap(package, str(version), str(host), outcome)

    def _inside(self, package: str, boundary: Boundary) -> list[Boundary]:
        """Search the versions of a blamed package, on a release that a swap of it has moved."""
        swaps = (s for s in boundary.swaps if s.package == package and s.outcome == "flips")
        host, versions = next(swaps).release, map(str, boundary.differences[package])
        asked = self._target, self._question, self._options
        return search_inside(*asked, package, host, versions, nightly=self._nightly)

    def _closing_notes(self) -> Iterator[str]:
        yield from (*self._notes, *self._question.notes)
        if self._search.late_line_is_ahead:
            yield "1.15 was branched off after 2.0, and has the change too."
        failing = sorted(version for version, state in self._search.seen.items() if state is True)
        words = {version: stable_words(self._answer(version).detail) for version in failing}
        changes = [f"{a} and {b}" for a, b in itertools.pairwise(failing) if words[a] != words[b]]
        if changes:
            yield f"The symptom changes between {', and between '.join(changes)}: see below."
        if not self._every:
            yield "This assumes no other change between the releases tried: `--all` checks."

    def _affects(self) -> str:
        seen = self._search.seen.items()
        shows = {v: bool(state) for v, state in seen if state is not None and not v.is_prerelease}
        return mark_of(ranges_of(shows), device=self._options.device)
