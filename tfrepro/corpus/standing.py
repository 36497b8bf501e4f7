"""Where the measurements contradict what one would assume of a report."""

import itertools
from collections.abc import Sequence

from tfrepro.corpus.cases import Case
from tfrepro.corpus.measured import plain_cells
from tfrepro.model import Verdict
from tfrepro.results.grid import Cell


def outlives_its_report(case: Case) -> bool:
    """Whether a defect shows on the newest release that was measured, though its report is shut."""
    if case.upstream not in ("closed", "merged") or case.pitfall or case.change:
        return False
    cells = _history(case)
    return bool(cells) and cells[-1].verdict == Verdict.REPRODUCED


def came_back(case: Case) -> bool:
    """Whether a defect was fixed, and shows again on a later release."""
    return not (case.pitfall or case.change) and has_relapse(_history(case))


def _history(case: Case) -> list[Cell]:
    """A bug that needs a GPU has none: a CPU runs only its controls, and a card few releases."""
    return [] if case.needs_a_gpu else plain_cells(case)


def has_relapse(cells: Sequence[Cell]) -> bool:
    """A fix that reached a patch of 2.2 after 2.3.0 was cut is no relapse in 2.3.0.

    So lines are compared by their first releases, and patches only within their line.
    """
    decided = [cell for cell in cells if cell.verdict.is_decided]
    lines = [
        [*line] for _, line in itertools.groupby(decided, lambda c: c.setup.version.release[:2])
    ]
    histories = [[line[0] for line in lines], *lines]
    spelled = (
        "".join("x" if c.verdict == Verdict.REPRODUCED else "." for c in h) for h in histories
    )
    return any("." in history.strip(".") for history in spelled)
