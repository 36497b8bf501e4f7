"""What a search across versions has found, and the one wording of a boundary."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from packaging.version import Version

from tfrepro.bugs import Bug, Sighting
from tfrepro.experiments.packages import Differences, title_of

_MOST_NAMED = 3


@dataclass(frozen=True)
class Seen:
    """What one version did."""

    release: str
    date: str | None
    verdict: str
    detail: str
    behaviour: str = ""  # in a few words, such as "works" or "crashes with SIGSEGV"


@dataclass(frozen=True)
class Swap:
    """A release that was given the other side's version of a package."""

    package: str
    version: str
    release: str
    outcome: str  # "flips", "same", "untestable" or "uninstallable"


@dataclass(frozen=True, kw_only=True)
class Boundary:
    """Two versions that behave differently, with none between them that could tell."""

    before: str  # the lower version
    after: str
    change: str  # "introduced", "fixed" or "changed"
    untestable: list[str]  # between the two and without an answer, so it may be in any of them
    inconclusive: list[str] = field(default_factory=list)  # those of them that ran, undecided
    sides: tuple[Seen, Seen]
    compare: str | None
    backport_of: str | None = None  # the later line that a change in a patch release also is in
    differences: Differences = field(default_factory=dict)
    suspects: list[str] = field(default_factory=list)  # those of them that may matter
    swaps: list[Swap] = field(default_factory=list)
    package: str | None = None  # whose versions `before` and `after` are, if not TensorFlow's
    within: list["Boundary"] = field(default_factory=list)  # the same change, in a blamed package

    @property
    def blamed(self) -> list[str]:
        """The packages whose version alone moves a release across the boundary."""
        return list(dict.fromkeys(swap.package for swap in self.swaps if swap.outcome == "flips"))

    @property
    def not_cleared(self) -> list[str]:
        """The packages that were swapped, and never seen to make no difference."""
        cleared = {swap.package for swap in self.swaps if swap.outcome == "same"}
        return sorted({swap.package for swap in self.swaps} - cleared)

    @property
    def headline(self) -> str:
        """Such as "fixed in 2.22.0", or "introduced in Keras 3.11.0 or 3.11.1"."""
        where = where_it_changes(self.after, self.untestable)
        package = f"{title_of(self.package)} " if self.package else ""
        return f"{self.change} in {package}{where}"

    @property
    def contrast(self) -> str:
        """Such as "2.21.0 gives a wrong value, and 2.22.0 works"."""
        return ", and ".join(f"{side.release} {side.behaviour}" for side in self.sides)

    @property
    def also_different(self) -> str:
        """The packages that may matter, such as "Python 3.10 to 3.11, NumPy 1.26.4 to 2.0.2"."""
        pairs = {name: self.differences[name] for name in self.suspects}
        return ", ".join(
            f"{title_of(name)} {old or 'none'} to {new or 'none'}"
            for name, (old, new) in pairs.items()
        )


def where_it_changes(after: str, untestable: Sequence[str]) -> str:
    """Name the first version that differs, or all that it may be."""
    candidates = [*untestable, after]
    if len(candidates) > _MOST_NAMED:
        return f"one of {candidates[0]} to {after}"
    return " or ".join(candidates)


@dataclass(frozen=True)
class Stretch:
    """Versions next to each other, among those tried, that behave alike."""

    first: str
    last: str
    behaviour: str

    def __str__(self) -> str:
        if self.first == self.last:
            return f"On {self.first} it {self.behaviour}."
        return f"From {self.first} to {self.last} it {self.behaviour}."


@dataclass(frozen=True, kw_only=True)
class History:
    """How a target behaves from version to version."""

    bug: Bug  # with all that the search has learned
    boundaries: list[Boundary]
    sightings: dict[Version, Sighting]  # the oldest first
    tried: list[Seen]  # the same, as plain data
    notes: list[str]  # with no boundary, the first says why
    departures: dict[str, list[str]] = field(default_factory=dict)  # from a project's pins

    @property
    def stretches(self) -> list[Stretch]:
        """The versions that gave an answer, grouped by what they did."""
        pairs = zip(self.tried, self.sightings.values(), strict=True)
        answers = [seen for seen, sighting in pairs if sighting.state is not None]
        groups = itertools.groupby(answers, lambda seen: seen.behaviour)
        alike = [list(group) for _, group in groups]
        return [Stretch(run[0].release, run[-1].release, run[0].behaviour) for run in alike]

    def sides_of(self, boundary: Boundary) -> tuple[Sighting, Sighting]:
        return self.sightings[Version(boundary.before)], self.sightings[Version(boundary.after)]
