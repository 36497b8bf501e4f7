"""Makes the control that a report lacks: the same script eagerly, with a switch, or elsewhere."""

import re
import statistics
from collections.abc import Callable, Iterator
from dataclasses import replace

from tfrepro.checks.agreement import gap_between
from tfrepro.checks.costs import Slower, seconds_of, timings_in
from tfrepro.checks.findings import CONTEXT, GONE, GUESSED, QUOTED, RIGHT
from tfrepro.checks.output import Prints, shortened
from tfrepro.claims import vocabulary as say
from tfrepro.claims.claim import Claim
from tfrepro.claims.outline import outline_of
from tfrepro.claims.words import Words
from tfrepro.experiments import Intervention, switches
from tfrepro.intake.report import BugReport
from tfrepro.model.events import Event
from tfrepro.releases import Release, select
from tfrepro.triage import releases
from tfrepro.triage.discovery import claim_of_mentioned_output
from tfrepro.triage.judging import Judgement
from tfrepro.triage.labs import ReportLabs
from tfrepro.triage.observing import Observation, Observer, Recording
from tfrepro.trials.lab import Lab

_COMPILES = r"\b(?:jit_compile|experimental_compile)\s*=\s*True"
_BUILDS_A_GRAPH = r"\bfunction\b|\.predict|\.fit|\.map\(|Session\("
_NAMES_OF_SWITCHES = {
    "without XLA": r"XLA|\bjit",
    "eagerly": r"eager|tf\.function|graph mode",
    "without oneDNN": "oneDNN|MKL",
}
_MOST_LINES, _MOST_FORMS = 5, 3
_ROUNDING, _OF_HALVES = 1e-3, 5e-2  # another order of summing is no bug
_LEAST_SECONDS = 0.02  # by which two timings must differ
_THAN_A_GOOD_RELEASE, _THAN_ANY_CONTROL = 1.5, 3


