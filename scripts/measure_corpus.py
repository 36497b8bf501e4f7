"""Measure the corpus: on the baseline releases, then on the patch releases beside each boundary.

    python scripts/measure_corpus.py results.jsonl [CASE...]

It takes over an hour, and carries on from the file if it is stopped. Afterwards, `tfrepro propose`
gives the marks, and `tfrepro results FILE --record` stores them with the cases.
"""

import itertools
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from packaging.version import Version

from tfrepro import run
from tfrepro.releases import select
from tfrepro.results import merge, read_results


def next_to_measure(seen: dict[Version, str], releases: list[Version]) -> Iterator[Version]:
    """One release from each gap between two that differ. Repeated, this closes in on the change."""
    for before, after in itertools.pairwise(sorted(seen)):
        if {seen[before], seen[after]} == {"reproduced", "clean"}:
            gap = [release for release in releases if before < release < after]
            # The last patch of the earlier line shows any backport, and the first release of the
            # later line shows whether the change came with that line.
            earlier = [each for each in gap if each.release[:2] == before.release[:2]]
            later = [each for each in gap if each.release[:2] == after.release[:2]]
            yield from (
                [gap[len(gap) // 2]] if gap and earlier == later else earlier[-1:] + later[:1]
            )


def main(path: Path, cases: list[str]) -> None:
    run(cases, "baseline", results=path, resume=True)
    releases = [release.version for release in select("all")]
    tried: set[tuple[Version, str]] = set()
    while True:
        by_test: dict[tuple[str, str | None], dict[Version, str]] = defaultdict(dict)
        for result in merge(read_results(path)):
            if result.verdict.is_decided and (not cases or result.target in cases):
                by_test[result.target, result.test][result.setup.version] = result.verdict
        due = {
            (v, case)
            for (case, _), seen in by_test.items()
            for v in next_to_measure(seen, releases)
        }
        if not (due := due - tried):
            return
        tried |= due
        for release, group in itertools.groupby(sorted(due), key=lambda pair: pair[0]):
            run([case for _, case in group], str(release), results=path, resume=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
