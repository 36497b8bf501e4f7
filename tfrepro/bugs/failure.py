"""Does the target fail, and is that the same bug?

Messages change from release to release, so there the same bug is the same innermost statement of
the user's code, failing in the same manner: a wrong value, an error, a crash or a hang.

On the releases where it was established, a variant must also keep its `signature`. One bug may have
several: of two ops that fail side by side, TensorFlow reports whichever was first.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

from tfrepro.algorithms.repetition import TO_FIND, Repeater, trials_to_notice
from tfrepro.bugs.base import Bug, Contrast, Repeats, Sighting, Status, no_bug
from tfrepro.model import Missing, Outcome, Symptom, Verdict
from tfrepro.targets import Target
from tfrepro.trials.lab import Lab

_RISK_OF_A_MISS = 0.1  # for each variant of a flaky script
_SHORTEST_HANG = 0.5


@dataclass(frozen=True, kw_only=True, eq=False)
class Failure(Bug):
    """An exception, a crash, a hang or a failed check. The first one seen says which."""

    counts_removals: bool = False  # in an upgrade, an API or a package that is gone is a break
    signatures: frozenset[tuple[str, ...]] = frozenset()  # once it is established

    may_be_flaky = True

    def look(self, target: Target, lab: Lab, *, fresh: bool = False) -> Sighting:
        timeout = None if fresh else self._timeout_in(lab)
        outcome = self._run(target, lab, fresh=fresh, timeout=timeout)
        return replace(self._judge(target, lab, outcome), is_fresh=fresh)

    def given(self, target: Target, sighting: Sighting) -> Self:
        if self.bad or not sighting.shows:
            return self
        return replace(self, target=target, bad=sighting)

    def between(self, target: Target, good: Sighting, bad: Sighting, *, is_forward: bool) -> Self:
        is_an_upgrade = is_forward and good.is_absent
        return replace(self, counts_removals=True) if is_an_upgrade else self

    def reread(self, target: Target, sighting: Sighting) -> Sighting:
        if sighting.outcome is None:
            return sighting
        return self._judge(target, sighting.lab, sighting.outcome)

    def contrast(self, target: Target, before: Sighting, after: Sighting) -> Contrast:
        return Contrast(_change(before, after), _located(before), _located(after))

    def behaviour(self, sighting: Sighting) -> str:
        if sighting.is_absent:
            return "works"
        if sighting.symptom:
            return behaviour_of(sighting.symptom)
        return super().behaviour(sighting)

    def established(self, target: Target, bad: Lab, good: Lab | None) -> Self:
        looks = _Looks(self, target)
        if not looks.find(bad):
            if looks.last.status is Status.UNKNOWN:
                raise no_bug(target, bad, f"is {looks.last.verdict}: {looks.last.detail}")
            raise no_bug(
                target,
                bad,
                "shows no bug: check --tf, or if it only prints or is slow, give --good with "
                "--on output or --on time.",
            )
        bug = replace(self, target=target, bad=looks.last)._with_its_timeout(target)
        looks.learn_rate(bug, bad)
        bug = replace(
            bug,
            signatures=frozenset(looks.signatures),
            repeats=looks.repeats(),
            notes=looks.repeater.notes,
        )
        return bug._passing_on(target, good) if good else bug

    def stricter(self) -> Self:
        """Ask for more runs, as after the loss of a seed, which leaves the bug to luck."""
        if self.symptom.kind == "timeout":
            return replace(self, timeout=4 * (self.timeout or _SHORTEST_HANG))
        usual = self.repeats
        more = replace(usual, hits=3 * usual.hits, tries=3 * usual.tries, passes=3 * usual.passes)
        return replace(self, repeats=more)

    @property
    def symptom(self) -> Symptom:
        """The failure that says what the bug is."""
        assert self.shown.symptom, "a failure shows with a symptom"
        return self.shown.symptom

    @property
    def expected(self) -> str:
        like = f", as on {self.good.lab.version}" if self.good else ""
        return f"it runs to its end{like}"

    def _judge(self, target: Target, lab: Lab, outcome: Outcome) -> Sighting:
        """Hold the outcome of one run against the bug."""
        if outcome.verdict == Verdict.CLEAN:
            notes = "; ".join(outcome.notes)
            return Sighting(lab, Status.ABSENT, Verdict.CLEAN, notes, outcome=outcome)
        failures = self._breaks_in(outcome)
        if not failures:
            return Sighting.unknown(lab, outcome)
        if self.signatures and self._is_an_end(lab):
            return self._judge_variant(target, lab, outcome, failures)
        return self._judge_across_releases(target, lab, outcome, failures)

    def _judge_variant(
        self, target: Target, lab: Lab, outcome: Outcome, failures: list[Symptom]
    ) -> Sighting:
        """On the releases where it was established, ask for the bug's place and its words."""
        in_place = [failure for failure in failures if self._is_in_place(target, failure)]
        for failure in in_place:
            if failure.signature in self.signatures:
                return _failing(lab, outcome, failure)
        sighting = _in_another_way(lab, outcome, (in_place or failures)[0])
        return replace(
            sighting, may_be_luck=bool(in_place) and _may_race(self.symptom, in_place[0])
        )

    def _judge_across_releases(
        self, target: Target, lab: Lab, outcome: Outcome, failures: list[Symptom]
    ) -> Sighting:
        """Elsewhere, ask for its place and its manner. The first failure seen is the bug."""
        if self.bad is None or self.settings.expect is not None:
            return _failing(lab, outcome, failures[0])
        in_place = [failure for failure in failures if self._is_in_place(target, failure)]
        for failure in in_place:
            if self._is_in_the_manner(target, failure):
                return _failing(lab, outcome, failure)
        bug, other = self.symptom, (in_place or failures)[0]
        if bug.hit_a_limit and other.hit_a_limit:  # two hangs may be one, wherever each was stopped
            return _in_another_way(lab, outcome, other)
        # A check that fails in the bug's statement, or any failure further on, has got past it.
        is_further_on = bug.precedes(other) and not (bug.hit_a_limit or other.hit_a_limit)
        got_past = is_further_on or (bool(in_place) and other.is_own_check)
        place = f"{other.file}:{other.line}" if other.line and not other.hit_a_limit else other.name
        return replace(
            _failing(lab, outcome, other),
            status=Status.OTHER,
            key=f"{place} {_manner_of(other)}",
            hides_the_bug=not got_past,
        )

    def _breaks_in(self, outcome: Outcome) -> list[Symptom]:
        """List the failures of a run that count against the release."""
        if outcome.symptom is None:
            return []
        if self.settings.expect is not None:
            return [outcome.symptom] if outcome.verdict.is_decided else []
        counted = (
            (Missing.NOTHING, Missing.API, Missing.PACKAGE)
            if self.counts_removals
            else (Missing.NOTHING,)
        )
        failures = (outcome.symptom, *outcome.others)
        return [failure for failure in failures if failure.missing in counted]

    def _is_in_place(self, target: Target, failure: Symptom) -> bool:
        assert self.target
        return bool(target.places_of(failure) & self.target.places_of(self.symptom))

    def _is_in_the_manner(self, target: Target, failure: Symptom) -> bool:
        if target.case:
            return True  # its marks have said so
        return _manner_of(failure) == _manner_of(self.symptom)

    def _timeout_in(self, lab: Lab) -> float | None:
        """Give a run its time. Only in the bad lab is a hang cut as short as it can be."""
        if self.timeout is None or not self._is_an_end(lab):
            return None
        if lab is self.shown.lab or not (self.good and self.good.outcome):
            return self.timeout
        usual = self.good.outcome.seconds
        return max(self.timeout, 5 + 10 * usual if lab is self.good.lab else 1 + 4 * usual)

    def _with_its_timeout(self, target: Target) -> Self:
        """Give a hang twice the time that it takes to reach its statement."""
        lab, outcome = self.shown.lab, self.shown.outcome
        assert outcome
        if self.symptom.kind != "timeout":
            return self._allowing_for(outcome.seconds, lab)
        strict = replace(self, signatures=frozenset([self.symptom.signature]))
        seconds = _SHORTEST_HANG
        while seconds < outcome.seconds / 2:
            if replace(strict, timeout=seconds).look(target, lab).shows:
                break
            seconds *= 2
        return replace(self, timeout=2 * seconds)

    def _passing_on(self, target: Target, good: Lab) -> Self:
        """See the target pass in the good lab, or raise `Inconclusive`."""
        patient = replace(self, signatures=frozenset(), timeout=None)
        for _ in range(self.repeats.passes):
            sighting = patient.look(target, good)
            if not sighting.is_absent:
                what = f"is {sighting.verdict}" if sighting.shows is None else "fails too"
                advice = "`tfrepro bisect` finds a good release."
                raise no_bug(target, good, f"{what} ({sighting.detail}): {advice}")
        return replace(self, good=sighting)


