"""How long cases take, judging by the results that they carry."""

import statistics
from collections.abc import Iterable

from packaging.version import Version

from tfrepro.corpus.cases import Case
from tfrepro.corpus.measured import plain_cells
from tfrepro.results.grid import Cell

_LEAST = 0.01  # seconds: a case that cannot run on a release is still collected


def durations(cases: Iterable[Case], version: Version | None) -> dict[str, float]:
    """By id, the seconds on the nearest release up to `version`, or on the newest for None.

    A case that was never measured counts as the mean of the others.
    """
    found = {case.id: _seconds(case, version) for case in cases}
    usual = statistics.fmean([each for each in found.values() if each] or [_LEAST])
    return {name: seconds or usual for name, seconds in found.items()}


def nearest_cell(case: Case, version: Version | None) -> Cell | None:
    """Give its results on the nearest release up to `version`, or else on its oldest."""
    if not (cells := plain_cells(case)):
        return None
    earlier = [cell for cell in cells if version is None or cell.setup.version <= version]
    return (earlier or cells[:1])[-1]


def _seconds(case: Case, version: Version | None) -> float | None:
    cell = nearest_cell(case, version)
    return _LEAST + sum(result.seconds for result in cell.standing) if cell else None
