"""Finds out what a report's author has seen, and judges any release by that.

The words of a report only suggest claims. The release that it names tells which of them are meant:
those that hold there are sharpened to what was seen, and the others no longer count.
"""

import functools
from collections.abc import Generator, Iterator
from dataclasses import replace

from tfrepro import progress
from tfrepro.algorithms.repetition import Allowance
from tfrepro.checks.findings import CHANGED, CONTEXT, GONE, QUOTED, REFUSED, RIGHT, SHOWS, UNREACHED
from tfrepro.checks.raising import Fails
from tfrepro.checks.values import Gives
from tfrepro.claims import vocabulary as say
from tfrepro.claims.claim import Claim, Doubt, DoubtKind
from tfrepro.claims.reading import Reading
from tfrepro.claims.words import Words, has
from tfrepro.intake import syntax
from tfrepro.intake.repairs import on_tensorflow_s_backend, without_other_frameworks
from tfrepro.intake.report import BugReport
from tfrepro.model import Missing, Verdict
from tfrepro.releases import Release, select
from tfrepro.triage import discovery, releases
from tfrepro.triage.controls import Controls
from tfrepro.triage.judging import Judgement, judge
from tfrepro.triage.labs import ReportLabs
from tfrepro.triage.observing import Observation, Observer, Recording
from tfrepro.trials.lab import Lab

# It gives each release before it runs anything there, so that many reports can share an import.
Steps = Generator[Release, None, Judgement]

_FOR_LUCK = Allowance(seconds=2.5, fewest=0, most=19)  # further runs, where it does not show
_TOO_SLOW_TO_SEARCH = 15  # seconds a run
_INPUTS = (Missing.NOTHING, Missing.FILE, Missing.NETWORK, Missing.SCRIPT, Missing.DEVICE)


