"""Finds corpus cases with a like symptom."""

import math
import re
from collections import Counter, defaultdict
from pathlib import Path

from tfrepro.corpus import Case, list_cases
from tfrepro.corpus.measured import measured_results
from tfrepro.model import Verdict
from tfrepro.model.symptom import stable_words
from tfrepro.source.script import Source

_MOST, _LEAST_LIKENESS = 3, 0.3


def similar_cases(script: str, symptom: str, corpus: Path | None) -> list[Case]:
    """Those that fail in the same kind of way, and share rare words of the message and the API."""
    kind, cases = _kind_of(symptom), list_cases(corpus)
    messages: dict[str, set[str]] = defaultdict(set)
    for result in (result for case in cases for result in measured_results(case)):
        if result.verdict == Verdict.REPRODUCED and _kind_of(result.symptom or "") == kind:
            messages[result.target].add(result.symptom or "")
    terms = {
        case: _terms(Source(case.repro).text, " ".join(messages.get(case.id, ()))) for case in cases
    }
    counts = Counter(term for each in terms.values() for term in each)
    own = _terms(script, symptom)

    def weight(found: set[str]) -> float:
        return sum(math.log((len(terms) + 1) / counts[term]) ** 2 for term in found & counts.keys())

    likeness = {
        case: weight(own & theirs) / math.sqrt(weight(own) * weight(theirs) or 1)
        for case, theirs in terms.items()
        if case.id in messages
    }
    ranked = sorted(likeness, key=likeness.__getitem__, reverse=True)
    return [case for case in ranked[:_MOST] if likeness[case] >= _LEAST_LIKENESS]


def _kind_of(symptom: str) -> str:
    name = symptom.partition(":")[0]
    return "signal" if name.startswith("SIG") else name


def _terms(script: str, symptom: str) -> set[str]:
    """An assertion's message is its author's, so only TensorFlow's own words count."""
    paths = re.findall(r"\b(?:tf|v1)((?:\.\w+)+)", script)
    used = {f".{path.rpartition('.')[2]}" for path in paths}
    return used if symptom.startswith("AssertionError") else used | set(stable_words(symptom))
