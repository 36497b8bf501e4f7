"""Proposes `affects` marks from results."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from packaging.version import Version

from tfrepro.corpus.marks import Marks
from tfrepro.model import Result, Verdict
from tfrepro.results.grid import in_order


@dataclass(frozen=True)
class Proposal:
    """The `affects` marks that fit the results of some tests."""

    case: str
    tests: list[str]  # a function's name, or those of its parameter sets that share these marks
    marks: list[str]  # none if the bug never showed
    differs: bool  # from the marks that the case has now


def ranges_of(shows: Mapping[Version, bool]) -> list[str]:
    """Write ranges that hold exactly the releases that show the bug.

    A release that was not measured goes with the last measured one of its line, or else with the
    first; a whole line that was not measured goes with the one before.
    """
    versions = sorted(shows)

    def bound(index: int) -> str:
        version = versions[index]
        starts_line = index == 0 or versions[index - 1].release[:2] != version.release[:2]
        return f"{version.major}.{version.minor}" if starts_line else version.base_version

    ranges = []
    for showing, run in itertools.groupby(range(len(versions)), lambda i: shows[versions[i]]):
        if not showing:
            continue
        indices = list(run)
        first, after = indices[0], indices[-1] + 1
        if after == len(versions):
            ranges.append(f">={bound(first)}")
        elif first == 0:
            ranges.append(f"<{bound(after)}")
        else:
            ranges.append(f">={bound(first)},<{bound(after)}")
    return ranges


def mark_of(ranges: Iterable[str], symptom: str | None = None, device: str = "cpu") -> str:
    """Write an `affects` mark as a decorator."""
    arguments = [json.dumps(specifier) for specifier in ranges]
    if symptom:
        arguments.append(f"symptom={json.dumps(re.escape(symptom))}")
    if device != "cpu":
        arguments.append(f'device="{device}"')
    return f"@pytest.mark.affects({', '.join(arguments)})"


def propose(results: Iterable[Result], present: Mapping[str, Marks]) -> list[Proposal]:
    """Propose marks. `present` has those that each test has now, by its full name."""
    by_function: dict[tuple[str, str], dict[str, list[Result]]] = defaultdict(dict)
    for result in results:
        setup = result.setup
        standard = not (setup.extras or setup.interpreter or setup.version.is_prerelease)
        # A failure that no mark foresees is an error, and just what a new case needs marks for.
        telling = result.verdict.is_decided or (result.verdict == Verdict.ERROR and result.symptom)
        if result.test and standard and telling and not result.control:
            tests = by_function[result.target, result.test.partition("[")[0]]
            tests.setdefault(result.test, []).append(result)
    proposals = []
    for (case, function), tests in sorted(
        by_function.items(), key=lambda item: in_order(item[0][0])
    ):
        by_marks: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for test, seen in tests.items():
            by_marks[_marks(seen)].append(test)
        for marks, names in by_marks.items():
            seen = [result for name in names for result in tests[name]]
            differs = not all(present.get(result.name, Marks()).fit(result) for result in seen)
            shown = [function] if len(by_marks) == 1 else names
            proposals.append(Proposal(case, shown, list(marks), differs))
    return proposals


def _marks(results: list[Result]) -> tuple[str, ...]:
    """Write one mark for each device and each kind of symptom."""
    marks = []
    for device in sorted({result.setup.device for result in results}):
        names: dict[Version, set[str]] = {}
        for result in results:
            if result.setup.device != device:
                continue
            seen = names.setdefault(result.setup.version, set())
            if result.failure:
                seen.add(result.failure.name)
        oldest_first = [name for version in sorted(names) for name in sorted(names[version])]
        for name in dict.fromkeys(oldest_first):
            shows = {version: name in seen for version, seen in names.items()}
            marks.append(mark_of(ranges_of(shows), name, device))
    return tuple(marks)
