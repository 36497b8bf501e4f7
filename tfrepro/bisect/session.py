"""A bisection from start to end: check the ends, narrow, confirm, and swap packages across it."""

import contextlib
import itertools
import re
import shlex
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from tfrepro import progress
from tfrepro.algorithms.boundaries import Gap, Search, State, line_of
from tfrepro.bisect.findings import SUSPECTS, Bisection, Boundary, Differences, Seen, Swap
from tfrepro.corpus.measured import measured_results
from tfrepro.corpus.proposals import mark_of, ranges_of
from tfrepro.envs.environment import is_built
from tfrepro.envs.installer import Unsolvable
from tfrepro.errors import Inconclusive, ToolError, Untestable, UsageError
from tfrepro.model import Options, Verdict
from tfrepro.model.runspec import TENSORFLOWS
from tfrepro.model.symptom import stable_words
from tfrepro.question import Answer, Question, Settings, for_target
from tfrepro.question.base import Journal
from tfrepro.question.symptom import SymptomQuestion
from tfrepro.releases import Release, catalogue, select
from tfrepro.results.resume import state_of
from tfrepro.storage import cache_folder, digest
from tfrepro.targets import CaseTests, Target, resolve_one
from tfrepro.trials.lab import Lab, one_subject

_REPOSITORY = "https://github.com/tensorflow/tensorflow"
_MOST_OPEN_LABS = 4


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
    patience: float = Settings.patience,
    every: bool = False,
    nightly: bool = False,
    blame: bool = False,
    options: Options | None = None,
    corpus: Path | None = None,
) -> Bisection:
    """Find the releases at which the target changes, as `tfrepro bisect` does."""
    settings = Settings(on, expect, workload, factor, confidence, patience)
    asked, question = for_target(resolve_one(target, corpus), settings)
    asked.script.source.require_python()
    search = Bisector(
        asked, question, options or Options(), every=every, nightly=nightly, blame=blame
    )
    named = str(target) if Path(str(target).partition("::")[0]).exists() else None
    return search.run(str(target), good, bad, [f"--corpus={corpus}"] * bool(corpus and not named))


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
    ) -> None:
        """With `lab_of` the labs are the caller's, whose workers may be running already."""
        self._stack, self._oldest = contextlib.ExitStack(), Version(oldest)
        self._lab_of = lab_of or (lambda release: self._stack.enter_context(Lab(release, options)))
        self._target, self._question, self._options = target, question, options
        self._every, self._nightly, self._blame = every, nightly, blame
        self._labs: dict[Version, Lab] = {}
        self._bad_end: Version | None = None
        self._notes: list[str] = []

    def run(self, name: str, good: str | None, bad: str | None, more: list[str]) -> Bisection:
        """`name` and the flags in `more` are what finds the target again."""
        good_end, bad_end = (_one_release(each) for each in (good, bad))
        if good_end and good_end == bad_end:
            raise UsageError(f"--good and --bad are both {good_end}: give two releases.")
        finals = [each.version for each in select("all") if each.version >= self._oldest]
        if self._nightly:
            select("nightly")  # makes sure that the catalogue has them
        self._releases = {each.version: each for each in catalogue.known() if each.runs_here}
        self._search = Search(
            finals,
            self._ask,
            is_built=lambda version: is_built(self._releases[version]),
            on_step=lambda gap, steps: progress.say(
                f"Between {gap.before} and {gap.after}: about {steps} more step{'s' * (steps > 1)}"
            ),
        )
        ends = {"--good": good_end, "--bad": bad_end}
        flags = [part for flag, end in ends.items() if end for part in (flag, str(end))]
        flags += (
            self._question.settings.flags
            + Lab(self._releases[finals[-1]], self._options).spec().options.flags
        )
        identity = digest(
            self._target.fingerprint, self._target.test, flags, state_of(self._options.data)
        )
        journal = cache_folder("bisections") / f"{identity}-2.jsonl"  # 2 is the format's version
        self._question.journal = Journal(journal)
        with self._stack:
            try:
                self._check_ends(good_end, bad_end)
                self._narrow()
                boundaries = list(map(self._explain, self._search.gaps()))
                notes = list(self._closing_notes())
            except Inconclusive as reason:
                boundaries, notes = [], [str(reason)]
            except ToolError as error:
                raise ToolError(f"{error} The same command carries on from here.") from error
        journal.unlink(missing_ok=True)
        switches = {"--all": self._every, "--nightly": self._nightly, "--blame": self._blame}
        flags += [flag for flag, given in switches.items() if given]
        is_of_symptom = isinstance(self._question, SymptomQuestion)
        return Bisection(
            target=name,
            boundaries=boundaries,
            tried=[self._seen(version) for version in sorted(self._search.seen)],
            notes=notes,
            affects=self._affects() if boundaries and is_of_symptom else None,
            command=shlex.join(["tfrepro", "bisect", name, *flags, *more]),
        )

    def _lab(self, version: Version) -> Lab:
        """The latest few keep their workers."""
        lab = self._labs.pop(version, None)
        lab = lab or self._lab_of(self._releases[version])
        self._labs[version] = lab
        for idle in list(self._labs.values())[:-_MOST_OPEN_LABS]:
            idle.close()
        return lab

    def _answer(self, version: Version) -> Answer:
        return self._question.answers[self._labs[version]]

    def _ask(self, version: Version) -> State:
        is_bad_end = version == self._bad_end
        answer = self._question.ask(self._target, self._lab(version), is_bad_end=is_bad_end)
        progress.say(f"{version}: {answer.verdict}")
        return answer.state

    def _check_ends(self, good: Version | None, bad: Version | None) -> None:
        search = self._search
        # The bad end goes first, since its failure says what the bug is.
        self._bad_end = bad or self._known_to_show() or search.finals[-1]
        ends = [end for end in (bad, good) if end] or [self._bad_end]
        if earlier := self._question.journal.releases:
            progress.say(f"Carrying on from {len(earlier)} releases that were tried before")
        for version in ends:
            search.probe(version)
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
        return max((s.version for s in showing if s.version in self._releases), default=None)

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
            search.narrow([each for each in self._releases if self._nightly and each.is_prerelease])
            if not (gap := next((each for each in search.gaps() if each not in confirmed), None)):
                break
            progress.say(f"Confirming {gap.before} and {gap.after} in new processes")
            confirmed.add(gap)
            self._question.confirm_change(self._target, self._lab(gap.before), self._lab(gap.after))
            search.seen |= {side: self._answer(side).state for side in (gap.before, gap.after)}
        if not search.gaps():
            raise Inconclusive("No boundary: the bug is flaky, and showed at both ends in the end.")

    def _seen(self, version: Version) -> Seen:
        date, answer = self._releases[version].date, self._answer(version)
        return Seen(str(version), str(date) if date else None, str(answer.verdict), answer.detail)

    def _explain(self, gap: Gap) -> Boundary:
        seen, sides = self._search.seen, (gap.before, gap.after)
        before, after = self._question.contrast(*map(self._lab, sides))
        differences = _differences(*map(self._lab, sides))
        start, end = map(self._reference, sides)
        skipped = [self._seen(version) for version in gap.within(seen) if seen[version] is None]
        return Boundary(
            before=str(gap.before),
            after=str(gap.after),
            change=self._question.change(seen[gap.before], seen[gap.after]),
            untestable=[each.release for each in skipped],
            inconclusive=[each.release for each in skipped if each.verdict == "inconclusive"],
            sides=(
                replace(self._seen(gap.before), detail=before),
                replace(self._seen(gap.after), detail=after),
            ),
            compare=f"{_REPOSITORY}/compare/{start}...{end}" if start and end else None,
            backport_of=self._backport_of(gap),
            differences=differences,
            swaps=list(self._swaps(gap, differences)) if self._blame else [],
        )

    def _reference(self, version: Version) -> str | None:
        """A release's commit has a tag. A nightly knows its own."""
        if not version.is_devrelease:
            return f"v{version.base_version}" + (f"-rc{version.pre[1]}" if version.pre else "")
        commit = re.search(r"-g([0-9a-f]+)", self._lab(version).worker().greeting["commit"])
        return commit[1] if commit else None

    def _backport_of(self, gap: Gap) -> str | None:
        is_patch = gap.after.micro and not gap.after.is_prerelease
        if not is_patch or line_of(gap.before) != line_of(gap.after):
            return None
        seen = self._search.seen
        following = next((each for each in self._search.mainline if each > gap.after), None)
        return str(following) if following in seen and seen[following] == seen[gap.after] else None

    def _swaps(self, gap: Gap, differences: Differences) -> Iterator[Swap]:
        """Releases differ in more than TensorFlow. Give each side the other's Python, NumPy, ..."""
        seen = self._search.seen
        for package in SUSPECTS:
            old, new = differences.get(package, (None, None))
            pairs = (
                ((gap.before, gap.after, new), (gap.after, gap.before, old)) if old and new else ()
            )
            for host, guest, version in pairs:
                progress.say(f"Trying {host} with {package} {version}")
                state = self._ask_with(host, package, str(version))
                outcomes = {seen[guest]: "flips", seen[host]: "same", Unsolvable: "uninstallable"}
                yield Swap(package, str(version), str(host), outcomes.get(state, "untestable"))

    def _ask_with(self, host: Version, package: str, version: str) -> State:
        release, options = self._releases[host], self._options
        if package == "python":
            release = release.on_python(version)
        else:
            others = tuple(each for each in options.extras if not each.startswith(f"{package}="))
            options = replace(options, extras=(*others, f"{package}=={version}"))
        with Lab(release, options) as lab:
            try:
                lab.prepare()
            except (Unsolvable, Untestable, UsageError):
                return Unsolvable
            try:
                lab.worker()
            except ToolError:
                return Unsolvable  # TensorFlow does not import beside it
            return self._question.ask(self._target, lab).state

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


def _one_release(selector: str | None) -> Version | None:
    if selector is None:
        return None
    release = one_subject(selector, None)
    assert not isinstance(release, Path)
    release.cpu_wheel()  # says so if there is none
    return release.version


def _differences(*labs: Lab) -> Differences:
    """The packages that differ, the usual suspects first."""
    old, new = (
        {"python": lab.environment.python_version.rpartition(".")[0], **lab.environment.pins}
        for lab in labs
    )
    names = dict.fromkeys([*SUSPECTS, *sorted(old.keys() | new.keys())])
    pairs = {name: (old.get(name), new.get(name)) for name in names if name not in TENSORFLOWS}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
