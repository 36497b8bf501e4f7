"""How long targets may take on a GPU, judging by the results that their cases carry from a CPU."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from packaging.version import Version

from tfrepro.corpus.measured import measured_results
from tfrepro.model import Result, Verdict
from tfrepro.targets import CaseTests, Target

# In seconds. They are guesses: none was measured on a card.
_CUDA_START = 1.5  # in each trial
_GPU_ONLY_TEST = 15.0
_UNMEASURED_TARGET = 20.0

_NEEDS_A_GPU = "needs --device gpu"


class Duration:
    def __init__(self, targets: Sequence[Target]) -> None:
        cases = [each for each in targets if isinstance(each, CaseTests)]
        stored = [
            [r for r in measured_results(each.case) if (r.test or "").startswith(each.test)]
            for each in cases
        ]
        self.shows_on = {
            r.setup.version for each in stored for r in each if r.verdict == Verdict.REPRODUCED
        }
        self._seconds = [*map(_seconds_by_release, stored), *[{}] * (len(targets) - len(cases))]

    def on(self, version: Version) -> float:
        """As on the nearest release before it that was measured."""
        nearest = (max((v for v in each if v <= version), default=None) for each in self._seconds)
        return sum(
            each[found] if found else _UNMEASURED_TARGET
            for each, found in zip(self._seconds, nearest, strict=True)
        )


def gpu_tests_of(whole: CaseTests) -> list[CaseTests]:
    """The tests that need a GPU. Of a case that was never measured, all may be among them."""
    if not any(each.device == "gpu" for each in whole.case.marks.needs):
        return []
    waiting = (each.test for each in measured_results(whole.case) if each.reason == _NEEDS_A_GPU)
    functions = sorted({test.partition("[")[0] for test in waiting if test})
    return [CaseTests(whole.case, name) for name in functions] or [whole]


def _seconds_by_release(results: Sequence[Result]) -> dict[Version, float]:
    trials: Counter[str | None] = Counter()  # not all results have the count
    for each in results:
        trials[each.test] = max(trials[each.test], each.trials, 1)
    seconds: dict[Version, float] = defaultdict(float)
    for each in (each for each in results if each.setup.is_plain):
        starts = trials[each.test] * _CUDA_START
        if each.reason and each.reason.startswith("needs "):  # its marks kept it from running
            starts = _GPU_ONLY_TEST * (each.reason == _NEEDS_A_GPU)
        seconds[each.setup.version] += each.seconds + starts
    return seconds
