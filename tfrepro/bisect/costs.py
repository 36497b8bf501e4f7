"""The question of a bisection on time or memory: is this release on the costly side?

Costs are only ever compared in interleaved rounds, against the first release that was asked. The
first one found to differ from it by the factor gives the size of the change, and from then on a
release goes with whichever of the two it is nearer to.
"""

import math
import random
from collections.abc import Mapping

from packaging.version import Version

from tfrepro.bisect.journal import Journal, Sighting
from tfrepro.bisect.observers import Labs, Observer
from tfrepro.bisect.search import Gap, State
from tfrepro.errors import Inconclusive, Untestable
from tfrepro.measure.comparison import Comparison, compare, format_number, format_ratio
from tfrepro.measure.gauges import Gauge
from tfrepro.measure.sequential import Budget
from tfrepro.trials import quiet
from tfrepro.trials.lab import Lab

_LIKE_THE_ANCHOR, _UNLIKE = "like", "unlike"


class CostObserver(Observer):
    def __init__(self, labs: Labs, journal: Journal, gauge: Gauge, factor: float) -> None:
        super().__init__(labs, journal)
        self._gauge, self._factor = gauge, factor
        self._anchor: Version | None = None
        self._change: float | None = None  # the other side's cost over the anchor's
        self._order = random.Random()

    def ask(self, version: Version, *, is_bad_end: bool = False) -> State:
        sighting = self.journal.replay(version) or self.journal.record(
            version, self._sight(self.labs[version])
        )
        if sighting.verdict not in (_LIKE_THE_ANCHOR, _UNLIKE):
            self._remember(version, sighting.verdict, sighting.detail)
            return None
        self._anchor = self._anchor or version
        if sighting.verdict == _UNLIKE:
            self._change = self._change or sighting.ratio
        self._remember(version, f"{sighting.verdict} {self._anchor}", sighting.detail)
        return sighting.verdict

    def ask_once(self, lab: Lab) -> State:
        verdict = self._sight(lab).verdict
        return verdict if verdict in (_LIKE_THE_ANCHOR, _UNLIKE) else None

    def is_bad(self, state: State) -> bool:
        return (state == _UNLIKE) == ((self._change or 1) > 1)

    def confirm(self, gap: Gap, seen: Mapping[Version, State]) -> dict[Version, State]:
        costly, cheap = sorted((gap.before, gap.after), key=lambda v: not self.is_bad(seen[v]))
        labs = self.labs[costly], self.labs[cheap]
        for lab in labs:
            lab.close()  # so that both start again in new processes
        found = self._compare(*labs, math.sqrt(self._factor))
        if found.ratio.side != "above":
            raise Inconclusive(
                f"The {self._gauge.cost} changes gradually, or by chance: {costly} takes only "
                f"{format_ratio(found.ratio)} that of {cheap}, so no release can be named."
            )
        cost = self._gauge.cost
        self.details[cheap] = f"{format_number(1 / found.ratio.median)}x the {cost} of {costly}"
        self.details[costly] = f"{format_ratio(found.ratio)} the {cost} of {cheap}"
        return {}

    def _sight(self, lab: Lab) -> Sighting:
        try:
            if self._anchor is None:
                with self._gauge.on(lab) as sample:
                    sample()
                return Sighting(_LIKE_THE_ANCHOR, "the others are compared with it")
            return self._against_the_anchor(lab, self.labs[self._anchor])
        except Untestable as reason:
            return Sighting("untestable", str(reason))

    def _against_the_anchor(self, lab: Lab, anchor: Lab) -> Sighting:
        if self._change:
            bound, costlier = math.sqrt(max(self._change, 1 / self._change)), self._change > 1
            found = self._compare(*((lab, anchor) if costlier else (anchor, lab)), bound)
        else:
            found, costlier = self._compare(lab, anchor, self._factor), True
            if found.ratio.median < 1:
                found, costlier = self._compare(anchor, lab, self._factor), False
        ratio = found.ratio.median if costlier else 1 / found.ratio.median
        verdict = {"above": _UNLIKE, "below": _LIKE_THE_ANCHOR, None: "inconclusive"}
        detail = f"{format_number(ratio)}x the {self._gauge.cost} of {self._anchor}"
        return Sighting(verdict[found.ratio.side], detail, ratio=ratio)

    def _compare(self, subject: Lab, control: Lab, bound: float) -> Comparison:
        for lab in (subject, control):
            lab.prepare()  # a build need not have the machine to itself
        with quiet.timing(), self._gauge.on(subject) as one, self._gauge.on(control) as other:
            return compare(one, other, bound, Budget(), self._order)
