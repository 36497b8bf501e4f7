"""The question that a bisection asks of each release: of its symptom, or of its output."""

import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from packaging.version import Version

from tfrepro.bisect.flaky import Repeater
from tfrepro.bisect.journal import Journal, Sighting
from tfrepro.bisect.search import Gap, State
from tfrepro.corpus.runner import Plan, run_cases
from tfrepro.corpus.targets import Selection, Target
from tfrepro.errors import Inconclusive, ToolError, UsageError
from tfrepro.releases import Release
from tfrepro.results import printed
from tfrepro.results.grid import Cell
from tfrepro.trials import Options, Verdict
from tfrepro.trials.lab import Lab
from tfrepro.trials.scripts import run_script
from tfrepro.trials.source import Source

_MOST_OPEN_LABS = 4

# Noticing that a bug is flaky gets this much time at each end, within these numbers of trials.
_SECONDS_TO_LOOK = 2.0
_FEWEST_LOOKS, _MOST_LOOKS = 3, 10


class Labs(contextlib.ExitStack):
    """A lab for each release. The latest few keep their workers."""

    def __init__(self, releases: Mapping[Version, Release], options: Options) -> None:
        super().__init__()
        self.releases, self.options = releases, options
        self._labs: dict[Version, Lab] = {}

    def __getitem__(self, version: Version) -> Lab:
        lab = self._labs.pop(version, None)
        self._labs[version] = lab or self.enter_context(Lab(self.releases[version], self.options))
        for idle in list(self._labs.values())[:-_MOST_OPEN_LABS]:
            idle.close()
        return self._labs[version]


class Observer(ABC):
    def __init__(self, labs: Labs, journal: Journal) -> None:
        self.labs, self.journal = labs, journal
        self.verdicts: dict[Version, str] = {}
        self.details: dict[Version, str] = {}
        self.notes: list[str] = []

    @abstractmethod
    def ask(self, version: Version, *, is_bad_end: bool = False) -> State: ...

    @abstractmethod
    def ask_once(self, lab: Lab) -> State:
        """Of a variant of a release, which goes on no record."""

    @abstractmethod
    def confirm(self, gap: Gap, seen: Mapping[Version, State]) -> dict[Version, State]:
        """Check a boundary in new processes. Gives the releases that must be seen otherwise."""

    def is_bad(self, state: State) -> bool | None:
        """None where states are only different, and neither good nor bad."""
        return None

    def kind_of(self, version: Version) -> str | None:
        """The name of a release's symptom, if it has one."""
        reproduced = self.verdicts[version] == "reproduced"
        return self.details[version].partition(":")[0] if reproduced else None

    def describe(self, gap: Gap) -> tuple[str, str]:
        return self.details[gap.before], self.details[gap.after]

    def finish(self) -> None:  # noqa: B027  (most have nothing to add)
        """Add the notes that need all that was seen."""

    def _remember(self, version: Version, verdict: str, detail: str) -> None:
        self.verdicts[version], self.details[version] = verdict, detail


def sight(lab: Lab, target: Target, *, expect: str | None = None, fresh: bool = False) -> Sighting:
    """One trial of a script, or one run of a case. The tool's own failures end the search."""
    started = time.monotonic()
    if isinstance(target, Source):
        run = run_script(lab, target, expect=expect, fresh=fresh)
        symptom, verdict, reason = run.symptom, run.verdict, run.reason
        found = Sighting(verdict, reason or str(symptom or ""), run.seconds, output=run.stdout)
        if symptom:
            found = replace(found, name=symptom.name, line=symptom.line)
    else:
        options = replace(lab.options, fresh=fresh or lab.options.fresh)
        results = list(run_cases([target], lab.subject, options, Plan()))
        if not results:
            raise UsageError(f"{target.case.id} has no test {target.test!r}: see `tfrepro show`.")
        cell = Cell(results[0].setup, results)
        verdict, reason = cell.verdict, cell.telling.summary
        if verdict == Verdict.ERROR and cell.telling.symptom:
            verdict = Verdict.UNTESTABLE  # it fails, but not as the case knows the bug to
        found = Sighting(verdict, reason, time.monotonic() - started, name=reason.partition(":")[0])
    if verdict == Verdict.ERROR:
        raise ToolError(f"On {lab.subject}: {reason} The same command carries on from here.")
    return found


@dataclass(frozen=True)
class Place:
    """Failures at the same statement are the same bug."""

    line: int | None
    name: str | None  # it stands in where the statement is not known

    @classmethod
    def of(cls, sighting: Sighting) -> Self:
        return cls(sighting.line, None if sighting.line else sighting.name)


