"""Does the target print something else in one lab than in another?

In a search no output is the right one, so each is numbered. Once the bug is established, the good
lab's is right, and a variant must keep the first token that differs.
"""

from dataclasses import dataclass, replace
from typing import Self

from tfrepro.bugs.base import Bug, Contrast, Sighting, Status, no_bug
from tfrepro.bugs.printed import Printed
from tfrepro.checks.printed import same_token, same_tokens
from tfrepro.model import Outcome, Verdict
from tfrepro.model.units import format_size
from tfrepro.targets import Target
from tfrepro.trials.lab import Lab
from tfrepro.trials.trial import LONGEST_OUTPUT

_UNSTEADY = "it prints something else each time: seed its random numbers"


@dataclass(frozen=True, kw_only=True, eq=False)
class Output(Bug):
    """A difference in what is printed on stdout, or in how the script ends."""

    kinds: tuple[Printed, ...] = ()  # the outputs that a search has seen

    compares_labs = True

    def look(self, target: Target, lab: Lab, *, fresh: bool = False) -> Sighting:
        sighting = self._print(target, lab, fresh=fresh)
        if sighting.status is Status.UNKNOWN:
            return sighting
        if self.good:
            needs_a_second_run = fresh and target is not self.target
        else:
            needs_a_second_run = self._number_of(printed_in(sighting)) > len(self.kinds)
        if needs_a_second_run and not _are_alike(sighting, self._print(target, lab)):
            return _undecided(sighting, _UNSTEADY)
        return self._against_the_good(target, sighting) if self.good else self._numbered(sighting)

    def given(self, target: Target, sighting: Sighting) -> Self:
        if self.good or sighting.status is Status.UNKNOWN:
            return self
        printed = printed_in(sighting)
        is_new = self._number_of(printed) > len(self.kinds)
        return replace(self, kinds=(*self.kinds, printed)) if is_new else self

    def reread(self, target: Target, sighting: Sighting) -> Sighting:
        if self.good or sighting.status is Status.UNKNOWN:
            return sighting
        return self._numbered(sighting)

    def contrast(self, target: Target, before: Sighting, after: Sighting) -> Contrast:
        return Contrast("changed", *printed_in(before).first_lines_unlike(printed_in(after)))

    def behaviour(self, sighting: Sighting) -> str:
        if sighting.status is Status.UNKNOWN:
            return super().behaviour(sighting)
        return f"prints {sighting.verdict}"

    def established(self, target: Target, bad: Lab, good: Lab | None) -> Self:
        assert good, "an output is one against another"
        right, wrong = self._steady_print(target, good), self._steady_print(target, bad)
        if _are_alike(wrong, right):
            raise no_bug(target, bad, f"prints the same as on {good.title}.")
        seconds = max(end.outcome.seconds for end in (right, wrong) if end.outcome)
        bug = replace(
            self,
            target=target,
            bad=_with_status(wrong, Status.SHOWS),
            good=_with_status(right, Status.ABSENT),
        )
        return bug._allowing_for(seconds, bad)

    @property
    def expected(self) -> str:
        assert self.good
        line = printed_in(self.good).first_lines_unlike(printed_in(self.shown))[0]
        return f"as on {self.good.lab.version}, it prints {line}"

    @property
    def actual(self) -> str:
        assert self.good
        return f"it prints {printed_in(self.shown).first_lines_unlike(printed_in(self.good))[0]}"

    def _print(self, target: Target, lab: Lab, *, fresh: bool = False) -> Sighting:
        """Run the target. The sighting is OTHER if it has an output to compare."""
        timeout = self.timeout if self._is_an_end(lab) and not fresh else None
        outcome = self._run(target, lab, fresh=fresh, timeout=timeout, whole_output=True)
        sighting = replace(Sighting.unknown(lab, outcome), is_fresh=fresh)
        if not outcome.verdict.is_decided:
            return sighting
        if outcome.is_cut:
            most = format_size(LONGEST_OUTPUT)
            return _undecided(sighting, f"it prints over {most}, which is too much to compare")
        return replace(sighting, status=Status.OTHER)

    def _steady_print(self, target: Target, lab: Lab) -> Sighting:
        sighting = Output(settings=self.settings).look(target, lab)
        if sighting.status is Status.UNKNOWN:
            raise no_bug(target, lab, f"is {sighting.verdict}: {sighting.detail}.")
        return sighting

    def _number_of(self, printed: Printed) -> int:
        """Give the number of an output, from 1. A new one gets the next."""
        alike = (number for number, kind in enumerate(self.kinds, 1) if printed.is_like(kind))
        return next(alike, len(self.kinds) + 1)

    def _numbered(self, sighting: Sighting) -> Sighting:
        printed = printed_in(sighting)
        name = f"output {self._number_of(printed)}"
        return replace(sighting, verdict=name, key=name, detail=printed.first_line)

    def _against_the_good(self, target: Target, sighting: Sighting) -> Sighting:
        """Judge an output by what the same target prints in the good lab."""
        assert self.good
        printed = printed_in(sighting)
        wrong, right = printed_in(self.shown), printed_in(self.good)
        if printed.ending not in (wrong.ending, right.ending):
            reason = f"it fails in another way: {sighting.detail}"
            return replace(
                sighting, status=Status.UNKNOWN, verdict=Verdict.UNTESTABLE, detail=reason
            )
        other = replace(sighting, key="another output", detail=printed.first_line)
        if target is self.target:
            if printed.is_like(right):
                return _with_status(sighting, Status.ABSENT)
            return _with_status(sighting, Status.SHOWS) if printed.is_like(wrong) else other
        if sighting.lab is self.good.lab:
            return _with_status(sighting, Status.ABSENT)
        difference = wrong.first_tokens_unlike(right)
        may_show = printed.ending == wrong.ending and any(
            same_token(difference[0], token) for token in [*printed.tokens, ""]
        )
        if sighting.lab is self.shown.lab and not may_show:
            return other  # without waiting for the good lab
        there = self._print(target, self.good.lab)
        if there.status is Status.UNKNOWN or printed_in(there).ending != right.ending:
            return other
        unlike = printed.first_tokens_unlike(printed_in(there))
        if not unlike:
            return _with_status(sighting, Status.ABSENT)
        if may_show and same_tokens(unlike, difference):
            return _with_status(sighting, Status.SHOWS)
        return other


def printed_in(sighting: Sighting) -> Printed:
    """Give the output of a sighting that has one."""
    outcome: Outcome | None = sighting.outcome
    assert outcome
    ending = outcome.symptom.name if outcome.symptom else None
    return Printed.of(outcome.stdout, str(sighting.lab.version), ending)


def _are_alike(one: Sighting, other: Sighting) -> bool:
    return other.status is not Status.UNKNOWN and printed_in(one).is_like(printed_in(other))


def _with_status(sighting: Sighting, status: Status) -> Sighting:
    verdict = Verdict.REPRODUCED if status is Status.SHOWS else Verdict.CLEAN
    detail = printed_in(sighting).first_line
    return replace(sighting, status=status, verdict=verdict, key="", detail=detail)


def _undecided(sighting: Sighting, reason: str) -> Sighting:
    return replace(sighting, status=Status.UNKNOWN, verdict=Verdict.INCONCLUSIVE, detail=reason)
