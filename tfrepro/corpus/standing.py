"""Finds where the measurements contradict what one would assume of a report."""

import itertools
from collections.abc import Sequence

from tfrepro.corpus.cases import Case
from tfrepro.corpus.measured import plain_cells
from tfrepro.model import Verdict
from tfrepro.results.grid import Cell


def outlives_its_report(case: Case) -> bool:
    """Say whether a defect shows on the newest measured release, though its report is closed."""
    if case.upstream not in ("closed", "merged") or case.pitfall or case.change:
        return False
    cells = _history(case)
    return bool(cells) and cells[-1].verdict == Verdict.REPRODUCED


def came_back(case: Case) -> bool:
    """Say whether a defect was fixed, and shows again on a later release."""
    return not (case.pitfall or case.change) and _has_relapse(_history(case))


def _history(case: Case) -> list[Cell]:
    """Give its cells by release.

    A bug that needs a GPU has none: a CPU runs only its controls, and a card few releases.
    """
    return [] if case.needs_a_gpu else plain_cells(case)


def _has_relapse(cells: Sequence[Cell]) -> bool:
    """Say whether a clean release lies between two that show the bug.

    A fix that reached a patch of 2.2 after 2.3.0 was cut is no relapse in 2.3.0. So lines are
    compared by their first releases, and patches only within their line.
    """
    lines: dict[tuple[int, ...], list[Verdict]] = {}
    for cell in cells:
        if cell.verdict.is_decided:
            lines.setdefault(cell.setup.version.release[:2], []).append(cell.verdict)
    first_releases = [line[0] for line in lines.values()]
    return any(_shows_twice(verdicts) for verdicts in [first_releases, *lines.values()])


def _shows_twice(verdicts: Sequence[Verdict]) -> bool:
    stretches = [verdict for verdict, _ in itertools.groupby(verdicts)]
    return stretches.count(Verdict.REPRODUCED) > 1
