"""The `expect` fixture. Each assertion passes, raises `Reproduced`, or raises `Inconclusive`."""

import math
import random
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from tfrepro.checks.arrays import difference
from tfrepro.errors import Inconclusive, UsageError
from tfrepro.measure.comparison import (
    Comparison,
    compare,
    fails_usually,
    format_ratio,
)
from tfrepro.measure.growth import measure_growth, measure_slowdown
from tfrepro.measure.repro import Workload, single_steps, warmed_timer
from tfrepro.measure.sequential import Budget, Side, sample_until_decided
from tfrepro.model import Reproduced, Symptom
from tfrepro.model.units import format_number, format_seconds, format_size
from tfrepro.trials import machine

# The growth per step that passes by default.
ALLOWED_GROWTH = {
    "descriptors": 0.25,
    "device_memory": 64.0,  # a quarter of the smallest block that the allocator gives
    "graph_nodes": 0.25,
    "objects": 0.25,
    "result": 0.25,
    "rss": 1000.0,
    "threads": 0.25,
    "traces": 0.25,
}

# Two processes can differ for as long as they live, by their layout in memory, and no number of
# rounds averages that out. So an effect within this multiple of its bound must show in new pairs,
# until those that show it lead those that do not by this many.
_BEYOND_LUCK = 3
_LEAD, _MOST_PAIRS = 3, 7

# A cold start can take half an hour, and no noise is that large. For each number of starts that
# decides: the multiple of the bound, and the seconds, that all of them must reach.
_GLARING = {1: (10, 60.0), 2: (5, 1.0)}

_MOST_POINTS = 40


