"""Looks for a script's bug among the cases. The rarer a shared word is, the more it says."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from packaging.version import Version

from tfrepro.corpus.cases import Case
from tfrepro.corpus.concerns import Concerns, concerns_of
from tfrepro.corpus.lookup import COSTS, Entry, calls_in, code_of, entries_of, kind_of
from tfrepro.corpus.measured import measured_results
from tfrepro.corpus.search import Query, cached_index, rare_among
from tfrepro.errors import UsageError
from tfrepro.model import Result, Verdict
from tfrepro.source.script import Source

Key = TypeVar("Key")

_MOST = 3
_LEAST_LIKENESS, _LEAST_WITH_A_HISTORY = 0.3, 0.2
_WITHOUT_THE_LIBRARY_S_WORDS = ("AssertionError", "Timeout", *COSTS)
_VALUES = r"\b(?:float16|float64|int32|complex|NaN|inf|seed)\b"  # that a trigger may name
_IN_A_GRAPH = r"\bfunction\b|Session|Graph\(|\.(fit|predict|evaluate)\("
_FAMILIES = {"signal": "crash", "Timeout": "hang", "TooSlow": "slow", "Growth": "growth"}


class _Rarity:
    def __init__(self, documents: Iterable[set[str]]) -> None:
        every = list(documents)
        self._size, self.counts = len(every), Counter(term for each in every for term in each)
        self.rare = rare_among(len(every))

    def cosine(self, one: set[str], other: set[str]) -> float:
        return self._weight(one & other) / math.sqrt(self._weight(one) * self._weight(other) or 1)

    def _weight(self, terms: Iterable[str]) -> float:
        return sum(math.log((self._size + 1) / max(1, self.counts[t])) ** 2 for t in terms)


def _best(scores: Mapping[Key, float], least: float) -> list[Key]:
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    return [each for each in ranked[:_MOST] if scores[each] >= least]


def failing_alike(
    script: str, symptom: str, corpus: Path | None, device: str = "cpu"
) -> list[Case]:
    """Find cases that fail in a like way, in an API that the script uses."""
    found = _alike(script, symptom, entries_of(corpus), None, device)
    return [Case(Path(entry.folder)) for entry in found]


def the_same_bug(
    script: str, symptom: str, version: Version, corpus: Path | None, device: str = "cpu"
) -> Entry | None:
    """The likest of those that this release has."""
    return next(iter(_alike(script, symptom, entries_of(corpus), version, device)), None)


def case_behind(result: Result, corpus: Path | None) -> Entry | None:
    """The same, for the result of a script or of a project's test."""
    path = Path(result.file or "") if result.command else Path(result.target)
    try:
        source = Source(path)
        script = "\n".join(each.text for each in (source, *source.local_sources))
        setup = result.setup
        return the_same_bug(script, result.symptom or "", setup.version, corpus, setup.device)
    except UsageError:
        return None  # a crash may name no file, and a verdict stands without a corpus


