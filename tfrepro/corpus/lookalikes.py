"""Looks for a script's bug among the cases. The rarer a shared word is, the more it says."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from packaging.version import Version

from tfrepro.corpus.cases import Case, list_cases
from tfrepro.corpus.measured import measured_results
from tfrepro.model import Verdict
from tfrepro.model.symptom import stable_words
from tfrepro.source.script import Source

_MOST = 3
_LEAST_LIKENESS, _LEAST_WITH_A_HISTORY = 0.3, 0.2
_RARE = 4  # a call that more cases make than this says little
_FAMILIES = {"signal": "crash", "Timeout": "hang", "TooSlow": "slow", "Growth": "growth"}


class _Rarity:
    def __init__(self, documents: Iterable[set[str]]) -> None:
        every = list(documents)
        self._size, self.counts = len(every), Counter(term for each in every for term in each)

    def cosine(self, one: set[str], other: set[str]) -> float:
        return self._weight(one & other) / math.sqrt(self._weight(one) * self._weight(other) or 1)

    def _weight(self, terms: Iterable[str]) -> float:
        return sum(math.log((self._size + 1) / max(1, self.counts[t])) ** 2 for t in terms)


def _best(scores: Mapping[Case, float], least: float) -> list[Case]:
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    return [case for case in ranked[:_MOST] if scores[case] >= least]


def failing_alike(script: str, symptom: str, corpus: Path | None) -> list[Case]:
    """Find cases that fail in a like way, and share rare words of the message and the API."""
    kind, cases = _kind_of(symptom), list_cases(corpus)
    messages: dict[str, set[str]] = defaultdict(set)
    for result in (result for case in cases for result in measured_results(case)):
        if result.verdict == Verdict.REPRODUCED and _kind_of(result.symptom or "") == kind:
            messages[result.target].add(result.symptom or "")
    terms = {
        case: _terms(Source(case.repro).text, " ".join(messages.get(case.id, ()))) for case in cases
    }
    rarity = _Rarity(terms.values())
    own = _terms(script, symptom) & rarity.counts.keys()
    likeness = {case: rarity.cosine(own, terms[case]) for case in cases if case.id in messages}
    return _best(likeness, _LEAST_LIKENESS)


def _kind_of(symptom: str) -> str:
    name = symptom.partition(":")[0]
    return "signal" if name.startswith("SIG") else name


def _terms(script: str, symptom: str) -> set[str]:
    """An assertion's message is its author's, so only TensorFlow's own words count."""
    paths = re.findall(r"\b(?:tf|v1)((?:\.\w+)+)", script)
    used = {f".{path.rpartition('.')[2]}" for path in paths}
    return used if symptom.startswith("AssertionError") else used | set(stable_words(symptom))


def with_the_same_history(
    words: str, script: str, kind: str, shows: Mapping[Version, bool], cases: Iterable[Case]
) -> list[Case]:
    """Find the likest case of those that fail in this `kind` of way just where it `shows`."""
    terms = {c: _topic(f"{c.folder.name} {c.title}", Source(c.repro).text) for c in cases}
    rarity, own = _Rarity(terms.values()), _topic(words, script)

    def likeness(case: Case) -> float:
        calls = (term for term in own & terms[case] if f"{term}(" in script and "." in term)
        rare = (call[1:] for call in calls if rarity.counts[call] <= _RARE)
        is_about_a_call = any(re.search(rf"\b{name}\b", case.title) for name in rare)
        return rarity.cosine(own, terms[case]) * (2 if is_about_a_call else 1)

    alike = {case: likeness(case) for case in terms if _behaves_alike(case, shows, kind)}
    return _best(alike, _LEAST_WITH_A_HISTORY)[:1]


def _topic(words: str, script: str) -> set[str]:
    """The attributes that it uses, each with its dot, and the stems of the words."""
    stems = {each[:5] for each in re.findall(r"[a-z]{3,}\d*", words.lower())}
    return stems | set(re.findall(r"\.\w+", script.rpartition('"""')[2]))


def _behaves_alike(case: Case, shows: Mapping[Version, bool], kind: str) -> bool:
    """Whether one of its tests fails in a like way where the bug shows, and passes where not."""
    decided = (each for each in measured_results(case) if each.verdict.is_decided)
    results = [each for each in decided if each.setup.version in shows]
    for test in {each.test for each in results}:
        own = [each for each in results if each.test == test]
        failed = [each for each in own if each.verdict == Verdict.REPRODUCED]
        families = {_FAMILIES.get(_kind_of(each.symptom or "")) for each in failed}
        is_alike = (kind if kind in _FAMILIES.values() else None) in families
        if is_alike and all((each in failed) == shows[each.setup.version] for each in own):
            return True
    return False