class Expect:
    """Assertions about time, growth and repeatability. `figures` keeps what they measured."""

    def __init__(self, budget: Budget | None = None) -> None:
        self.figures: list[dict[str, Any]] = []
        self._budget = budget or Budget()
        self._order = random.Random()

    def not_slower(
        self, subject: Workload, *, than: Workload, factor: float, agree: float | None = None
    ) -> None:
        """Assert that a warm step of `subject` takes at most `factor` times one of `than`.

        With `agree`, a relative tolerance, the two must also return the same answer.
        """
        _require_positive(factor=factor)

        def measure() -> Comparison:
            with machine.exclusive(), subject._started() as slow, than._started() as fast:
                if agree is not None:
                    differs = difference(slow.request("step"), fast.request("step"), agree)
                    assert not differs, f"{subject} and {than} give different answers: {differs}"
                timers = warmed_timer(slow), warmed_timer(fast)
                return compare(*timers, factor, self._budget, self._order)

        result, side = _confirmed(measure, factor)
        text = f"{result}, bound {factor:g}x"
        self._conclude(side, "TooSlow", text, kind="time", **_ratio_figures(result, factor))

    def no_slow_start(self, workload: Workload, *, factor: float, floor: float) -> None:
        """Assert that the first step takes at most `floor` seconds, or `factor` times a later."""
        _require_positive(factor=factor, floor=floor)
        firsts: list[float] = []
        laters: list[float] = []

        def excess() -> float:
            with machine.exclusive(), workload._started() as trial:
                first, *rest = single_steps(trial, 4)
            firsts.append(first)
            laters.append(statistics.median(rest))
            return first / max(floor, factor * laters[-1])

        def is_glaring(excesses: Sequence[float]) -> bool:
            least_excess, least_seconds = _GLARING.get(len(excesses), (math.inf, math.inf))
            return min(excesses) >= least_excess and min(firsts) >= least_seconds

        estimate = sample_until_decided(excess, 1, self._budget, is_glaring=is_glaring)
        first, later = (format_seconds(statistics.median(times)) for times in (firsts, laters))
        text = (
            f"first run {first}, later {later}; bound {factor:g}x and {format_seconds(floor)}, "
            f"of which it takes {format_ratio(estimate)}"
        )
        series = {"subject": _thinned(firsts), "control": _thinned(laters)}
        self._conclude(estimate.side, "SlowStart", text, kind="start", bound=floor, **series)

    def repeatable(self, workload: Workload, *, runs: int = 5, tolerance: float = 0) -> None:
        """Assert that the workload's step returns the same in each of `runs` trials."""
        if runs < 2:
            raise UsageError("It takes at least 2 runs to compare: raise `runs`.")
        deadline = time.monotonic() + self._budget.seconds
        side: Side | None = "below"
        text = f"{runs} runs agree"
        for run in range(1, runs + 1):
            with workload._started() as trial:
                result = trial.request("step")
            if run == 1:
                first = result
            elif differs := difference(result, first, tolerance):
                side, text = "above", f"run {run} against run 1: {differs}"
                break
            elif run < runs and time.monotonic() > deadline:
                side, text = None, f"time ran out after {run} of {runs} runs, which agree"
                break
        self._conclude(side, "Unrepeatable", text, kind="repeat")

    def steady(
        self,
        workload: Workload,
        quantity: str,
        *,
        steps: int,
        warmup: int | None = None,
        per_step: float | None = None,
        factor: float = 1.25,
    ) -> None:
        """Assert that `quantity` does not keep growing over `steps` steps, after a warm-up.

        It may grow by `per_step`, except for "time", where a late step may take `factor` times as
        long as an early one.
        """
        _require_positive(steps=steps, factor=factor)
        if quantity not in (*ALLOWED_GROWTH, "time"):
            known = ", ".join(ALLOWED_GROWTH)
            raise UsageError(f"{quantity!r} cannot be measured: use time, {known}.")
        warmup = max(3, steps // 10) if warmup is None else max(1, warmup)
        if quantity == "time":
            if per_step is not None:
                raise UsageError("Time is bounded by a ratio: use `factor`, and not `per_step`.")
            self._steady_time(workload, steps, warmup, factor)
            return
        bound = ALLOWED_GROWTH[quantity] if per_step is None else per_step
        with workload._started(watching=quantity) as trial:
            growth = measure_growth(
                lambda n: trial.request("advance", steps=n), steps, warmup, bound
            )
        show = format_size if quantity in ("rss", "device_memory") else format_number
        (start, early), (end, late) = growth.series[0], growth.series[-1]
        text = (
            f"{quantity} {show(early)} to {show(late)} in {end - start} steps: "
            f"{show(growth.per_step)} a step ({show(growth.low)} to {show(growth.high)}), "
            f"bound {show(bound)}"
        )
        figures = {"quantity": quantity, "effect": growth.per_step, "series": growth.series}
        self._conclude(growth.side, "Growth", text, kind="growth", bound=bound, **figures)

    def usually_passes(self, script: Callable[[], object]) -> None:
        """Assert that a script that checks its own timings passes in most runs."""
        side, text = fails_usually(script, self._budget)
        self._conclude(side, "BugShows", text, kind="note")

    def alone(self) -> AbstractContextManager[None]:
        """Keep other trials waiting, for a test that reads what all share: a card's free memory."""
        return machine.exclusive()

    def note(self, text: str) -> None:
        """Show a figure that the test measured by itself beside its verdict."""
        self.figures.append({"kind": "note", "text": text})

    def _steady_time(self, workload: Workload, steps: int, warmup: int, factor: float) -> None:
        with machine.exclusive():
            slowdown = measure_slowdown(workload, steps, warmup, factor, self._budget, self._order)
        text = f"after {steps} steps, {slowdown.comparison}, bound {factor:g}x{slowdown.note}"
        figures = _ratio_figures(slowdown.comparison, factor)
        figures |= {"quantity": "time", "series": _windowed(slowdown.curve)}
        self._conclude(slowdown.side, "Growth", text, kind="growth", **figures)

    def _conclude(self, side: Side | None, name: str, text: str, **figures: Any) -> None:
        __tracebackhide__ = True
        self.figures.append({"text": text, **figures})
        if side is None:
            raise Inconclusive(text)
        if side == "above":
            noisy = "subject" in figures or figures.get("quantity") == "rss"
            raise Reproduced(Symptom("bound", name, text, noisy=noisy))


def _confirmed(measure: Callable[[], Comparison], factor: float) -> tuple[Comparison, Side | None]:
    """Measure, and go on with new pairs of trials if a small effect may be luck."""
    result = measure()
    if result.ratio.side != "above" or result.ratio.low > factor * _BEYOND_LUCK:
        return result, result.ratio.side
    lead = 1
    for _ in range(_MOST_PAIRS - 1):
        result = measure()
        if result.ratio.side is None:
            break
        lead += 1 if result.ratio.side == "above" else -1
        if lead in (_LEAD, -1):
            return result, result.ratio.side
    return result, None


def _ratio_figures(result: Comparison, bound: float) -> dict[str, Any]:
    return {
        "effect": _rounded(result.ratio.median),
        "bound": bound,
        "subject": _thinned(result.subject),
        "control": _thinned(result.control),
    }


def _rounded(number: float) -> float:
    return float(f"{number:.3g}")


def _thinned(samples: Iterable[float]) -> list[float]:
    return [_rounded(sample) for sample in samples][:_MOST_POINTS]


def _windowed(curve: list[float]) -> list[tuple[int, float]]:
    width = math.ceil(len(curve) / _MOST_POINTS)
    starts = range(0, len(curve), width)
    return [(start, _rounded(statistics.median(curve[start : start + width]))) for start in starts]


def _require_positive(**numbers: float) -> None:
    for name, number in numbers.items():
        if not number > 0:
            raise UsageError(f"`{name}` is {number}: give a number above 0.")