def _alike(
    script: str, symptom: str, entries: list[Entry], version: Version | None, device: str
) -> list[Entry]:
    rarity, query = _Rarity({*each.calls} for each in entries), Query(symptom)
    calls = calls_in(script) | set(re.findall(r"\b(\w++)\(", script))
    documents = {each.id: each for each in cached_index(entries).documents}

    def likeness(entry: Entry) -> float:
        used = [api & calls for api in entry.concerns.names]
        overlap = rarity.cosine(calls & rarity.counts.keys(), {*entry.calls})
        if kind_of(symptom) not in _WITHOUT_THE_LIBRARY_S_WORDS:
            wording = query.wording_of(documents[entry.id])
            return wording + overlap if wording and (any(used) or not used) else 0
        # A leak may also show as an assertion that something is still alive.
        if entry.is_of_cost != (kind_of(symptom) in COSTS) and "alive" not in symptom:
            return 0
        if not (all(used) and _may_meet(entry.concerns, script)):
            return 0
        # The script's own message says nothing, and nor does one everyday call.
        when, values = entry.concerns.when, re.findall(_VALUES, entry.concerns.trigger)
        rare = [name for api in used for name in api if rarity.counts[name] <= rarity.rare // 2]
        has_more = when.order or values or when.mode == "xla" or any("_" in n for n in rare)
        is_telling = len(used) > 1 or (rare and has_more) or not used
        return overlap + _LEAST_LIKENESS * (bool(used) if is_telling else -1)

    fitting = {
        each.id: each
        for each in entries
        if kind_of(symptom) in each.kinds
        and each.can_show_on(device)
        and (version is None or each.is_in(version) or each.is_in(version, device))
    }
    scores = {name: likeness(entry) for name, entry in fitting.items()}
    return [fitting[name] for name in _best(scores, _LEAST_LIKENESS)]


def _may_meet(concerns: Concerns, script: str) -> bool:
    """Whether the script has the library, derivatives, mode and values that a trigger needs."""
    code, when = code_of(script), concerns.when
    spellings = (api.split("|") for api in concerns.apis)
    needs_keras = any(all(each.startswith("keras.") for each in api) for api in spellings)
    if needs_keras and "keras" not in code:
        return False
    if not all(each.lower() in code.lower() for each in re.findall(_VALUES, concerns.trigger)):
        return False
    orders = len(re.findall(r"gradients?\(|jacobian\(|minimize\(", code))
    orders += 2 * bool(re.search(r"(?im)hessian|^(?=.*for ).*:\n.*gradients?\(", code))
    mode = {
        "xla": r"jit_compile|experimental_compile|xla",
        "graph": _IN_A_GRAPH,
        "optimiser": _IN_A_GRAPH,
    }.get(when.mode, "")
    return orders >= min(2, when.order) and re.search(mode, code) is not None


def with_the_same_history(
    words: str, script: str, kind: str, shows: Mapping[Version, bool], cases: Iterable[Case]
) -> list[Case]:
    """Find the likest case of those that fail in this `kind` of way just where it `shows`."""
    terms = {c: _topic(f"{c.folder.name} {c.title}", Source(c.repro).text) for c in cases}
    rarity, own = _Rarity(terms.values()), _topic(words, script)

    def likeness(case: Case) -> float:
        names = (f".{name}" for api in concerns_of(case).names for name in api)
        is_about_a_call = any(f"{n}(" in script and rarity.counts[n] <= rarity.rare for n in names)
        return rarity.cosine(own, terms[case]) * (2 if is_about_a_call else 1)

    possible = (
        case for case in terms if not case.needs_a_gpu and _may_meet(concerns_of(case), script)
    )
    alike = {case: likeness(case) for case in possible if _behaves_alike(case, shows, kind)}
    return _best(alike, _LEAST_WITH_A_HISTORY)[:1]


def _topic(words: str, script: str) -> set[str]:
    """The attributes that it uses, each with its dot, and the stems of the words."""
    stems = {each[:5] for each in re.findall(r"[a-z]{3,}\d*", words.lower())}
    return stems | set(re.findall(r"\.\w+", script.rpartition('"""')[2]))


def _behaves_alike(case: Case, shows: Mapping[Version, bool], kind: str) -> bool:
    """Whether one of its tests fails in a like way where the bug shows, and passes where not."""
    on_a_cpu = (result for result in measured_results(case) if result.setup.device == "cpu")
    decided = (result for result in on_a_cpu if result.verdict.is_decided)
    results = [each for each in decided if each.setup.version in shows]
    for test in {each.test for each in results}:
        own = [each for each in results if each.test == test]
        failed = [each for each in own if each.verdict == Verdict.REPRODUCED]
        families = {_FAMILIES.get(kind_of(each.symptom or "")) for each in failed}
        is_alike = (kind if kind in _FAMILIES.values() else None) in families
        if is_alike and all((each in failed) == shows[each.setup.version] for each in own):
            return True
    return False
