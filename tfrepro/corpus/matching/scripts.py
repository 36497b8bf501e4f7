"""Evidence from a script: how it failed, or on which releases."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from tfrepro.corpus.lookup import COSTS, Entry, calls_in, entries_of, kind_of
from tfrepro.corpus.matching.matcher import KnownBugs, Likeness, Rarity
from tfrepro.corpus.matching.usage import Usage, values_named_by
from tfrepro.corpus.measured import measured_results
from tfrepro.corpus.search import Query
from tfrepro.errors import UsageError
from tfrepro.model import Result, Symptom, Verdict
from tfrepro.source.script import Source

_LEAST_LIKENESS = 0.3
_LEAST_WITH_A_HISTORY, _LEAST_WITH_A_RARE_CALL = 0.2, 0.15
_WITHOUT_THE_LIBRARY_S_WORDS = ("AssertionError", "Timeout", *COSTS)
_FAMILIES = {"signal": "crash", "Timeout": "hang", "TooSlow": "slow", "Growth": "growth"}


@dataclass(frozen=True)
class FailingScript:
    """A script and its symptom. It is like a case that fails alike, in an API that both use."""

    script: str
    symptom: Symptom

    @property
    def usage(self) -> Usage:
        # The library's own message says more than a reading of the script can.
        return Usage() if self._has_the_library_s_words else Usage.of_script(self.script)

    def likeness(self, entry: Entry, known: KnownBugs) -> Likeness | None:
        if kind_of(self.symptom.name) not in entry.kinds:
            return None
        used = [api & self._calls for api in entry.concerns.names]
        score = known.calls.cosine(self._calls & known.calls.counts.keys(), {*entry.calls})
        if self._has_the_library_s_words:
            wording = self._query.wording_of(known.documents[entry.id])
            if not wording or (used and not any(used)):
                return None
            score += wording
        elif not (self._is_of_the_same_sort(entry) and all(used)):
            return None
        elif used:
            # Without a telling call, the two scripts must have that much more in common.
            is_telling = _is_telling(entry, used, known.calls)
            score += _LEAST_LIKENESS if is_telling else -_LEAST_LIKENESS
        return (score,) if score >= _LEAST_LIKENESS else None

    def _is_of_the_same_sort(self, entry: Entry) -> bool:
        if "alive" in self.symptom.gist:  # a leak may also show as a failed assertion
            return True
        return entry.is_of_cost == (kind_of(self.symptom.name) in COSTS)

    @property
    def _has_the_library_s_words(self) -> bool:
        return kind_of(self.symptom.name) not in _WITHOUT_THE_LIBRARY_S_WORDS

    @functools.cached_property
    def _calls(self) -> set[str]:
        return calls_in(self.script) | set(re.findall(r"\b(\w++)\(", self.script))

    @functools.cached_property
    def _query(self) -> Query:
        return Query(str(self.symptom))


def _is_telling(entry: Entry, used: list[set[str]], calls: Rarity) -> bool:
    """Say whether the shared calls point to the case. One everyday call does not."""
    if len(used) > 1:
        return True
    rare = [name for name in used[0] if calls.counts[name] <= calls.rare // 2]
    when = entry.concerns.when
    is_narrow = bool(when.order or values_named_by(entry) or when.mode == "xla")
    return any(is_narrow or "_" in name for name in rare)


def case_behind(result: Result, corpus: Path | None) -> Entry | None:
    """Find the known bug that the result of a script, or of a project's test, shows."""
    if result.failure is None:
        return None
    path = Path(result.file or "") if result.command else Path(result.target)
    try:
        main = Source(path)
        script = "\n".join(source.text for source in (main, *main.local_sources))
        known = KnownBugs(entries_of(corpus), result.setup.version, result.setup.device)
    except UsageError:
        return None  # a crash may name no file, and a verdict stands without a corpus
    return known.likeliest(FailingScript(script, result.failure))


class ScriptHistory:
    """A script, words about it, and whether its `kind` of trouble `shows` on each release.

    It is like a case on the same topic that fails in that way on just the same releases.
    """

    def __init__(self, script: str, words: str, kind: str, shows: Mapping[Version, bool]) -> None:
        self.usage = Usage.of_script(script)
        self._script = script
        self._topic = _topic(words, script)
        self._family = kind if kind in _FAMILIES.values() else None
        self._shows = shows
        self._topics: dict[str, set[str]] = {}  # of the cases
        self._rarity = Rarity([])

    def likeness(self, entry: Entry, known: KnownBugs) -> Likeness | None:
        if entry.id not in self._topics:
            self._topics = {other.id: _topic_of(other) for other in known.entries}
            self._rarity = Rarity(self._topics.values())
        score = self._rarity.cosine(self._topic, self._topics[entry.id])
        is_near = score >= _LEAST_WITH_A_RARE_CALL  # one layer has many bugs
        if is_near and any(map(self._is_a_rare_call, entry.concerns.all_names)):
            score *= 2
        if score < _LEAST_WITH_A_HISTORY or not self._has_the_history_of(entry):
            return None
        return (score,)

    def _is_a_rare_call(self, name: str) -> bool:
        return f".{name}(" in self._script and self._rarity.counts[f".{name}"] <= self._rarity.rare

    def _has_the_history_of(self, entry: Entry) -> bool:
        by_test: dict[str | None, list[Result]] = {}
        for result in measured_results(entry.case):
            is_comparable = result.setup.device == "cpu" and result.setup.version in self._shows
            if is_comparable and result.verdict.is_decided:
                by_test.setdefault(result.test, []).append(result)
        return any(map(self._agrees_with, by_test.values()))

    def _agrees_with(self, results: list[Result]) -> bool:
        """Say whether a test fails in a like way where the bug shows, and passes where not."""
        families = set()
        for result in results:
            has_failed = result.verdict == Verdict.REPRODUCED
            if has_failed != self._shows[result.setup.version]:
                return False
            if has_failed:
                name = result.failure.name if result.failure else ""
                families.add(_FAMILIES.get(kind_of(name)))
        return self._family in families


def _topic_of(entry: Entry) -> set[str]:
    case = entry.case
    return _topic(f"{case.folder.name} {entry.title}", Source(case.repro).text)


def _topic(words: str, script: str) -> set[str]:
    """Collect the stems of the words, and the attributes that the script uses, each with a dot."""
    stems = {word[:5] for word in re.findall(r"[a-z]{3,}\d*", words.lower())}
    return stems | set(re.findall(r"\.\w+", script.rpartition('"""')[2]))
