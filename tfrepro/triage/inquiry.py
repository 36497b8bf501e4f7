"""The runs of a triage: on the reported release, on the newest, between them, and shrunk."""

import ast
import contextlib
import time
from dataclasses import replace

from packaging.version import Version

from tfrepro import progress
from tfrepro.bisect import Bisection, Boundary
from tfrepro.bisect.session import Bisector
from tfrepro.claims.claim import Doubt, DoubtKind
from tfrepro.claims.outline import Outline, position_of
from tfrepro.claims.sides import compared
from tfrepro.errors import Inconclusive
from tfrepro.intake.report import BugReport, Reading
from tfrepro.minimize.bug import Bug
from tfrepro.minimize.session import Shrinking
from tfrepro.model import Options, Verdict
from tfrepro.question import Settings, new_question
from tfrepro.releases import Release, select
from tfrepro.targets import Script
from tfrepro.triage import venues
from tfrepro.triage.hearing import Finding, Hearing

_SECONDS, _LEAST_TO_SHRINK, _MOST_TO_SHRINK = 120, 10, 45
_TOO_SLOW_TO_SEARCH = 10  # seconds a run
_UNWITNESSED = "it passes a check that was guessed, and that no release was seen to fail"
_BY_TIME = Settings(on="time", patience=30)


