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
    case: str
    tests: list[str]  # a function's name, or those of its parameter sets that share these marks
    marks: list[str]  # none if the bug never showed
    differs: bool  # from the marks that the case has now


def ranges_of(shows: Mapping[Version, bool]) -> list[str]:
    """Ranges that hold exactly the releases that show the bug.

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
        first, *_, last = 2 * list(run)
        if showing:
            upper = [f"<{bound(last + 1)}"] if last + 1 < len(versions) else []
            lower = [f">={bound(first)}"] if first or not upper else []
            ranges.append(",".join(lower + upper))
    return ranges


def mark_of(ranges: Iterable[str], symptom: str | None = None, device: str = "cpu") -> str:
    arguments = [json.dumps(each) for each in ranges]
    arguments += [f"symptom={json.dumps(re.escape(symptom))}"] if symptom else []
    arguments += [f'device="{device}"'] if device != "cpu" else []
    return f"@pytest.mark.affects({', '.join(arguments)})"


def propose(results: Iterable[Result], present: Mapping[str, Marks]) -> list[Proposal]:
    """`present` has the marks of each test by its full name. A test that it lacks has none."""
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
    """One mark for each device and each kind of symptom."""
    marks = []
    for device in sorted({result.setup.device for result in results}):
        names: dict[Version, set[str]] = defaultdict(set)
        for result in results:
            if result.setup.device == device:
                names[result.setup.version] |= {result.failure.name} if result.failure else set()
        for name in dict.fromkeys(
            name for version in sorted(names) for name in sorted(names[version])
        ):
            shows = {version: name in seen for version, seen in names.items()}
            marks.append(mark_of(ranges_of(shows), name, device))
    return tuple(marks)
