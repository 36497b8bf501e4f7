"""Finds corpus cases with a like symptom."""

import math
import re
from collections import Counter, defaultdict
from pathlib import Path

from tfrepro.corpus import Case, list_cases
from tfrepro.corpus.cases import RESULTS_FILE, default_corpus
from tfrepro.minimize.criteria import words_of
from tfrepro.results import read_results
from tfrepro.trials import Verdict
from tfrepro.trials.source import Source

_MOST, _LEAST_LIKENESS = 3, 0.3


def similar_cases(script: str, symptom: str, corpus: Path | None) -> list[Case]:
    """Those that fail in the same kind of way, and share rare words of the message and the API."""
    stored = (corpus or default_corpus()) / RESULTS_FILE
    kind = _kind_of(symptom)
    messages: dict[str, set[str]] = defaultdict(set)
    for result in read_results(stored) if stored.exists() else []:
        if result.verdict == Verdict.REPRODUCED and _kind_of(result.symptom or "") == kind:
            messages[result.target].add(result.symptom or "")
    terms = {
        case: _terms(Source(case.repro).text, " ".join(messages.get(case.id, ())))
        for case in list_cases(corpus)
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
    return used if symptom.startswith("AssertionError") else used | set(words_of(symptom))