class Controls:
    """The controls for a run that settles nothing."""

    def __init__(
        self, observer: Observer, labs: ReportLabs, run: Judgement, report: BugReport, words: Words
    ) -> None:
        self._observer, self._labs, self._run, self._words = observer, labs, run, words
        self._code, self._lab = run.reading.code, run.lab
        self._names_a_release = not releases.choose_releases(report, None).is_a_search
        self._good = releases.nearest_releases(report.releases.good)[:1]
        others = self._good or select("latest")
        self._other_releases = [release for release in others if release != run.lab.subject]

    def claims(
        self, tell: Callable[[str], None], *, is_as_reported: bool
    ) -> Iterator[Claim | Release]:
        """Give the claims that the controls bring up, and each release before it is run."""
        run = self._run
        counted = [claim for claim in run.reading.claims if claim.check.role != CONTEXT]
        for claim in counted:
            if claim.kind == "slow":
                yield from self._of_slowness(claim)
        # Where a quote or a measurement has been checked and does not hold, that is the answer.
        absent = [claim for claim in run.in_state(GONE, RIGHT) if claim in counted]
        if any(
            c.check.role == QUOTED or (c.is_measured and c.words == self._words.title)
            for c in absent
        ):
            return
        usual = self._results(self._lab)
        if not usual or usual != self._results(self._lab, attempt=1):
            return
        is_named = self._names_a_release and is_as_reported
        # One noted value may be stale. Several are the reporter's output, and it is not this one.
        blocks = [block for claim in absent for block in claim.check.facts.get("logged", ())]
        if is_named and not any(block.count("\n") > 1 for block in blocks):
            yield from filter(None, [claim_of_mentioned_output(usual, run.reading, self._words)])
        tell("Trying it with parts of TensorFlow turned off")
        for how, switch in self._switches():
            yield from self._of_other_values(usual, self._results(self._lab, switch=switch), how)
        if is_named and (self._good or self._words.saying(say.IS_WRONG)):
            for release in self._other_releases:
                yield release
                there = self._results(self._labs.plain(release))
                yield from self._of_other_values(usual, there, f"on {release}")

    def _switches(self) -> Iterator[tuple[str, Intervention]]:
        """Give those that can matter to the script."""
        code, release = self._code, self._lab.version
        has_a_graph = bool(re.search(_BUILDS_A_GRAPH, code))
        compiles = release.release >= (2, 1) and bool(re.search(_COMPILES, code))
        if compiles:
            yield "without XLA", switches.WITHOUT_XLA
        if has_a_graph:
            yield "without the graph optimiser", switches.without_grappler(release)
        if has_a_graph and release.release >= (2, 0):
            yield "eagerly", switches.EAGERLY
        if release.release >= (2, 5):
            if has_a_graph and not compiles and self._words.mentioning(r"\bXLA|\bjit"):
                yield "with XLA", switches.WITH_XLA
            yield "without oneDNN", switches.WITHOUT_ONEDNN

    # Values

    def _results(
        self, lab: Lab, attempt: int = 0, switch: Intervention | None = None
    ) -> list[Event]:
        outline = outline_of(self._code)
        places = outline.places(outline.results) if outline else []
        seen = self._observer.observe(self._code, lab, Recording(), attempt=attempt, switch=switch)
        shown = [] if seen.errors or seen.death else seen.transcript.of_kind("shown")
        return [event for event in shown if event["place"] in places]

    def _of_other_values(self, usual: list[Event], other: list[Event], how: str) -> Iterator[Claim]:
        places = [event["place"] for event in usual]
        # Each way of running, and each release, may have its own random numbers.
        if places != [event["place"] for event in other] or re.search(
            r"tf\.random|seed", self._code
        ):
            return
        unlike = [pair for pair in zip(usual, other, strict=True) if _differ(*pair)][:_MOST_LINES]
        if unlike:
            wrong, right = ("\n".join(pair[side]["text"] for pair in unlike) for side in (0, 1))
            check = Prints(logged=[wrong], right=[right], at=places, role=GUESSED)
            text = f"it prints `{shortened(wrong)}`, and {how} `{shortened(right)}`"
            yield Claim("value", text, f"none: this comes from running it {how}", check)

    # Time

    def _of_slowness(self, claim: Claim) -> Iterator[Claim | Release]:
        """Bound a script that times nothing beside it by what it takes in a faster way."""
        assert isinstance(claim.check, Slower)
        timings = timings_in(self._timed(claim, self._lab)[0].transcript)
        if len(timings) > 1 and claim.check.sides(timings):
            return
        for how, switch in self._switches():
            if self._words.mentioning(_NAMES_OF_SWITCHES.get(how, "$^")):
                faster = self._timed(claim, self._lab, switch)
                yield from self._bounded(claim, faster, how, _THAN_ANY_CONTROL)
        for how, code in self._other_forms():
            yield from self._bounded(
                claim, self._timed(claim, self._lab, code=code), how, _THAN_ANY_CONTROL
            )
        for release in self._other_releases:
            yield release
            faster = self._timed(claim, self._labs.plain(release))
            factor = _THAN_A_GOOD_RELEASE if self._good else _THAN_ANY_CONTROL
            yield from self._bounded(claim, faster, f"on {release}", factor)

    def _other_forms(self) -> Iterator[tuple[str, str]]:
        """Give the script with each other dtype, argument or function that the prose names."""
        prose, code = " ".join(text for text, _ in self._words.sentences), self._code
        swaps = [
            (rf"\b{name}=[\w.'\"]+", f"{name}={value}")
            for name, value in re.findall(r"`(\w+) ?= ?([\w.'\"]+)`", prose)
        ]
        for family in (
            r"\b(?:b?float|u?int|complex)\d+\b",
            r"\b(?:tf|np|keras)\.[a-z_.]*[a-z_]\b(?!\d)",
        ):
            named = list(dict.fromkeys(re.findall(family, prose)))
            used = list(dict.fromkeys(re.findall(family, code)))
            old = [name for name in named if name in used] or used * (len(used) == 1)
            swaps += [(re.escape(one), new) for one in old for new in named if new not in used]
        for old_text, new_text in swaps[:_MOST_FORMS]:
            if (other := re.sub(old_text, new_text, code)) != code:
                yield f"with {new_text}", other

    def _timed(
        self, claim: Claim, lab: Lab, switch: Intervention | None = None, code: str = ""
    ) -> list[Observation]:
        recording, observe = Recording.for_all([claim.check]), self._observer.observe
        return [
            observe(code or self._code, lab, recording, attempt=n, switch=switch) for n in range(2)
        ]

    def _bounded(
        self, claim: Claim, there: list[Observation], how: str, factor: float
    ) -> Iterator[Claim]:
        here = self._timed(claim, self._lab)
        slow = min(seconds_of(seen.transcript) for seen in here)
        fast = max(seconds_of(seen.transcript) for seen in there)
        has_failed = any(seen.errors or seen.death or seen.obstacle for seen in (*here, *there))
        if slow > factor * fast + _LEAST_SECONDS and not has_failed:
            bound = float(f"{statistics.geometric_mean([slow, max(fast, 1e-4)]):.3g}")
            text = f"it takes {slow:.3g} s, and {how} {fast:.3g} s"
            yield replace(claim.but(seconds=bound, as_a_whole=True), text=text)


def _differ(one: Event, other: Event) -> bool:
    pairs = zip(one["values"], other["values"], strict=False)
    return any(
        (gap_between(*pair) or 0) > (_OF_HALVES if "float16" in str(pair) else _ROUNDING)
        for pair in pairs
    )
