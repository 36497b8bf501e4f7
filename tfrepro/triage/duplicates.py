"""Looks for a report's bug among the cases: the same calls, and the same releases."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from packaging.version import Version

from tfrepro.corpus import Case, list_cases
from tfrepro.corpus.measured import measured_results
from tfrepro.intake.report import Reading
from tfrepro.model import Symptom, Verdict
from tfrepro.source.script import Source

_MOST = 3
_RARE = 4  # a call that more cases make than this says little
_LEAST_SHARE = 0.3  # of the weight of the report's calls


def duplicates_of(
    reading: Reading,
    symptom: Symptom | None,
    shows: Mapping[Version, bool],
    url: str | None,
    corpus: Path | None,
) -> list[Case]:
    """`shows` says for each release that gave an answer whether the bug showed."""
    cases = list_cases(corpus)
    calls = {case: _calls_in(Source(case.repro).text) for case in cases}
    counts = Counter(call for each in calls.values() for call in each)
    own = _calls_in(reading.code)

    def weight(found: set[str]) -> float:
        return sum(math.log((len(cases) + 1) / max(1, counts[call])) ** 2 for call in found)

    shares = {
        case: weight(own & theirs) / weight(own)
        for case, theirs in calls.items()
        if any(counts[call] <= _RARE and _is_about(case, call) for call in own & theirs)
    }
    ranked = sorted(shares, key=shares.__getitem__, reverse=True)
    alike = [
        each
        for each in ranked
        if shares[each] >= _LEAST_SHARE and _behaves_alike(each, symptom, shows)
    ]
    return list(dict.fromkeys([*(each for each in cases if url and each.url == url), *alike]))[
        :_MOST
    ]


def _calls_in(code: str) -> set[str]:
    names = set(re.findall(r"\.(\w+)\(", code))
    return names - {"numpy", "constant", "Variable", "format", "append", "array", "round"}


def _is_about(case: Case, call: str) -> bool:
    told = f"{case.folder.name} {case.description}".lower().replace("_", " ")
    return call.lower().replace("_", " ") in told


def _behaves_alike(case: Case, symptom: Symptom | None, shows: Mapping[Version, bool]) -> bool:
    """Whether one of its tests fails in a like way where the bug shows, and passes where not."""
    results = [
        r for r in measured_results(case) if r.verdict.is_decided and r.setup.version in shows
    ]
    crashes = bool(symptom and symptom.kind == "signal" and symptom.name != "SIGALRM")
    for test in {each.test for each in results}:
        own = [each for each in results if each.test == test]
        failed = [each for each in own if each.verdict == Verdict.REPRODUCED]
        is_alike = any((each.symptom or "").startswith("SIG") == crashes for each in failed)
        if is_alike and all((each in failed) == shows[each.setup.version] for each in own):
            return True
    return False
