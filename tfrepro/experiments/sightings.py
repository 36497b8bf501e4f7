"""What a search has seen in each lab, and what it has learned of the bug from that.

Whenever the bug learns something, such as which failure it is, all earlier sightings are judged
again. So a lab's sighting can change without another run.
"""

import enum
import functools
from dataclasses import dataclass, replace

from tfrepro.algorithms.repetition import TO_FIND, Repeater, trials_to_notice
from tfrepro.bugs import Bug, Repeats, Sighting, Status
from tfrepro.errors import Inconclusive
from tfrepro.experiments.evidence import confirm_together
from tfrepro.experiments.journal import Journal, survives
from tfrepro.model import Outcome
from tfrepro.targets import Target
from tfrepro.trials.lab import Lab


@dataclass(frozen=True)
class _Stored:
    """A sighting as a journal keeps it. The rest of it is read again from the outcome."""

    status: Status
    verdict: str
    detail: str
    key: str
    outcome: Outcome | None
    ratio: float | None


class Confirmation(enum.Enum):
    """What came of seeing the two sides of a boundary again."""

    HOLDS = "holds"
    MOVED = "moved"  # a flaky bug has turned up on the side that had not shown it


class Sightings:
    """One sighting for each lab. A lab is asked as often as a flaky bug requires."""

    def __init__(self, bug: Bug, target: Target, journal: Journal | None = None) -> None:
        self._bug, self._target, self._journal = bug, target, journal or Journal()
        self._by_lab: dict[Lab, Sighting] = {}
        self._last: Sighting | None = None
        self._repeater = Repeater(bug.settings.confidence, self._to_notice)

    def __getitem__(self, lab: Lab) -> Sighting:
        return self._by_lab[lab]

    @property
    def bug(self) -> Bug:
        """The bug as it is known now, with how often one must look for it."""
        if not self._bug.may_be_flaky:
            return self._bug
        known = self._bug.repeats
        passes = max(known.passes, self._repeater.passes_needed)
        repeats = replace(
            known,
            passes=passes,
            to_notice=self._to_notice(),
            new_processes=max(known.new_processes, passes),
        )
        return replace(self._bug, repeats=repeats, notes=self._repeater.notes or self._bug.notes)

    def ask(self, lab: Lab, *, is_bad_end: bool = False) -> Sighting:
        """Look until the lab's state is settled."""

        def fewest_passes() -> int:
            # The user has seen it at the bad end, so a few clean trials do not overrule them.
            if is_bad_end:
                return TO_FIND.trials(self._bug.seconds_of_a_look(self._target, self._last))
            return self._bug.repeats.passes

        self._repeater.ask(lab, functools.partial(self._look, lab), fewest_passes)
        return self[lab]

    def note(self, sighting: Sighting) -> None:
        """Keep a sighting for a lab that cannot be asked."""
        self._by_lab[sighting.lab] = sighting

    def compare_ends(self, good: Lab, bad: Lab, *, is_forward: bool) -> None:
        """Learn from the two ends what is to be searched for."""
        if self[good].outcome and self[bad].outcome:
            self._learn(
                self._bug.between(self._target, self[good], self[bad], is_forward=is_forward)
            )
            # A failure that had been excused may now count, and is then the bug.
            self._learn(self._bug.given(self._target, self[bad]))

    def confirm(self, one: Lab, other: Lab) -> Confirmation:
        """See two labs again in new processes. Raises `Inconclusive` if those tell otherwise."""
        if self._bug.is_timed:
            return Confirmation.HOLDS  # its `contrast` measures them anew
        for lab in (one, other):
            if self._bug.may_be_flaky and not self[lab].shows:
                look = functools.partial(self._look, lab)
                if self._repeater.ask(lab, look, self._to_notice):
                    return Confirmation.MOVED
        # The forks have had their turn, so only new processes are asked for.
        bug = replace(self._bug, repeats=Repeats(new_processes=self.bug.repeats.new_processes))
        for again in confirm_together(bug, self._target, [self[one], self[other]]):
            lab = again.lab
            self._learn(self._bug.given(self._target, again))
            if again.state is not None:
                again = self._bug.reread(self._target, again)
            if again.state == self[lab].state:
                self._by_lab[lab] = replace(self[lab], is_fresh=True)
            elif again.shows and self._bug.may_be_flaky:
                self._by_lab[lab] = again
                self._repeater.note_failure(lab)
                self._repeater.learn_rate(lab, functools.partial(self._look, lab))
                return Confirmation.MOVED
            else:
                raise Inconclusive(
                    f"On {lab.title} it behaves otherwise in a new process "
                    f"({again.detail or again.verdict}): try --fresh."
                )
        return Confirmation.HOLDS

    def _to_notice(self) -> int:
        seconds = self._bug.seconds_of_a_look(self._target, self._last)
        return trials_to_notice(seconds, self._bug.settings.confidence)

    def _look(self, lab: Lab) -> bool | None:
        """Look once, learn from it, and say whether the bug showed."""
        sighting = self._recall(lab)
        self._learn(self._bug.given(self._target, sighting))
        self._last = sighting = self._bug.reread(self._target, sighting)
        if sighting.shows or lab not in self._by_lab or self[lab].state is None:
            self._by_lab[lab] = sighting
        return sighting.shows

    def _learn(self, bug: Bug) -> None:
        if bug is not self._bug:
            self._bug = bug
            for lab, sighting in self._by_lab.items():
                again = bug.reread(self._target, sighting)
                self._by_lab[lab] = replace(again, is_fresh=sighting.is_fresh)

    def _recall(self, lab: Lab) -> Sighting:
        """Look, or replay what an interrupted search has seen there."""

        def look() -> _Stored:
            seen = self._bug.look(self._target, lab)
            return _Stored(
                seen.status, seen.verdict, seen.detail, seen.key, seen.outcome, seen.ratio
            )

        def is_replayable(stored: _Stored) -> bool:
            """Outputs are compared with those of new runs, so scrubbing must not change one."""
            return not (self._bug.compares_labs and stored.outcome) or survives(
                stored.outcome.stdout
            )

        # The wheels and the flags set it apart from a lab whose Python or packages were swapped.
        key = f"{lab.subject} {getattr(lab.subject, 'wheels', '')} {lab.options.flags}"
        stored = self._journal.recall(key, _Stored, look, is_replayable)
        return self._bug.reread(self._target, Sighting(lab, **vars(stored)))
