"""Measure the corpus: on the baseline releases, then on the patch releases beside each boundary.

    python scripts/measure_corpus.py [--jobs N] results.jsonl [CASE...]

It skips what a case's own results or the file already settle, so after an edit it measures only the
cases that changed, and after a stop it carries on. Afterwards, `tfrepro propose` gives the marks,
and `tfrepro results FILE --record` stores them with the cases.
"""

import argparse
import itertools
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from packaging.version import Version

from tfrepro import Verdict, run
from tfrepro.corpus import Case, find_case, list_cases
from tfrepro.corpus.concerns import observed_in, record_run
from tfrepro.corpus.measured import measured_results
from tfrepro.diagnose.watching import watch
from tfrepro.releases import select
from tfrepro.results import Result, merge, read_results
from tfrepro.targets import CaseTests
from tfrepro.trials.lab import Lab
from tfrepro.trials.machine import cores

Cell = tuple[Version, str]  # a release, and a case or one of its tests

_WATCHED_SECONDS = 10


def next_to_measure(seen: dict[Version, str], releases: list[Version]) -> Iterator[Version]:
    """One release from each gap between two that differ. Repeated, this closes in on the change."""
    for before, after in itertools.pairwise(sorted(seen)):
        if (seen[before] == Verdict.REPRODUCED) != (seen[after] == Verdict.REPRODUCED):
            gap = [release for release in releases if before < release < after]
            # The last patch of the earlier line shows any backport, and the first release of the
            # later line shows whether the change came with that line.
            earlier = [each for each in gap if each.release[:2] == before.release[:2]]
            later = [each for each in gap if each.release[:2] == after.release[:2]]
            yield from (
                [gap[len(gap) // 2]] if gap and earlier == later else earlier[-1:] + later[:1]
            )


def known_results(cases: list[Case], path: Path) -> list[Result]:
    """Of the cases as they are now, the result that stands for each test on each release."""
    current = {(case.id, case.fingerprint) for case in cases}
    found = [result for case in cases for result in measured_results(case)]
    found += read_results(path) if path.exists() else []
    found = [r for r in merge(found) if (r.target, r.fingerprint) in current and r.setup.is_plain]
    found.sort(key=lambda result: (result.verdict.is_decided, result.time))
    return list({(result.name, result.release): result for result in found}.values())


def due(
    cases: list[Case], known: list[Result], wanted: list[Version], releases: list[Version]
) -> set[Cell]:
    """What is missing on the `wanted` releases or unsettled on any, and then what narrows a gap."""
    tests: dict[Cell, set[str]] = defaultdict(set)
    for result in known:
        tests[result.setup.version, result.target].add(result.name)
    missing = {(release, case.id) for release in wanted for case in cases} - tests.keys()
    for case in cases:  # a run that was stopped leaves some of a case's tests out
        own = {release: names for (release, target), names in tests.items() if target == case.id}
        for name in set().union(*own.values()):
            lacking = [release for release, names in own.items() if name not in names]
            if 2 * len(lacking) < len(own):  # else it is a slow one
                missing |= {(release, name) for release in lacking}
    unsettled = (Verdict.ERROR, Verdict.INCONCLUSIVE)
    missing |= {(r.setup.version, r.name) for r in known if r.verdict in unsettled}
    by_test: dict[tuple[str, str | None], dict[Version, str]] = defaultdict(dict)
    for result in known:
        # Where `needs` draws the line, no patch release can move it.
        if result.verdict not in unsettled and not (result.reason or "").startswith("needs "):
            by_test[result.target, result.test][result.setup.version] = result.verdict
    beside = {
        (v, case) for (case, _), seen in by_test.items() for v in next_to_measure(seen, releases)
    }
    return missing | (beside - tests.keys())


def observe(cases: list[Case], known: list[Result]) -> None:
    """Record the ops of each script, as `diagnose --record` does, with one import a release.

    That is on the newest release that shows its bug, or for a bug of a GPU, that runs its controls.
    """
    wanted = {case.id: Verdict.CLEAN if case.needs_a_gpu else Verdict.REPRODUCED for case in cases}
    showing = sorted((r.setup.version, r.target) for r in known if r.verdict == wanted[r.target])
    newest = {target: release for release, target in showing}
    lacking = [case for case in cases if case.id in newest and not observed_in(case)]
    for release in sorted({newest[case.id] for case in lacking}):
        with Lab(select(str(release))[0]) as lab:
            for case in (each for each in lacking if newest[each.id] == release):
                run = watch(CaseTests(case).script, lab, _WATCHED_SECONDS, fresh=False)
                record_run(case, str(lab.version), run.ops)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--jobs", type=int, default=min(cores(), 4))
    given = parser.parse_args()
    cases = [find_case(name) for name in given.cases] or list_cases()
    releases = [release.version for release in select("all")]
    wanted = [*(release.version for release in select("baseline")), releases[-1]]
    tried: set[Cell] = set()
    while cells := due(cases, known_results(cases, given.results), wanted, releases) - tried:
        tried |= cells
        for release, group in itertools.groupby(sorted(cells), key=lambda cell: cell[0]):
            targets = [target for _, target in group]
            print(f"{release}: {len(targets)} to measure", flush=True)
            jobs = given.jobs if len(targets) > 4 else 1  # each job imports TensorFlow
            run(targets, str(release), results=given.results, jobs=jobs)
    observe(cases, known_results(cases, given.results))


if __name__ == "__main__":
    main()