class Inquiry(contextlib.ExitStack):
    """Its steps are `decide`, `try_the_newest`, `bisect` and `shrink`, in that order."""

    first: Finding  # the verdict

    def __init__(self, report: BugReport, hearing: Hearing, options: Options) -> None:
        super().__init__()
        self._report, self._hearing = report, hearing
        self._labs = self.enter_context(venues.Labs(report, options))
        self._started = time.monotonic()
        self._good: Release | None = None  # against which a script's whole time is held
        self.notes = self._labs.notes
        self.shown: Finding | None = None  # where the bug was first seen
        self.latest: Finding | None = None
        self.bisection: Bisection | None = None
        self.shrunk: list[Finding] = []  # the smallest script, on a bad release and a good one

    @property
    def has_a_verdict(self) -> bool:
        return hasattr(self, "first")

    @property
    def reading(self) -> Reading:
        return (self.shown or self.first).reading

    @property
    def boundaries(self) -> list[Boundary]:
        return self.bisection.boundaries if self.bisection else []

    @property
    def shows(self) -> dict[Version, bool]:
        """Whether the bug showed, on each release that gave an answer, the oldest first."""
        tried = self.bisection.tried if self.bisection else []
        verdicts = {each.release: Verdict(each.verdict) for each in tried}
        verdicts |= {f.release: f.verdict for f in (self.latest, self.first, self.shown) if f}
        decided = (
            (Version(r), v == Verdict.REPRODUCED) for r, v in verdicts.items() if v.is_decided
        )
        return dict(sorted(decided))

    def _noted(self, found: Finding) -> Finding:
        progress.say(f"{found.release}: {found.verdict}")
        if found.verdict == Verdict.REPRODUCED and not self.shown:
            self.shown = found.proven()
        return found

    def decide(self, where: venues.Venues) -> None:
        """Take the verdict from the first release that shows the bug, or else the likeliest."""
        tried: list[Finding] = []
        for release in where.releases:
            progress.say(f"Trying {release}")
            found = self._hearing.hear(lab := self._labs.as_reported(release))
            tried.append(self._noted(self._against_a_good_release(found)))
            if self.shown or (where.is_a_search and _is_futile(tried)):
                break
            lab.close()
        decided = (each for each in tried if each.verdict.is_decided and where.is_a_search)
        self.first = tried[-1] if self.shown else next(decided, tried[0])
        if where.why:
            self.notes.append(f"The release {self.first.release} is {where.why}.")
        if self.first.verdict != Verdict.CLEAN:
            return
        if where.is_a_search:  # the reporter's may lie between those that were tried
            clean = ", ".join(each.release for each in tried if each.verdict == Verdict.CLEAN)
            reason = f"the report names no release, and it does not show on {clean}: give --tf"
            self.first = self.first.undecided(reason)
        elif self.first.reading.claim.needs_a_witness:
            self._look_for_a_witness()

    def _look_for_a_witness(self) -> None:
        """A check that was guessed earns its pass by failing on another release."""
        passed, self.first = self.first, self.first.undecided(_UNWITNESSED)  # also after Ctrl-C
        for release in venues.witnesses(self._report, *select(self.first.release)):
            if (lab := self._labs.plain(release)) is not self.first.lab:
                self._noted(self._hearing.ask(self.first.reading, lab))
            if self.shown:
                self.first = passed
                return

    def _against_a_good_release(self, found: Finding) -> Finding:
        """A script that is slow as a whole has nothing to be held against but another release."""
        reading = found.reading
        is_open = reading.claim.kind == "slow" and found.verdict == Verdict.INCONCLUSIVE
        good = next(filter(None, map(venues.nearest, self._report.releases.good)), None)
        if not (is_open and good) or found.outcome.symptom:
            return found
        question, script = new_question(_BY_TIME), Script(self._hearing.target(reading).source)
        if question.survey(script, self._labs.plain(good)).verdict != Verdict.CLEAN:
            return found
        self._good = good
        text = f"it takes over {_BY_TIME.factor:g} times as long as on {good}"
        claim = replace(
            reading.claim,
            text=text,
            check=None,
            doubt=Doubt(DoubtKind.WEAK_CHECK, "it times nothing by itself"),
        )
        return Finding(Reading(reading.code, claim), question.survey(script, found.lab), found.lab)

    def try_the_newest(self) -> None:
        (newest,) = select("latest")
        if (lab := self._labs.plain(newest)) is self.first.lab:
            self.latest = self.first
            return
        progress.say(f"Trying the newest release, {newest}")
        found = self._against_a_good_release(self._hearing.ask(self.reading, lab))
        if found.verdict == Verdict.CLEAN and self.reading.claim.needs_a_witness:
            found = found.undecided(_UNWITNESSED)
        self.latest = self._noted(found)

    def bisect(self) -> None:
        if not (self.shown and (start := self._start_of_a_bisection(self.shown))):
            return
        progress.say("Bisecting")
        checked = self._hearing.target(self.reading)
        target, settings = (
            (Script(checked.source), _BY_TIME) if self._good else (checked, Settings())
        )
        oldest = "2" if self._report.is_eager and start.release >= "2" else "0"
        question, options = new_question(settings), start.lab.options
        search = Bisector(target, question, options, oldest=oldest, lab_of=self._labs.plain)
        good = str(self._good) if self._good else None
        self.bisection = search.run("repro.py", good, start.release, [])

    def _start_of_a_bisection(self, shown: Finding) -> Finding | None:
        """Each release gets the packages of its own day, so find one that shows it with those."""
        (release,) = select(shown.release)
        if (plain := self._labs.plain(release)) is shown.lab:
            return shown
        later = [each for each in venues.first_of_each_line() if each.line > release.line]
        for each in (release, *later[:1], *select("latest")):
            found = self._hearing.ask(shown.reading, self._labs.plain(each))
            if found.verdict == Verdict.REPRODUCED:
                return found
            if each is release:
                pinned = ", ".join(sorted({*shown.lab.options.extras} - {*plain.options.extras}))
                self.notes.append(f"On {release} it shows with {pinned}, and not without.")
        return None

    def shrink(self) -> None:
        if not (shown := self.shown):
            return
        target = self._hearing.target(shown.reading)
        if target.repeats_itself:  # a measurement that is shrunk only gets weaker
            return
        sides = [side for each in self.boundaries for side in each.sides]
        clean = [side.release for side in sides if side.verdict == Verdict.CLEAN]
        good = self._labs.plain(select(clean[-1])[0]) if clean else None
        progress.say("Shrinking")
        try:
            bug = Bug(new_question(Settings()), target, shown.lab, good)
            if not good and shown.outcome.symptom and shown.outcome.symptom.is_own_check:
                bug.start = replace(bug.start, culprit=_lines_that_matter(shown.reading))
            left = _SECONDS - (time.monotonic() - self._started)
            draft = Shrinking(bug, max(_LEAST_TO_SHRINK, min(_MOST_TO_SHRINK, left)) / 60).run()
        except Inconclusive as reason:
            self.notes.append(f"It was not shrunk. {reason}")
            return
        minimal = replace(shown.reading, code=draft.content.decode())
        self.shrunk = [self._hearing.ask(minimal, lab) for lab in (shown.lab, good) if lab]


def _is_futile(findings: list[Finding]) -> bool:
    """Whether older releases will not answer either."""
    last, claim = findings[-1], findings[-1].reading.claim
    missing = last.outcome.symptom.missing if last.outcome.symptom else ""
    # Any script fails in some way on a release that is old enough.
    is_too_vague = claim.kind in ("none", "exception") and claim.symptom is None
    if is_too_vague or claim.lacks_hardware or last.outcome.seconds > _TOO_SLOW_TO_SEARCH:
        return True
    if missing in ("api", "package"):
        return any(each.verdict.is_decided for each in findings)
    lacks_an_input = missing in ("", "file", "network", "script", "device")
    return last.verdict == Verdict.UNTESTABLE and lacks_an_input


def _lines_that_matter(reading: Reading) -> frozenset[int]:
    """With no good release any value could pass for wrong, so what the check sees must stay."""
    marks = Outline(reading.code, ast.parse(reading.code))
    sides = (each for group in compared(marks) for each in group)
    watched: list[ast.AST] = [*marks.results, *marks.own_checks, *sides]
    if reading.claim.kind in ("should-raise", "expression") or not watched:
        watched = [*marks.steps]
    return frozenset(position_of(each)[0] for each in watched)