class SymptomObserver(Observer):
    def __init__(
        self, labs: Labs, journal: Journal, target: Target, expect: str | None, confidence: float
    ) -> None:
        super().__init__(labs, journal)
        self._target, self._expect = target, expect
        self._place: Place | None = None
        self._seconds = 0.0
        self._repeater = Repeater(self._trial, confidence, self._looks)

    def ask(self, version: Version, *, is_bad_end: bool = False) -> State:
        return (self._repeater.ask_of_a_bad_end if is_bad_end else self._repeater.ask)(version)

    def ask_once(self, lab: Lab) -> State:
        for _ in range(self._repeater.passes_needed):
            showed, _ = self._judge(sight(lab, self._target, expect=self._expect))
            if showed is not False:
                return showed
        return False

    def confirm(self, gap: Gap, seen: Mapping[Version, State]) -> dict[Version, State]:
        bad, good = (gap.before, gap.after) if seen[gap.before] else (gap.after, gap.before)
        if self._trial(good, fresh=True):
            self._repeater.record(good, True)
        if self._repeater.settle(good):
            return {good: True}
        tries = max(_FEWEST_LOOKS, self._repeater.passes_needed)
        for _ in range(tries):
            showed = self._trial(bad, fresh=True)
            self._repeater.record(bad, bool(showed))
            if showed:
                return {good: True} if self._repeater.settle(good) else {}
        raise Inconclusive(
            f"On {bad} the bug showed, but not in {tries} new processes: try --fresh."
        )

    def is_bad(self, state: State) -> bool:
        return bool(state)

    def finish(self) -> None:
        if self._repeater.is_flaky:
            failures, trials = self._repeater.counts
            self.notes.append(
                f"The bug is flaky: it showed in {failures} of {trials} trials. The clean side of "
                f"a boundary passed {self._repeater.passes_needed} trials, for a confidence of "
                f"{self._repeater.confidence:.1%}."
            )

    def _looks(self) -> int:
        if isinstance(self._target, Selection):
            return 1  # a case repeats itself as it needs, and confirming runs it once more
        return max(_FEWEST_LOOKS, min(_MOST_LOOKS, int(_SECONDS_TO_LOOK / (self._seconds + 1e-3))))

    def _trial(self, version: Version, *, fresh: bool = False) -> bool | None:
        # Each run of a case is a new process and a new import already.
        fresh = fresh and isinstance(self._target, Source)
        sighting = self.journal.replay(version, fresh=fresh) or self.journal.record(
            version,
            sight(self.labs[version], self._target, expect=self._expect, fresh=fresh),
            fresh=fresh,
        )
        self._seconds = sighting.seconds
        showed, detail = self._judge(sighting)
        if showed or version not in self.verdicts:
            verdict = {True: "reproduced", False: "clean", None: "untestable"}[showed]
            self._remember(version, verdict, detail)
        return showed

    def _judge(self, sighting: Sighting) -> tuple[bool | None, str]:
        if sighting.verdict != Verdict.REPRODUCED:
            return False if sighting.verdict == Verdict.CLEAN else None, sighting.detail
        if isinstance(self._target, Source) and self._expect is None:
            self._place = self._place or Place.of(sighting)
            if Place.of(sighting) != self._place:
                where = f"at line {sighting.line}" if sighting.line else "in another way"
                return None, f"it fails elsewhere, {where}: {sighting.detail}"
        return True, sighting.detail


def output_of(sighting: Sighting) -> str | None:
    """What was printed and how the script ended, or None if it could not run there."""
    if sighting.verdict == Verdict.UNTESTABLE:
        return None
    return printed.with_ending(sighting.output, sighting.name)


class OutputObserver(Observer):
    def __init__(self, labs: Labs, journal: Journal, script: Source) -> None:
        super().__init__(labs, journal)
        self._script = script
        self._groups = printed.Groups()
        self._outputs: dict[Version, str] = {}

    def ask(self, version: Version, *, is_bad_end: bool = False) -> State:
        sighting = self.journal.replay(version) or self.journal.record(
            version, sight(self.labs[version], self._script)
        )
        if (output := output_of(sighting)) is None:
            self._remember(version, "untestable", sighting.detail)
            return None
        state = self._groups.add(output, str(version))
        if not self._outputs:
            self._require_the_same(version, state, fresh=False)
        self._outputs[version] = output
        self._remember(version, f"output {state + 1}", output.strip().partition("\n")[0])
        return state

    def ask_once(self, lab: Lab, *, fresh: bool = False) -> State:
        output = output_of(sight(lab, self._script, fresh=fresh))
        return None if output is None else self._groups.add(output, str(lab.subject))

    def confirm(self, gap: Gap, seen: Mapping[Version, State]) -> dict[Version, State]:
        for version in (gap.before, gap.after):
            self._require_the_same(version, seen[version], fresh=True)
        return {}

    def describe(self, gap: Gap) -> tuple[str, str]:
        sides = (gap.before, gap.after)
        before, after = (self._outputs[version] for version in sides)
        return printed.first_difference(before, after, map(str, sides))

    def _require_the_same(self, version: Version, state: State, *, fresh: bool) -> None:
        if self.ask_once(self.labs[version], fresh=fresh) != state:
            raise Inconclusive(
                f"On {version} the script prints something else each time: seed its random numbers."
            )
