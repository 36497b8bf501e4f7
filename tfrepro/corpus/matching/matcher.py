"""Decides which cases a piece of evidence may be an instance of.

A case matches if it passes three steps: the release and the device have its bug; the program does
all that the bug needs (`Usage`); and the trouble looks like the case's (`Evidence.likeness`).
Only the last step differs with the kind of evidence.
"""

import functools
import math
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from typing import Protocol

from packaging.version import Version

from tfrepro.corpus.lookup import Entry
from tfrepro.corpus.matching.usage import Usage
from tfrepro.corpus.search import Document, cached_index, rare_among

Likeness = tuple[float, ...]  # the greater is the likelier


class Evidence(Protocol):
    """What was seen of a bug."""

    @property
    def usage(self) -> Usage:
        """What the program is known to do."""

    def likeness(self, entry: Entry, known: "KnownBugs") -> Likeness | None:
        """Rate how like the case's the trouble is, or return None if it is another bug."""


class Rarity:
    """How much a term says: the fewer documents have it, the more."""

    def __init__(self, documents: Iterable[Set[str]]) -> None:
        listed = list(documents)
        self._size = len(listed)
        self.counts = Counter(term for document in listed for term in document)
        self.rare = rare_among(len(listed))

    def cosine(self, one: Set[str], other: Set[str]) -> float:
        return self._weight(one & other) / math.sqrt(self._weight(one) * self._weight(other) or 1)

    def _weight(self, terms: Iterable[str]) -> float:
        return sum(math.log((self._size + 1) / max(1, self.counts[term])) ** 2 for term in terms)


class KnownBugs:
    """The corpus, as it bears on one device, and on one release or else on any."""

    def __init__(
        self, entries: Sequence[Entry], release: Version | None = None, device: str = "cpu"
    ) -> None:
        self.entries = entries
        self.device = device
        self.affecting: dict[str, Entry] = {}  # by id, those that were seen on this device
        self._possible: list[Entry] = []  # a program on a GPU may meet the bugs of a CPU too
        for entry in entries:
            if not entry.can_show_on(device):
                continue
            if release is None or entry.is_in(release, device):
                self.affecting[entry.id] = entry
                self._possible.append(entry)
            elif entry.is_in(release):
                self._possible.append(entry)

    def matching(self, evidence: Evidence) -> list[Entry]:
        """Return the cases that match, the likeliest first."""
        usage = evidence.usage
        rated = []
        for entry in self._possible:
            if not usage.meets_needs_of(entry):
                continue
            likeness = evidence.likeness(entry, self)
            if likeness is not None:
                rated.append((likeness, entry))
        rated.sort(key=lambda pair: pair[0], reverse=True)
        return [entry for _, entry in rated]

    def likeliest(self, evidence: Evidence) -> Entry | None:
        """Return the case that matches best, if any does."""
        return next(iter(self.matching(evidence)), None)

    def example_of(self, finding: str, ops: Set[str] = frozenset(), code: str = "") -> Entry | None:
        """Choose a case that demonstrates a kind of finding. It need not be the program's bug."""
        cases = [entry for entry in self.entries if entry.concerns.demonstrates(finding)]
        # A case for a GPU is cited on a CPU only if the finding is one that no CPU case has.
        cases = [entry for entry in cases if entry.can_show_on(self.device)] or cases
        fitting = [entry for entry in cases if ops >= {*entry.concerns.when.ops}]

        def rank(entry: Entry) -> tuple[bool, ...]:
            is_named = any(f"{name}(" in code for name in entry.concerns.all_names)
            return entry.id in self.affecting, bool(entry.concerns.when.op), is_named, entry.pitfall

        return max(fitting, key=rank, default=None)

    @functools.cached_property
    def calls(self) -> Rarity:
        """The rarity of each call among the cases' scripts."""
        return Rarity({*entry.calls} for entry in self.entries)

    @functools.cached_property
    def documents(self) -> dict[str, Document]:
        """What `search` holds of each case, by its id."""
        return {document.id: document for document in cached_index(self.entries).documents}