class _Looks:
    """The looks that establish a failure: until it shows, and then until its rate is known."""

    last: Sighting

    def __init__(self, bug: Failure, target: Target) -> None:
        self._bug, self._target = bug, target
        self.repeater = Repeater(bug.settings.confidence, self._to_notice)
        self.signatures: set[tuple[str, ...]] = set()

    def find(self, lab: Lab) -> bool | None:
        return self.repeater.find(
            lab, lambda: self._look(lab), lambda: TO_FIND.trials(self._seconds)
        )

    def learn_rate(self, bug: Failure, lab: Lab) -> None:
        self._bug = bug
        self.signatures.add(bug.symptom.signature)
        self.repeater.learn_rate(lab, lambda: self._look(lab))

    def repeats(self) -> Repeats:
        steady = Repeats(passes=self.repeater.passes_needed, to_notice=self._to_notice())
        if not self.repeater.is_flaky:
            return steady
        failures, trials = self.repeater.counts
        tries = 1 + math.ceil(-1.5 * math.log(_RISK_OF_A_MISS) * trials / failures)
        # Two hits, or else each lucky step could make the bug rarer, until it is gone.
        return replace(steady, hits=2, tries=tries, new_processes=max(tries, steady.passes))

    def _to_notice(self) -> int:
        return trials_to_notice(self._seconds, self._bug.settings.confidence)

    def _look(self, lab: Lab) -> bool | None:
        self.last = self._bug.look(self._target, lab)
        failure = self.last.symptom
        if self.last.shows and failure and self._bug.bad and _may_race(self._bug.symptom, failure):
            self.signatures.add(failure.signature)
        return None if self.last.hides_the_bug else self.last.shows

    @property
    def _seconds(self) -> float | None:
        return self._bug.seconds_of_a_look(self._target, getattr(self, "last", None))


