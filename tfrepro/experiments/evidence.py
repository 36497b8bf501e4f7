"""How often to look, and when in a new process, before a sighting can be believed.

A fork is cheap, but shares its worker's luck, and cannot show what happens during the import. So
searches look in forks, and only their final answer is seen again in new processes.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from tfrepro.algorithms.repetition import shows_often
from tfrepro.bugs import Bug, Sighting, Status
from tfrepro.model import Symptom, Verdict
from tfrepro.targets import Target
from tfrepro.threads import in_background
from tfrepro.trials.lab import Lab

Kind = TypeVar("Kind", bound=Bug)

_RUNS_OF_A_RACE = 3  # for a wording that was too rare to show while the bug was established


def start_soon(target: Target, lab: Lab) -> None:
    """Get a lab ready for the target, while the caller goes on."""
    lab.start_soon(target.requirements, target.variables_of_its_worker(lab))


def establish(bug: Kind, target: Target, bad: Lab, good: Lab | None = None) -> Kind:
    """Learn the bug. Raises `Inconclusive` unless it shows on `bad` and not on `good`."""
    if good:
        start_soon(target, good)
        start_soon(target, bad)
    return bug.established(target, bad, good)


def settle(bug: Bug, target: Target, lab: Lab, passes: int | None = None) -> Sighting:
    """Look in forks until the bug shows, or has stayed away often enough."""
    for _ in range(passes or bug.repeats.passes):
        sighting = _look_past_luck(bug, target, lab)
        if sighting.shows is not False:
            break
    return sighting


def confirm(bug: Bug, target: Target, lab: Lab, *, has_shown: bool = False) -> Sighting:
    """Give a sighting from a new process. If the bug is not there, forks must agree.

    With `has_shown`, it is known to show in forks of this lab.
    """
    sighting = _look_past_luck(bug, target, lab, fresh=True)
    if sighting.shows is not False or not bug.may_be_flaky:
        return sighting
    if not has_shown:
        more = max(bug.repeats.passes, bug.repeats.to_notice) - 1
        forked = settle(bug, target, lab, more) if more else sighting
        if not forked.shows:
            return sighting if forked.state == sighting.state else forked
    for _ in range(bug.repeats.new_processes - 1):
        sighting = _look_past_luck(bug, target, lab, fresh=True)
        if sighting.shows is not False:
            return sighting
    reason = "only forks fail, and no new process"
    return replace(sighting, status=Status.UNKNOWN, verdict=Verdict.INCONCLUSIVE, detail=reason)


def confirm_together(bug: Bug, target: Target, earlier: Sequence[Sighting]) -> list[Sighting]:
    """Confirm sightings in several labs, side by side where they cannot disturb each other."""

    def check(seen: Sighting) -> Sighting:
        return confirm(bug, target, seen.lab, has_shown=bool(seen.shows))

    return _side_by_side(bug, check, earlier)


def shown_anew(bug: Bug, target: Target, lab: Lab, *, times: int) -> Symptom | None:
    """Give the target's symptom, if the bug shows in each of so many new processes."""
    for _ in range(times):
        sighting = bug.look(target, lab, fresh=True)
        if not sighting.shows:
            return None
    return sighting.symptom


def may_share_the_machine(bug: Bug, lab: Lab) -> bool:
    """Tell whether two new processes can run at once without changing what either does."""
    return not (bug.is_timed or lab.options.writable or lab.options.device != "cpu")


def holds(bug: Bug, variant: Target) -> bool:
    """Check quickly, in forks, that a variant has the established bug."""
    return shows_in_the_bad_lab(bug, variant) and is_absent_in_the_good_lab(bug, variant)


def shows_in_the_bad_lab(bug: Bug, variant: Target) -> bool:
    repeats, lab = bug.repeats, bug.shown.lab
    return shows_often(lambda: bug.look(variant, lab).shows, repeats.hits, repeats.tries)


def is_absent_in_the_good_lab(bug: Bug, variant: Target) -> bool:
    if bug.good is None or bug.compares_labs:
        return True
    return all(bug.look(variant, bug.good.lab).is_absent for _ in range(bug.repeats.passes))


def confirmed(bug: Kind, variant: Target) -> Kind | None:
    """Check thoroughly, and in new processes, that it `holds`. Give the bug as it shows there."""

    def check(seen: Sighting) -> Sighting:
        if seen.shows and bug.may_be_flaky and not _shows_in_forks(bug, variant):
            return Sighting(seen.lab, Status.UNKNOWN, Verdict.INCONCLUSIVE, "it shows too seldom")
        return confirm(bug, variant, seen.lab, has_shown=bool(seen.shows))

    # A cost is measured against the good lab, so that lab needs no look of its own.
    ends = [bug.shown, bug.good] if bug.good and not bug.is_timed else [bug.shown]
    bad, *good = _side_by_side(bug, check, ends)
    if not bad.shows or not all(sighting.is_absent for sighting in good):
        return None
    return replace(bug, target=variant, bad=bad, good=good[0] if good else bug.good)


def _side_by_side(
    bug: Bug, check: Callable[[Sighting], Sighting], earlier: Sequence[Sighting]
) -> list[Sighting]:
    """Check each earlier sighting, all at once unless they could disturb each other."""
    if len(earlier) < 2 or not all(may_share_the_machine(bug, seen.lab) for seen in earlier):
        return [check(seen) for seen in earlier]
    others = [in_background(functools.partial(check, seen)) for seen in earlier[1:]]
    sightings = [check(earlier[0]), *(future.result() for future in others)]
    # The company may have cost one its time or its memory, which must not decide anything.
    return [
        check(before) if _hit_a_limit(now) and now.state != before.state else now
        for before, now in zip(earlier, sightings, strict=True)
    ]


def _shows_in_forks(bug: Bug, variant: Target) -> bool:
    """See a steady bug show every time, and a flaky one as often as it did."""

    def attempt() -> bool | None:
        return _look_past_luck(bug, variant, bug.shown.lab).shows

    repeats = bug.repeats
    if repeats.hits == repeats.tries:
        return shows_often(attempt, repeats.to_notice, repeats.to_notice)
    return shows_often(attempt, repeats.hits, 2 * repeats.tries)


def _look_past_luck(bug: Bug, target: Target, lab: Lab, *, fresh: bool = False) -> Sighting:
    """Look, and again while another failure may only have come first."""
    for _ in range(_RUNS_OF_A_RACE):
        sighting = bug.look(target, lab, fresh=fresh)
        if not sighting.may_be_luck:
            break
    return sighting


def _hit_a_limit(sighting: Sighting) -> bool:
    symptom = sighting.outcome.symptom if sighting.outcome else None
    return bool(symptom and symptom.hit_a_limit)
