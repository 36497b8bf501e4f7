"""Does the target take more time or memory in one lab than in another?

A cost means something only beside a reference. In a search that is the first lab: the first one
that differs from it by the factor gives the size of the change, and from then on a lab goes with
whichever of the two it is nearer to. Once the bug is established, the reference is the good lab.
"""

import contextlib
import math
import statistics
from dataclasses import dataclass, replace
from typing import Self

from tfrepro.bugs.base import Bug, Contrast, Repeats, Sighting, Status, no_bug
from tfrepro.bugs.sampling import Sampler, parse_call
from tfrepro.errors import Inconclusive, Untestable
from tfrepro.measure.comparison import Comparison, format_ratio
from tfrepro.model import Outcome, Reproduced, Verdict
from tfrepro.model.units import format_number
from tfrepro.targets import Target
from tfrepro.trials import machine
from tfrepro.trials.lab import Lab

IS_THE_REFERENCE = "the others are compared with it"
_LIKE, _UNLIKE = "like", "unlike"
_ROUNDS_FOR_A_VARIANT = 2


@dataclass(frozen=True, kw_only=True, eq=False)
class Cost(Bug):
    """A time or a peak of memory that is higher by at least the factor."""

    reference: Lab | None = None  # in a search
    change: float | None = None  # the cost on the other side, over the reference's
    usual: float = 0.0  # the cost in the good lab

    is_timed = True
    compares_labs = True

    def __post_init__(self) -> None:
        if self.settings.workload:
            parse_call(self.settings.workload)

    def look(self, target: Target, lab: Lab, *, fresh: bool = False) -> Sighting:
        sampler = Sampler(target, self.settings)
        try:
            if self.good is None:
                return self._in_a_search(sampler, lab)
            if lab is self.shown.lab:
                return self._anew(sampler) if fresh else self._quickly(sampler)
            if fresh or not self._is_an_end(lab):
                return self._by_the_nearer_end(sampler, lab, fresh=fresh)
            enough = math.sqrt(self._change) * self.usual
            return _seen(lab, shows=sampler.least(lab, enough) >= enough)
        except (Untestable, Inconclusive) as reason:
            cause = reason.__cause__
            symptom = cause.symptom if isinstance(cause, Reproduced) else None
            return Sighting.unknown(lab, replace(Outcome.of_error(reason), symptom=symptom))

    def given(self, target: Target, sighting: Sighting) -> Self:
        if sighting.status is Status.UNKNOWN or self.change:
            return self
        if self.reference is None:
            return replace(self, reference=sighting.lab)
        return replace(self, change=sighting.ratio) if sighting.key == _UNLIKE else self

    def reread(self, target: Target, sighting: Sighting) -> Sighting:
        """Say which side has the bug, as soon as two sides are known: the costlier one."""
        if not (self.change and sighting.key):
            return sighting
        costlier = _UNLIKE if self.change > 1 else _LIKE
        return replace(sighting, status=Status.SHOWS if sighting.key == costlier else Status.ABSENT)

    def contrast(self, target: Target, before: Sighting, after: Sighting) -> Contrast:
        """Measure the two sides against each other, in new processes.

        So far each was only held against the reference, which would place a gradual change too.
        """
        costly, cheap = (after.lab, before.lab) if after.shows else (before.lab, after.lab)
        bound, cost = math.sqrt(self.settings.factor), self.settings.on
        ratio = Sampler(target, self.settings).compare_anew(costly, cheap, bound).ratio
        more = f"{format_ratio(ratio)} the {cost} of {cheap.title}"
        less = f"{format_number(1 / ratio.median)}x the {cost} of {costly.title}"
        return Contrast("introduced", less, more) if after.shows else Contrast("fixed", more, less)

    def behaviour(self, sighting: Sighting) -> str:
        if sighting.status in (Status.SHOWS, Status.ABSENT):
            return f"takes {'more' if sighting.shows else 'less'} {self.settings.on}"
        return super().behaviour(sighting)

    def established(self, target: Target, bad: Lab, good: Lab | None) -> Self:
        assert good, "a cost is one against another"
        sampler, factor = Sampler(target, self.settings), self.settings.factor
        outcome = self._run(target, bad)
        try:
            found = sampler.compare(bad, good, factor)
        except Untestable as reason:
            raise no_bug(target, bad, f"cannot be compared, as on one side {reason}") from None
        if found.ratio.side != "above":
            raise no_bug(
                target,
                bad,
                f"takes {format_ratio(found.ratio)} the {self.settings.on} that it takes on "
                f"{good.title}, which is not clearly over --factor {factor:g}."
                + sampler.so_far(found, factor),
            )
        bug = replace(
            self,
            target=target,
            bad=self._described(found, bad, good, outcome),
            good=_seen(good, shows=False),
            change=found.ratio.median,
            usual=statistics.median(found.control),
            repeats=Repeats(_ROUNDS_FOR_A_VARIANT, _ROUNDS_FOR_A_VARIANT),
        )
        return bug._allowing_for(outcome.seconds, bad)

    def stricter(self) -> Self:
        return replace(self, repeats=Repeats(3 * self.repeats.hits, 3 * self.repeats.tries))

    def run_once(self, target: Target, lab: Lab) -> None:
        with contextlib.suppress(Untestable), Sampler(target, self.settings).timer(lab):
            pass  # warming up has run it

    @property
    def expected(self) -> str:
        return f"it takes about the {self.settings.on} that it takes on {self._good.version}"

    @property
    def _good(self) -> Lab:
        assert self.good, "the bug is established"
        return self.good.lab

    @property
    def _change(self) -> float:
        assert self.change, "the bug is established"
        return self.change

    def _in_a_search(self, sampler: Sampler, lab: Lab) -> Sighting:
        """Find whether the lab is like the reference. The first lab is the reference."""
        reference = self.reference
        if reference is None:
            with sampler.timer(lab) as sample:
                sample()
            return Sighting(lab, Status.OTHER, f"{_LIKE} {lab.title}", IS_THE_REFERENCE, _LIKE)
        bound = self.settings.factor
        if self.change:
            bound = math.sqrt(max(self.change, 1 / self.change))
        may_be_cheaper = self.change is not None and self.change < 1
        if not may_be_cheaper:
            found = sampler.compare(lab, reference, bound)
            ratio = found.ratio.median
            may_be_cheaper = self.change is None and ratio < 1
        if may_be_cheaper:
            found = sampler.compare(reference, lab, bound)
            ratio = 1 / found.ratio.median
        detail = f"{format_number(ratio)}x the {self.settings.on} of {reference.title}"
        if found.ratio.side is None:
            raise Inconclusive(f"{detail}: {sampler.advice(found, bound)}")
        key = _UNLIKE if found.ratio.side == "above" else _LIKE
        sighting = Sighting(lab, Status.OTHER, f"{key} {reference.title}", detail, key, ratio=ratio)
        return self.reread(sampler.target, sighting)

    def _quickly(self, sampler: Sampler) -> Sighting:
        """Judge a variant by one sample on each side. Only the last gets the full statistics."""
        bad = self.shown.lab
        with machine.exclusive():
            ratio = sampler.sample(bad, self.timeout) / sampler.sample(self._good, self.timeout)
        # Well clear of the factor, so that what is left is this effect and not some lesser one.
        return _seen(bad, shows=ratio >= math.sqrt(self._change * self.settings.factor))

    def _anew(self, sampler: Sampler) -> Sighting:
        bad = self.shown.lab
        found = sampler.compare_anew(bad, self._good, self.settings.factor)
        outcome = self._run(sampler.target, bad, fresh=True)
        return replace(self._described(found, bad, self._good, outcome), is_fresh=True)

    def _by_the_nearer_end(self, sampler: Sampler, lab: Lab, *, fresh: bool) -> Sighting:
        """Put a third lab with one end, by measuring it against the end that it was not made of."""
        if fresh:
            lab.close()
        bound = math.sqrt(self._change)
        is_from_the_good = lab.subject == self._good.subject
        if is_from_the_good:
            found = sampler.compare(self.shown.lab, lab, bound)
        else:
            found = sampler.compare(lab, self._good, bound)
        if found.ratio.side is None:
            raise Inconclusive(sampler.advice(found, bound))
        is_apart = found.ratio.side == "above"
        return _seen(lab, shows=not is_apart if is_from_the_good else is_apart)

    def _described(self, found: Comparison, bad: Lab, good: Lab, outcome: Outcome) -> Sighting:
        figures = str(found) if self.settings.on == "time" else format_ratio(found.ratio)
        detail = f"its {self.settings.on}, against that on {good.version}, is {figures}"
        return replace(_seen(bad, shows=True), detail=detail, outcome=outcome)


def _seen(lab: Lab, *, shows: bool) -> Sighting:
    if shows:
        return Sighting(lab, Status.SHOWS, Verdict.REPRODUCED)
    return Sighting(lab, Status.ABSENT, Verdict.CLEAN)