class Inquiry:
    """One report, and all that is known of it so far. A `claim` of the user's replaces its own."""

    def __init__(
        self,
        report: BugReport,
        observer: Observer,
        claim: Claim | None = None,
        *,
        is_alone: bool = True,
    ) -> None:
        """Only a report that `is_alone` in its pool starts the imports that it may need next."""
        self._is_alone = is_alone
        self._say = progress.say if is_alone else lambda text: None
        self.report, self.observer, self._claim = report, observer, claim
        self.reading = report.reading_of(report.codes[0], claim)
        self.labs = ReportLabs(report, observer.target(report.codes[0]), observer.pool)
        self.witness: Judgement | None = None  # the first run that showed what is reported
        self.judged: dict[Lab, Judgement] = {}
        self._words = Words(report.found.lines)

    def decide(self, choice: releases.ReleaseChoice) -> Steps:
        """Take the verdict from the first release that shows the bug, or else the likeliest."""
        named = releases.choose_releases(self.report, None)
        own = [] if named.is_a_search else named.releases
        tried: list[Judgement] = []
        for position, release in enumerate(choice.releases):
            yield release
            is_named = release in own or not own
            lab = self.labs.as_reported(release) if is_named else self.labs.plain(release)
            if self._is_alone:
                self.labs.start_soon(lab, choice.releases[position + 1 :])
            tried.append(self._first_look(lab))
            if named.is_a_search and self._fails_in_passing(tried[-1]):
                tried[-1] = self.judged[lab] = self._without_the_failure(tried[-1])
            if tried[-1].shows or (choice.is_a_search and _is_futile(tried)):
                break
        first = tried[-1] if tried[-1].shows else tried[0]
        is_own = first.lab.subject in own or named.is_a_search
        if first.shows and (is_own or not _is_contested(first)):
            yield from self._weigh_a_guess(first, is_own)
        elif first.shows or first.verdict == Verdict.INCONCLUSIVE:
            yield from self._look_for_a_witness(first, own, is_searched=choice.is_a_search)
        if self.witness is None and first.shows:
            self._learn_from(first, is_as_reported=is_own)
        first = self.judge(first.lab)
        if choice.is_a_search and first.verdict == Verdict.CLEAN and not self.witness:
            clean = ", ".join(run.release for run in tried if run.verdict == Verdict.CLEAN)
            reason = f"the report names no release, and it does not show on {clean}: give --tf"
            first = self.judged[first.lab] = first.undecided(reason)
        return first

    def judge(self, lab: Lab) -> Judgement:
        """Judge a lab by what is known now. It runs only what has not run there yet."""
        self.judged[lab] = judgement = self._with_luck(self.reading, lab)
        return judgement

    def try_the_newest(self) -> Steps:
        (newest,) = select("latest")
        yield newest
        lab = self.labs.plain(newest)
        judgement = self.judge(lab) if self.witness else self._discovering(self.reading, lab)
        if not self.witness and judgement.shows and not _is_vague(judgement):
            self._learn_from(judgement, is_as_reported=False)
        elif not self.witness and judgement.shows:
            judgement = judgement.undecided("it fails here, and the report does not say how")
        self.judged[lab] = judgement
        return judgement

    # One lab

    def _with_luck(self, reading: Reading, lab: Lab) -> Judgement:
        """Judge, and again where the bug may stay away by chance."""
        if problem := syntax.syntax_error(reading.code):
            seen = Observation(
                obstacle=f"the script does not parse ({problem})", missing=Missing.SCRIPT
            )
            return judge(reading, lab, lambda *_: seen)

        def observe(recording: Recording, attempt: int) -> Observation:
            return self.observer.observe(reading.code, lab, recording, attempt=attempt)

        first = judge(reading, lab, observe)
        kinds = {claim.kind for claim in first.in_state(GONE, RIGHT) if claim.check.role != CONTEXT}
        needs_luck = "crash" in kinds or ("random" in reading.code and kinds)
        if needs_luck and not (
            first.shows or first.observation.obstacle or kinds & {"slow", "growth"}
        ):
            for attempt in range(_FOR_LUCK.trials(first.observation.seconds)):
                if (again := judge(reading, lab, observe, attempt + 1)).shows:
                    return again
        return first

    def _discovering(self, reading: Reading, lab: Lab) -> Judgement:
        """Judge a lab, with the claims that the run there brings up."""
        judgement = self._with_luck(reading, lab)
        if self._claim:
            return judgement
        fuller = discovery.with_what_it_quotes(reading, self._words, judgement.observation)
        return judgement if fuller == reading else self._with_luck(fuller, lab)

    def _fails_in_passing(self, judgement: Judgement) -> bool:
        """Say whether it just fails, on a release that nobody named, and the title says no such."""
        is_titled = has(say.FAILS, self._words.title) or not has(say.IN_ENGLISH, self._words.text)
        is_shown = judgement.claim is not None and "has_a_traceback" in judgement.claim.check.facts
        return judgement.shows and _is_vague(judgement) and not (is_titled or is_shown)

    def _without_the_failure(self, judgement: Judgement) -> Judgement:
        claims = tuple(
            replace(claim, is_faint=True) if claim is judgement.claim else claim
            for claim in judgement.reading.claims
        )
        self.reading = replace(judgement.reading, claims=claims)
        return self._with_luck(self.reading, judgement.lab)

    def _first_look(self, lab: Lab) -> Judgement:
        """Try the report's scripts until one shows the bug. Otherwise keep to the likeliest."""
        self._say(f"Trying {lab.title}")
        judgement = self._discovering(self.reading, lab)
        if not (judgement.shows or self._claim):
            judgement = next(self._with_another_script(judgement), judgement)
        self.reading, self.judged[lab] = judgement.reading, judgement
        return judgement

    def _with_another_script(self, main: Judgement) -> Iterator[Judgement]:
        report = self.report
        look = functools.partial(self._look_at, lab=main.lab)
        if any("No module named" in error["message"] for error in main.observation.errors):
            if code := on_tensorflow_s_backend(main.reading.code):
                if (other := look(code)).shows:  # a pass says nothing of the other backend
                    report.notes.changed("It was run on TensorFlow's backend.")
                    yield other
            elif code := without_other_frameworks(main.reading.code):
                report.notes.changed("Left out the lines that run another framework.")
                yield look(code)
        scripts = list(report.other_codes())
        for code in (*report.codes[1:], *scripts):
            other = look(code)
            is_whole = code in scripts and not syntax.names_of(code).undefined
            is_the_one_to_fail = is_whole and _is_vague(other) and not main.observation.errors
            if (
                other.shows
                and other.claim
                and (other.claim.check.role == QUOTED or is_the_one_to_fail)
            ):
                yield other
            if is_whole and main.verdict == Verdict.CLEAN and other.verdict != Verdict.CLEAN:
                doubt = Doubt(
                    DoubtKind.WEAK_SCRIPT, f"one script passes, and another: {other.detail}"
                )
                yield self._with_luck(replace(main.reading, doubt=doubt), main.lab)

    def _look_at(self, code: str, lab: Lab) -> Judgement:
        return self._discovering(self.report.reading_of(code), lab)

    # Other releases

    def _learn_from(self, judgement: Judgement, *, is_as_reported: bool) -> None:
        reading = judgement.witnessed(self._words.title, is_as_reported=is_as_reported)
        claims = [
            discovery.named(claim, judgement.observation)
            if type(claim.check) is Fails and claim.check.witnessed
            else claim
            for claim in reading.claims
        ]
        self.reading = replace(reading, claims=tuple(claims))
        self.witness = self.judge(judgement.lab)

    def _weigh_a_guess(self, first: Judgement, is_own: bool) -> Generator[Release, None, None]:
        """Where a guess holds and a quote does not, the quote may hold on another release."""
        quotes = [claim for claim in first.in_state(GONE, RIGHT) if claim.check.role == QUOTED]
        if (
            quotes
            and first.claim
            and first.claim.check.role != QUOTED
            and not first.claim.is_measured
        ):
            yield from self._try_earlier_releases(first, only_quotes=True)
        if self.witness is None:
            self._learn_from(first, is_as_reported=is_own)

    def _look_for_a_witness(
        self, first: Judgement, own: list[Release], *, is_searched: bool
    ) -> Generator[Release, None, None]:
        """Look on the reporter's release, then at controls, and then on earlier releases."""
        for release in own:
            yield release
            lab = self.labs.as_reported(release)
            if lab not in self.judged and self._first_look(lab).shows:
                self._learn_from(self.judged[lab], is_as_reported=True)
                return
        reported = self.judged[self.labs.as_reported(own[0])] if own else first
        if not (reported.shows or self._claim):
            yield from select(reported.release)
            yield from self._try_controls(reported)
        if not (self.witness or first.shows or self._claim) and first.lab is not reported.lab:
            yield from select(first.release)
            yield from self._try_controls(first, is_as_reported=False)
        can_be_seen = first.in_state(GONE, CHANGED, UNREACHED) or first.claim is None
        if not (self.witness or is_searched) and can_be_seen:
            yield from self._try_earlier_releases(first, only_quotes=first.shows)

    def _try_earlier_releases(
        self, first: Judgement, *, only_quotes: bool
    ) -> Generator[Release, None, None]:
        if first.observation.seconds > _TOO_SLOW_TO_SEARCH or first.claim is None:
            return
        for release in releases.likely_to_show(self.report, *select(first.release)):
            yield release
            lab = self.labs.plain(release)
            if lab not in self.judged:
                self._say(f"Looking for it on {release}")
                self.judged[lab] = other = self._discovering(self.reading, lab)
                is_quoted = other.claim and other.claim.check.role == QUOTED
                if other.shows and not _is_vague(other) and (is_quoted or not only_quotes):
                    self._learn_from(other, is_as_reported=False)
                    return

    def _try_controls(
        self, reported: Judgement, *, is_as_reported: bool = True
    ) -> Generator[Release, None, None]:
        """Make the control that the report lacks."""
        seen = reported.observation
        if seen.obstacle or seen.death or seen.errors or self.reading.doubt:
            return
        controls = Controls(self.observer, self.labs, reported, self.report, self._words)
        for step in controls.claims(self._say, is_as_reported=is_as_reported):
            if isinstance(step, Release):
                yield step
                continue
            kept = (claim for claim in self.reading.claims if not claim.kind == step.kind == "slow")
            judgement = self._with_luck(replace(self.reading, claims=(step, *kept)), reported.lab)
            if judgement.shows:
                self._learn_from(judgement, is_as_reported=is_as_reported)
                return


def _is_contested(judgement: Judgement) -> bool:
    """Say whether what holds may be something else than the reporter saw."""
    against = judgement.in_state(GONE, RIGHT, REFUSED, CHANGED)
    quoted = [claim for claim in judgement.in_state(SHOWS) if claim.check.role == QUOTED]
    is_quoted = any(type(claim.check) is not Gives for claim in quoted)  # prose may be misread
    return not is_quoted or any(claim.check.role != CONTEXT for claim in against)


def _is_vague(judgement: Judgement) -> bool:
    """Any script fails in some way on some release, so that alone shows nothing."""
    return judgement.claim is not None and type(judgement.claim.check) is Fails


def _is_futile(tried: list[Judgement]) -> bool:
    """Say whether older releases will not answer either."""
    last, doubt = tried[-1], tried[-1].reading.doubt
    if (doubt and doubt.lacks_hardware) or last.observation.seconds > _TOO_SLOW_TO_SEARCH:
        return True
    if last.observation.missing in (Missing.API, Missing.PACKAGE):
        return any(not run.observation.obstacle for run in tried)
    if last.verdict == Verdict.UNTESTABLE:
        return last.observation.missing in _INPUTS
    return last.claim is None