def behaviour_of(failure: Symptom) -> str:
    """Say in a few words what a run did that ended so."""
    if failure.kind == "signal":
        return f"crashes with {failure.name}"
    if failure.kind == "timeout":
        return "hangs"
    if failure.kind == "memory":
        return "runs out of memory"
    if failure.is_own_check:
        return "gives a wrong value" if failure.name == "AssertionError" else "fails its own check"
    return f"fails with {failure.name}"


def _manner_of(failure: Symptom) -> str:
    return "wrong value" if failure.is_own_check else failure.kind


def _failing(lab: Lab, outcome: Outcome, failure: Symptom) -> Sighting:
    return Sighting(
        lab, Status.SHOWS, Verdict.REPRODUCED, str(failure), outcome=outcome, symptom=failure
    )


def _in_another_way(lab: Lab, outcome: Outcome, failure: Symptom) -> Sighting:
    detail = f"it fails in another way: {failure}"
    return Sighting(
        lab, Status.UNKNOWN, Verdict.UNTESTABLE, detail, outcome=outcome, symptom=failure
    )


def _may_race(bug: Symptom, failure: Symptom) -> bool:
    """Tell whether two failures of one statement come from the same function of the library."""
    return failure.raiser == bug.raiser and not (bug.hit_a_limit or failure.hit_a_limit)


def _change(before: Sighting, after: Sighting) -> str:
    old, new = before.symptom, after.symptom
    if not (old and new):
        return "introduced" if new else "fixed"
    # The release that stops sooner has a break that the other one gets past.
    if new.precedes(old, surely=True):
        return "changed" if before.shows else "introduced"
    return "fixed" if old.precedes(new, surely=True) and not before.hides_the_bug else "changed"


def _located(sighting: Sighting) -> str:
    failure = sighting.symptom
    if failure and failure.line:
        return f"{failure.file}:{failure.line}: {sighting.detail}"
    return sighting.detail
