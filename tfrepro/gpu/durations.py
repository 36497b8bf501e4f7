"""What the results that a case carries from a CPU say of its run on a card."""

import functools
from collections import Counter

from packaging.version import Version

from tfrepro.corpus.cases import Case
from tfrepro.corpus.durations import nearest_cell
from tfrepro.corpus.measured import measured_results
from tfrepro.model import Missing, Result, Verdict
from tfrepro.targets import CaseTests, Target

# In seconds. They are guesses: none was measured on a card.
_CUDA_START = 1.5  # in each trial
_GPU_ONLY_TEST = 15.0
_UNMEASURED_TARGET = 20.0


def seconds_on_a_card(target: Target, version: Version) -> float:
    if not target.case or not (stored := _stored(target.case, version)):
        return _UNMEASURED_TARGET
    seconds = 0.0
    for result in stored:
        if not (result.test or "").startswith(target.test):
            continue
        if result.missing == Missing.MARKED_GPU:
            seconds += _GPU_ONLY_TEST
        elif result.missing != Missing.MARKED_NEED:
            seconds += result.seconds + _trials(target.case)[result.test] * _CUDA_START
    return seconds


def shows_on_a_cpu(case: Case, version: Version) -> bool:
    return any(result.verdict == Verdict.REPRODUCED for result in _stored(case, version))


def tests_that_need_a_gpu(case: Case) -> list[CaseTests]:
    """List the tests that no CPU can run. Of a case that was never measured, all may be such."""
    if not any(needs.device == "gpu" for needs in case.marks.needs):
        return []
    waiting = (
        result.test for result in measured_results(case) if result.missing == Missing.MARKED_GPU
    )
    functions = sorted({test.partition("[")[0] for test in waiting if test})
    return [CaseTests(case, name) for name in functions] or [CaseTests(case)]


@functools.lru_cache(maxsize=4096)
def _stored(case: Case, version: Version) -> list[Result]:
    cell = nearest_cell(case, version)
    return cell.standing if cell else []


@functools.lru_cache(maxsize=4096)
def _trials(case: Case) -> Counter[str | None]:
    """Count the trials of each test. Not every result has that number."""
    trials: Counter[str | None] = Counter()
    for result in measured_results(case):
        trials[result.test] = max(trials[result.test], result.trials, 1)
    return trials
