"""Evidence for a report whose words settle nothing: other values with a part of TensorFlow off."""

import re
from dataclasses import dataclass, replace
from typing import Self

from packaging.version import Version

from tfrepro import progress
from tfrepro.bugs import Bug, Sighting, Status
from tfrepro.bugs.base import no_bug
from tfrepro.checks.printed import same_text
from tfrepro.checks.quoted import is_value, words_of
from tfrepro.claims.claim import CheckCall, Claim
from tfrepro.errors import Inconclusive
from tfrepro.experiments import Intervention, blame, establish, traceable
from tfrepro.experiments.switches import WITHOUT_ONEDNN, WITHOUT_XLA, without_grappler
from tfrepro.model import Verdict
from tfrepro.targets import Script, Target
from tfrepro.trials.lab import Lab
from tfrepro.trials.pool import Labs

_COMPILES = r"\b(?:jit_compile|experimental_compile)\s*=\s*True"
_BUILDS_A_GRAPH = r"\bfunction\b|\.predict|\.fit|\.map\("
_ROUNDING = 1e-3  # another order of summing is no bug
_RESIDUE = 1e-4  # and it may leave this much where a sum should be 0
_MOST_LINES = 5


def claim_from_switches(script: Script, lab: Lab, labs: Labs) -> Claim | None:
    """Find a switch that changes the values that a script prints, and claim that it should not."""
    script = traceable(script)
    try:
        bug = establish(_UsualValues(), script, lab)
    except Inconclusive:
        return None
    progress.say("Trying it with parts of TensorFlow turned off")
    other_values = Sighting(lab, Status.ABSENT, Verdict.CLEAN)
    switches = _switches_for(script.source.text, lab.version)
    cause = blame(bug, script, labs, bug.shown, other_values, switches).cause
    if cause is None:
        return None
    switch = cause.intervention
    unlike = bug.lines_unlike(bug.look(script, switch.applied_to(lab, labs)))[:_MOST_LINES]
    if not unlike:
        return None
    usual, switched = [pair[0] for pair in unlike], [pair[1] for pair in unlike]
    return Claim(
        "value",
        f"it prints `{' | '.join(usual)}`, and without {switch.name} `{' | '.join(switched)}`",
        f"none: this comes from turning {switch.name} off",
        check=CheckCall.of("Prints", logged=usual, right=switched),
    )


def _switches_for(code: str, release: Version) -> list[list[Intervention]]:
    """List those that can matter to the code, in groups for `blame`."""
    compilers = []  # one group, as both may make the same wrong rewrite
    # XLA has random numbers of its own.
    if release.release >= (2, 1) and re.search(_COMPILES, code) and "tf.random" not in code:
        compilers.append(WITHOUT_XLA)
    if re.search(_BUILDS_A_GRAPH, code):
        compilers.append(replace(without_grappler(release), name="the graph optimiser"))
    return [compilers, [WITHOUT_ONEDNN]] if release.release >= (2, 5) else [compilers]


@dataclass(frozen=True, kw_only=True, eq=False)
class _UsualValues(Bug):
    """What a script prints with no switch set. It is absent where some line has other values."""

    def look(self, target: Target, lab: Lab, *, fresh: bool = False) -> Sighting:
        outcome = target.run(lab, fresh=fresh)
        sighting = replace(Sighting.unknown(lab, outcome), is_fresh=fresh)
        if outcome.verdict != Verdict.CLEAN:
            return sighting
        if self.bad and len(_lines_of(sighting)) != len(_lines_of(self.bad)):
            return sighting
        is_unlike = self.bad is not None and bool(self.lines_unlike(sighting))
        return replace(sighting, status=Status.ABSENT if is_unlike else Status.SHOWS)

    def established(self, target: Target, bad: Lab, good: Lab | None) -> Self:
        first = self.look(target, bad)
        lines = _lines_of(first)
        if not first.shows or not any(map(is_value, words_of(" ".join(lines)))):
            raise no_bug(target, bad, "prints no values.")
        if _lines_of(self.look(target, bad)) != lines:
            raise no_bug(target, bad, "prints something else each time.")
        return replace(self, target=target, bad=first)

    @property
    def expected(self) -> str:
        return "it prints the same values with any switch"

    def lines_unlike(self, other: Sighting) -> list[tuple[str, str]]:
        """Pair each usual line with the other run's, where they differ by more than rounding."""
        pairs = zip(_lines_of(self.shown), _lines_of(other), strict=False)
        return [pair for pair in pairs if not same_text(*pair, _ROUNDING, _RESIDUE)]


def _lines_of(sighting: Sighting) -> list[str]:
    return sighting.outcome.stdout.splitlines() if sighting.outcome else []
