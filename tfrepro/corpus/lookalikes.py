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
_LEAST_LIKENESS = 0.3
_RARE = 4  # a call that more cases make than this says little
_LEAST_SHARE = 0.3  # of the weight of the script's calls


class _Rarity:
    def __init__(self, documents: Iterable[set[str]]) -> None:
        every = list(documents)
        self._size, self.counts = len(every), Counter(term for each in every for term in each)

    def weight(self, terms: Iterable[str]) -> float:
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
    own, weight = _terms(script, symptom) & rarity.counts.keys(), rarity.weight
    likeness = {
        case: weight(own & theirs) / math.sqrt(weight(own) * weight(theirs) or 1)
        for case, theirs in terms.items()
        if case.id in messages
    }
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
    script: str, shows: Mapping[Version, bool], cases: Iterable[Case], *, crashes: bool
) -> list[Case]:
    """Find cases that are about the script's calls, and show on the releases that it `shows` on."""
    calls = {case: _calls_in(Source(case.repro).text) for case in cases}
    rarity, own = _Rarity(calls.values()), _calls_in(script)
    shares = {
        case: rarity.weight(own & theirs) / rarity.weight(own)
        for case, theirs in calls.items()
        if any(rarity.counts[call] <= _RARE and _is_about(case, call) for call in own & theirs)
        and _behaves_alike(case, shows, crashes=crashes)
    }
    return _best(shares, _LEAST_SHARE)


def _calls_in(code: str) -> set[str]:
    names = set(re.findall(r"\.(\w+)\(", code))
    return names - {"numpy", "constant", "Variable", "format", "append", "array", "round"}


def _is_about(case: Case, call: str) -> bool:
    told = f"{case.folder.name} {case.description}".lower().replace("_", " ")
    return call.lower().replace("_", " ") in told


def _behaves_alike(case: Case, shows: Mapping[Version, bool], *, crashes: bool) -> bool:
    """Whether one of its tests fails in a like way where the bug shows, and passes where not."""
    decided = (each for each in measured_results(case) if each.verdict.is_decided)
    results = [each for each in decided if each.setup.version in shows]
    for test in {each.test for each in results}:
        own = [each for each in results if each.test == test]
        failed = [each for each in own if each.verdict == Verdict.REPRODUCED]
        is_alike = any((_kind_of(each.symptom or "") == "signal") == crashes for each in failed)
        if is_alike and all((each in failed) == shows[each.setup.version] for each in own):
            return True
    return False
