"""The criteria for a script that runs on both releases, but prints or costs something else."""

import itertools
import math
import random
from pathlib import Path

from tfrepro.errors import Untestable
from tfrepro.measure.comparison import Comparison, compare, format_ratio
from tfrepro.measure.gauges import Cost, Gauge, cost_of
from tfrepro.measure.sequential import Budget, Estimate
from tfrepro.minimize.criteria import Criterion
from tfrepro.minimize.program import Program
from tfrepro.results import printed
from tfrepro.trials import Verdict, quiet
from tfrepro.trials.lab import Lab
from tfrepro.trials.source import Source

Printed = tuple[str, list[printed.Token]]


class SameDifferenceInOutput(Criterion):
    """The first word or number in which the releases differ stays what it is on each."""

    def __init__(self, path: Path, bad: Lab, good: Lab) -> None:
        super().__init__(path, bad, good)
        self._labs = bad, good

    def establish(self, program: Program) -> Program:
        outputs, seconds = [], 0.0
        for lab in self._labs:
            run = self._run(lab, program.content)
            if not run.verdict.is_decided:
                raise self._no_bug(lab, f"is untestable: {run.reason}")
            seconds = max(seconds, run.seconds)
            outputs.append(output := self._printed(lab, program))
            if not _alike(output, self._printed(lab, program)):
                raise self._no_bug(lab, "prints something else each time: seed its random numbers.")
        if (difference := _first_difference(outputs)) is None:
            raise self._no_bug(self.bad, f"prints the same as on {self._labs[1].subject}.")
        self._allow_for(seconds)
        self._difference, self._endings = difference, _endings(outputs)
        self._describe(outputs)
        return program

    def holds(self, program: Program) -> bool:
        return self._check(program, fresh=False) is not None

    def confirm(self, program: Program) -> bool:
        forked, fresh = (self._check(program, fresh=fresh) for fresh in (False, True))
        if not (forked and fresh and all(map(_alike, forked, fresh))):
            return False
        self._describe(fresh)
        return True

    def shows_on(self, lab: Lab, program: Program) -> bool:
        output = self._printed(lab, program)
        for other, shows in zip(self._labs, (True, False), strict=True):
            if _alike(output, self._printed(other, program)):
                return shows
        raise Untestable("it prints a third thing" if output else "it cannot run there")

    def _check(self, program: Program, *, fresh: bool) -> list[Printed | None] | None:
        outputs = []
        for lab, own in zip(self._labs, self._difference, strict=True):
            outputs.append(output := self._printed(lab, program, fresh=fresh))
            if output is None or not any(printed.same([own], [each]) for each in [*output[1], ""]):
                return None  # without waiting for the other release
        found = _first_difference(outputs)
        holds = found and printed.same(found, self._difference)
        return outputs if holds and _endings(outputs) == self._endings else None

    def _printed(self, lab: Lab, program: Program, *, fresh: bool = False) -> Printed | None:
        run = self._run(lab, program.content, fresh=fresh, timeout=self._timeout)
        if not run.verdict.is_decided:
            return None
        if lab is self.bad and (fresh or not self.shown):
            self.shown = run
        text = printed.with_ending(run.stdout, run.symptom.name if run.symptom else None)
        return text, printed.tokens_of(text, str(lab.version))

    def _describe(self, outputs: list[Printed | None]) -> None:
        bad, good = (output[0] if output else "" for output in outputs)
        releases = [str(lab.version) for lab in self._labs]
        actual, expected = printed.first_difference(bad, good, releases)
        self.expected, self.actual = (
            f"as on {releases[1]}, it prints {expected}",
            f"it prints {actual}",
        )


def _alike(one: Printed | None, other: Printed | None) -> bool:
    return one is not None and other is not None and printed.same(one[1], other[1])


def _first_difference(outputs: list[Printed | None]) -> tuple[printed.Token, ...] | None:
    pairs = itertools.zip_longest(*(each[1] if each else [] for each in outputs), fillvalue="")
    return next((pair for pair in pairs if not printed.same(pair[:1], pair[1:])), None)


def _endings(outputs: list[Printed | None]) -> list[str]:
    return [output[0].partition("\n[fails with")[2] if output else "" for output in outputs]


class SameExtraCost(Criterion):
    """A try takes a few samples only. The first script and the result get the full statistics."""

    can_share_the_machine = False

    def __init__(self, path: Path, bad: Lab, good: Lab, cost: Cost, factor: float) -> None:
        super().__init__(path, bad, good)
        self._good, self._cost, self._factor = good, cost, factor
        self._rounds = 2

    def establish(self, program: Program) -> Program:
        self.shown = self._run(self.bad, program.content)
        try:
            ratio = self._describe(self._compare(program, self.bad))
        except Untestable as reason:
            raise self._no_bug(self.bad, f"cannot be compared, as on one side {reason}") from None
        if ratio.side != "above":
            raise self._no_bug(
                self.bad,
                f"takes {format_ratio(ratio)} the {self._cost} that it takes on "
                f"{self._good.subject}, which is not clearly over --factor {self._factor:g}.",
            )
        self._allow_for(self.shown.seconds)
        # Well clear of the factor, so that what is left is this effect and not some lesser one.
        self._kept = math.sqrt(ratio.median * self._factor)
        return program

    def holds(self, program: Program) -> bool:
        with quiet.timing():
            for _ in range(self._rounds):
                costs = []
                for lab in (self.bad, self._good):
                    run = self._run(lab, program.content, timeout=self._timeout)
                    if run.verdict != Verdict.CLEAN:
                        return False
                    costs.append(cost_of(run, self._cost))
                if costs[0] < self._kept * costs[1]:
                    return False
        return True

    def confirm(self, program: Program) -> bool:
        for lab in (self.bad, self._good):
            lab.close()  # so that both start again in new processes
        self.shown = self._run(self.bad, program.content, fresh=True)
        try:
            return self._describe(self._compare(program, self.bad)).side == "above"
        except Untestable:
            return False

    def shows_on(self, lab: Lab, program: Program) -> bool:
        ratio = self._compare(program, lab).ratio
        if ratio.side is None:
            raise Untestable(f"the samples did not decide: {format_ratio(ratio)}")
        return ratio.side == "above"

    def be_stricter(self) -> None:
        self._rounds *= 3

    def _compare(self, program: Program, lab: Lab) -> Comparison:
        gauge = Gauge(Source(self.path, program.content), self._cost)
        for each in (lab, self._good):
            each.prepare()  # a build need not have the machine to itself
        with quiet.timing(), gauge.on(lab) as subject, gauge.on(self._good) as good:
            return compare(subject, good, self._factor, Budget(), random.Random())

    def _describe(self, found: Comparison) -> Estimate:
        self.expected = f"it takes about the {self._cost} that it takes on {self._good.version}"
        figures = str(found) if self._cost == "time" else format_ratio(found.ratio)
        self.actual = f"its {self._cost}, against that on {self._good.version}, is {figures}"
        return found.ratio
