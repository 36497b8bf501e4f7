"""Bisects corpus cases for real, and holds each answer against the shipped matrix.

    python benchmarks/bisections.py [CASE...]

Exits with 1 if one disagrees.
"""

import itertools
import sys
import time

from packaging.version import Version

from tfrepro.bisect import bisect
from tfrepro.corpus.measured import stored_results
from tfrepro.results.grid import build_grid

# The good end and the bad end of each. None leaves an end to be searched for.
SEARCHES = {
    "tf6391": ("1.15.5", "1.0.1"),
    "tf7403": ("1.8.0", "0.12.1"),
    "tf7417": ("1.12.0", "0.12.1"),
    "tf8391": (None, "0.12.1"),
    "tf10315": ("1.12.0", "1.0.1"),
    "tf10822": ("1.12.0", "1.2.1"),
    "tf10835": ("1.12.0", "1.2.1"),
    "tf11692": ("1.12.0", "1.2.1"),
    "tf11829": ("1.8.0", "1.3.0"),
    "tf13355": ("1.7.0", None),
    "tf18292": ("1.15.5", "1.7.0"),
    "tf41445": ("1.0.1", "1.12.0"),
    "tf22530": ("2.22.0", "2.0.0"),
    "tf42522": ("2.8.0", "2.1.0"),
    "tf62203": ("2.10.0", "2.13.0"),
}


def changes_in_the_matrix(case: str) -> list[tuple[Version, Version]]:
    cells = build_grid([result for result in stored_results() if result.target == case])[case]
    decided = [cell for cell in cells if cell.verdict.is_decided]
    pairs = itertools.pairwise(decided)
    return [(a.setup.version, b.setup.version) for a, b in pairs if a.verdict != b.verdict]


def main(cases: list[str]) -> int:
    all_agree = True
    for case in cases or SEARCHES:
        started = time.monotonic()
        found = bisect(case, *SEARCHES[case])
        answers = [(Version(each.before), Version(each.after)) for each in found.boundaries]
        agrees = bool(answers) and set(answers) <= set(changes_in_the_matrix(case))
        said = [f"{each.change} from {each.before} to {each.after}" for each in found.boundaries]
        print(
            f"{case:<10}{'agrees' if agrees else 'DISAGREES':<11}{'; '.join(said or found.notes)}"
            f" ({found.probes} releases, {time.monotonic() - started:.0f} s)",
            flush=True,
        )
        all_agree &= agrees
    return int(not all_agree)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
