"""Evidence from a run that was watched."""

from collections.abc import Set
from dataclasses import dataclass, field

from tfrepro.corpus.lookup import Entry
from tfrepro.corpus.matching.matcher import KnownBugs, Likeness
from tfrepro.corpus.matching.usage import Usage


@dataclass(frozen=True)
class WatchedTrouble:
    """A finding of `diagnose`. It is most like the narrowest case that demonstrates it."""

    finding: str
    usage: Usage

    def likeness(self, entry: Entry, known: KnownBugs) -> Likeness | None:
        if entry.id not in known.affecting or not entry.concerns.demonstrates(self.finding):
            return None
        return bool(entry.concerns.when.test), bool(entry.concerns.when.op)


@dataclass(frozen=True)
class OpsThatRan:
    """The ops of a run that showed no trouble. They may have met a bug that is silent."""

    ran: Set[str]  # types of ops, and names from the source as `name()`
    usage: Usage = field(default_factory=Usage)

    def likeness(self, entry: Entry, known: KnownBugs) -> Likeness | None:
        return () if self.silent_in(entry) else None

    def silent_in(self, entry: Entry) -> list[str]:
        """List the ops that ran and in which the case's bug is silent."""
        found: list[str] = []
        for group in entry.concerns.ops:
            needed = group.split("+")
            if self.ran >= set(needed):
                found += needed
        return list(dict.fromkeys(found))
