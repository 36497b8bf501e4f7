"""Checks of claims about time and memory."""

import gc
import logging
import statistics
import time
import timeit
from typing import Any, Dict, List, Optional, Tuple

from ..worker.gauges import resident_bytes
from ..worker.growth import steady_rise
from .blocks import BlockCheck, BugShows, Inconclusive, OutputCheck
from .quoted import is_value, words_of


class Retraces(BlockCheck):
    """TensorFlow's own warning of frequent tracing is the bug."""

    def __enter__(self) -> Any:
        self.has_warned = False
        logging.getLogger("tensorflow").addFilter(self.hear)
        return self

    def hear(self, record: Any) -> bool:
        self.has_warned |= "triggered tf.function retracing" in record.getMessage()
        return True

    def judge(self) -> None:
        if self.has_warned:
            raise BugShows("TensorFlow warns that it triggered tf.function retracing")


class NotSlower(OutputCheck):
    """Of the script's own timings, the `slow` one takes at most `factor` times the `fast` one.

    Each is named by its place, or by words of its code or of the line that it is printed in.
    """

    def __init__(self, factor: float, slow: Any = "", fast: Any = "") -> None:
        self.factor, self.slow, self.fast = factor, slow, fast
        self.timings: List[Tuple[str, int, float]] = []  # code, place in the output, seconds

    def took(self, code: str, seconds: Any) -> Any:
        """Keep one of the script's timings, and hand it on."""
        number = min(seconds) if isinstance(seconds, list) else seconds
        number = getattr(number, "total_seconds", lambda: number)()
        self.timings.append((code, len(self.text), float(number)))
        return seconds

    def time(self, code: str, step: Any) -> Any:
        """Time a step that the script does not time by itself, and give its result."""
        result = step()
        count, seconds = timeit.Timer(step).autorange()
        self.took(code, seconds / count)
        return result

    def judge(self) -> None:
        groups: Dict[Tuple[str, str, int], List[float]] = {}
        starts = [start for _, start, _ in self.timings]
        for number, (code, start, seconds) in enumerate(self.timings):
            lines = self.text[self.text.rfind("\n", 0, start) + 1 :].splitlines()
            line = lines[number - starts.index(start) :][:1]  # timings may be printed together
            label = [word for word in words_of("".join(line)) if not is_value(word)]
            key = (code, " ".join(label), number if len(starts) <= 4 else 0)
            groups.setdefault(key, []).append(seconds)
        if len(groups) < 2:
            raise Inconclusive("the script has one timing, and nothing to compare it with")
        medians = [statistics.median(group) for group in groups.values()]
        slow, fast = self.sides([(label, code) for code, label, _ in groups], medians)
        ratio = slow / max(fast, 1e-9)
        if ratio > self.factor:
            times = f"{slow:.3g} s against {fast:.3g} s"
            failure = BugShows(f"{times}: {ratio:.2f} times, bound {self.factor}")
            failure.excess = ratio / self.factor
            raise failure

    def sides(self, names: List[Tuple[str, str]], seconds: List[float]) -> Tuple[float, float]:
        """Pick the timing that is said to be slow, and the one that is said to be fast."""
        if isinstance(self.slow, int) and max(self.slow, self.fast) < len(seconds):
            return seconds[self.slow], seconds[self.fast]
        slow, fast = set(str(self.slow).split()), set(str(self.fast).split())
        for texts in zip(*names):  # the labels, and then the code
            wordings = [set(words_of(text.replace("_", " "))) for text in texts]
            scores = [len(words & slow) - len(words & fast) for words in wordings]
            if max(scores) > min(scores):
                ranked = sorted(zip(scores, seconds))
                return ranked[-1][1], ranked[0][1]
        if self.factor < max(seconds) / max(min(seconds), 1e-9) < 2 * self.factor:
            raise Inconclusive("the timings differ a little, and it is not said which is slow")
        return max(seconds), min(seconds)


class Steady(BlockCheck):
    """Memory, or the time of a step, does not keep growing. The loop is ended after `seconds`."""

    class Enough(BaseException):
        """The end of the script's loop, past its handlers."""

    def __init__(self, quantity: str, seconds: float = 7) -> None:
        self.quantity, self.seconds = quantity, seconds
        self.readings: List[Tuple[int, float]] = []
        self.steps, self.is_cut, self.collect_at = 0, False, 0.0

    def step(self) -> None:
        """Count a step, take a reading if one is due, and end a loop that has run enough."""
        if not self.steps:
            self.started = self.due = time.monotonic()
        self.steps += 1
        if time.monotonic() >= self.due or self.steps < 30:
            reading = time.process_time() if self.quantity == "time" else self.memory()
            self.readings.append((self.steps, reading))
            self.due = time.monotonic() + 0.02
        spent = time.monotonic() - self.started
        if self.steps <= 16:
            spent /= 5  # slow steps get more time
        is_plain = self.readings[-1][1] - self.readings[len(self.readings) // 2][1] > 1e8
        if spent > self.seconds or (is_plain and spent > 2):
            raise self.Enough

    def memory(self) -> int:
        """Read the memory. Garbage is no leak, but collecting it gets a quarter of the time."""
        started = time.monotonic()
        if started > self.collect_at:
            gc.collect()
            self.collect_at = time.monotonic() + 3 * (time.monotonic() - started)
        return resident_bytes()

    def __exit__(self, kind: Any, error: Any, trace: Any) -> Optional[bool]:
        if kind is not self.Enough:
            return super().__exit__(kind, error, trace)
        self.is_cut = True
        self.judge()
        return True

    def levels(self) -> List[float]:
        """Give the median of each fifth of the loop but the first, which is a warm-up."""
        series = self.readings
        if self.quantity == "time":
            series = []
            for (start, before), (end, after) in zip(self.readings, self.readings[1:]):
                series.append((end, (after - before) / (end - start)))
        fifths: List[List[float]] = [[], [], [], [], []]
        for step, reading in series:
            fifths[(5 * step - 1) // series[-1][0]].append(reading)
        if not all(fifths):
            raise Inconclusive(f"{self.steps} steps are too few to tell growth from a warm-up")
        return [statistics.median(fifth) for fifth in fifths[1:]]

    def judge(self) -> None:
        levels = self.levels()
        first, last = levels[0], levels[-1]
        if self.quantity == "time":
            said = f"a step takes {first:.3g} s at first, and {last:.3g} s"
            allowed, is_flat = 0.4 * first, last < 1.1 * first
        else:
            said = f"memory goes from {first / 1e6:.1f} MB to {last / 1e6:.1f} MB"
            allowed, is_flat = 1e6, last - levels[1] < 2e5
        if steady_rise(levels) > allowed:
            raise BugShows(f"{said} within {self.steps} steps")
        if not is_flat or (self.is_cut and self.steps < 200):
            raise Inconclusive(f"{said} within {self.steps} steps, which does not settle it")
