"""How long cases take, on a CPU or on a card, judging by the results that they carry."""

import functools
import statistics
from collections import Counter
from collections.abc import Iterable

from packaging.version import Version

from tfrepro.corpus.cases import Case
from tfrepro.corpus.measured import measured_results, plain_cells
from tfrepro.model import Missing, Result

_LEAST = 0.01  # seconds: a case that cannot run on a release is still collected

# Seconds on a card. They are guesses: none was measured on one.
UNMEASURED_ON_A_CARD = 20.0
_CUDA_START = 1.5  # in each trial
_GPU_ONLY_TEST = 15.0


def durations(cases: Iterable[Case], version: Version | None) -> dict[str, float]:
    """Estimate each case's seconds on a CPU, by its id. No `version` stands for the newest.

    A case that was never measured counts as the mean of the others.
    """
    stored = {case.id: nearest_results(case, version) for case in cases}
    measured = {
        name: _LEAST + sum(result.seconds for result in results)
        for name, results in stored.items()
        if results
    }
    usual = statistics.fmean(measured.values() or [_LEAST])
    return {name: measured.get(name, usual) for name in stored}


def seconds_on_a_card(case: Case, test: str, version: Version) -> float:
    """Estimate the seconds on a card of those of a case's tests whose names start with `test`."""
    stored = nearest_results(case, version)
    if not stored:
        return UNMEASURED_ON_A_CARD
    trials = _trials_of(case)
    seconds = 0.0
    for result in stored:
        if not (result.test or "").startswith(test):
            continue
        if result.missing == Missing.MARKED_GPU:
            seconds += _GPU_ONLY_TEST
        elif result.missing != Missing.MARKED_NEED:
            seconds += result.seconds + trials[result.test] * _CUDA_START
    return seconds


@functools.lru_cache(maxsize=4096)
def nearest_results(case: Case, version: Version | None) -> list[Result]:
    """Give a case's results on the nearest release up to `version`, or else on its oldest."""
    cells = plain_cells(case)
    if not cells:
        return []
    earlier = [cell for cell in cells if version is None or cell.setup.version <= version]
    return (earlier[-1] if earlier else cells[0]).standing


@functools.lru_cache(maxsize=4096)
def _trials_of(case: Case) -> Counter[str | None]:
    """Count the trials of each test. Not every result has that number."""
    trials: Counter[str | None] = Counter()
    for result in measured_results(case):
        trials[result.test] = max(trials[result.test], result.trials, 1)
    return trials
