"""Checks of complaints about time and memory."""

import statistics
from typing import Any, Dict, List, Optional, Sequence, Tuple

from ..worker.cost_recorders import GrowthRecorder, TimingRecorder
from ..worker.growth import steady_rise
from .findings import GONE, IDLE, OPEN, RIGHT, SHOWS, Check, Finding, Transcript
from .quoted import is_value, words_of

Timing = Tuple[str, str, float]  # its label, its code, and its seconds


def timings_in(run: Transcript) -> List[Timing]:
    """List the script's own timings. Of many with one label and one place, it takes the median."""
    took = run.of_kind("took")
    groups: Dict[Any, List[float]] = {}
    waiting: List[Any] = []
    end: Any = {"kind": "shown", "text": "", "values": []}
    for event in [*run.of_kind("took", "shown"), end]:
        if event["kind"] == "took":
            waiting.append(event)
            continue
        labels = [value["label"] for value in event["values"]]
        for number, timing in enumerate(waiting):
            label = labels[number] if len(labels) == len(waiting) > 1 else event["text"]
            words = " ".join(w for w in words_of(label) if w[0].isalpha() or not is_value(w))
            apart = took.index(timing) if len(took) <= 6 else 0
            groups.setdefault((words, timing["code"], apart), []).append(timing["seconds"])
        waiting = []
    return [(key[0], key[1], statistics.median(group)) for key, group in groups.items()]


class Slower(Check):
    """The `slow` timing is over `factor` times the `fast` one.

    Each is named by its number, or by words of its code or of the line that it is printed in.
    """

    recorder = TimingRecorder
    factor = 1.5
    slow: Any = ""
    fast: Any = ""
    is_hinted = False  # the words may name either side
    should_win = False  # the complaint is that it is no faster, so a draw is no fix
    is_of_the_forms = False  # the report's figures are of those, and not of the script's own clock
    among = 0  # the number of timings that those numbers are of
    seconds = 0.0  # the bound, for a script that has nothing to compare with
    as_a_whole = False  # only that bound counts

    def judge(self, run: Transcript) -> Finding:
        timings = [(e["code"], e["code"], e["seconds"]) for e in run.of_kind("timed")]
        if len(timings) < 2 or (timings_in(run)[1:] and not self.is_of_the_forms):
            timings = timings_in(run)
        if len(timings) < 2 or self.as_a_whole:
            return self.by_the_clock(run)
        sides = self.sides(timings)
        seconds = [timing[2] for timing in timings]
        if sides and self.is_hinted and seconds[sides[0]] < seconds[sides[1]]:
            sides = None
        slow, fast = sides or (seconds.index(max(seconds)), seconds.index(min(seconds)))
        ratio = seconds[slow] / max(seconds[fast], 1e-9)
        told = f"it takes {seconds[slow]:.3g} s against {seconds[fast]:.3g} s: {ratio:.1f} times"
        bound = self.factor * (1 if sides else 2)
        if ratio > bound:
            factor = round(max(self.factor, ratio**0.5), 1)
            return Finding(
                SHOWS,
                told,
                slow=slow,
                fast=fast,
                among=len(timings),
                is_hinted=None,
                factor=factor,
                excess=ratio / bound,
            )
        is_plain = sides and len(timings) == 2 and not self.is_hinted
        state = RIGHT if is_plain else OPEN if ratio > self.factor else GONE
        state = OPEN if self.should_win and ratio > 1 / self.factor else state
        return self.unless_stopped(run, Finding(state, told, excess=ratio / bound))

    def by_the_clock(self, run: Transcript) -> Finding:
        seconds = seconds_of(run)
        if not (self.seconds and seconds):
            return self.unless_stopped(run, Finding(IDLE))
        told = f"it takes {seconds:.3g} s"
        if seconds > self.seconds:
            bound = float(f"{max(self.seconds, seconds / 4):.3g}")
            return Finding(SHOWS, told, excess=seconds / self.seconds, seconds=bound)
        return self.unless_stopped(run, Finding(GONE, told, excess=seconds / self.seconds))

    def sides(self, timings: List[Timing]) -> Optional[Tuple[int, int]]:
        """Pick the timing that is said to be slow, and the one that is said to be fast."""
        if isinstance(self.slow, int):
            return (self.slow, self.fast) if self.among == len(timings) else None
        slow, fast = set(self.slow.split()), set(self.fast.split())
        for part in (0, 1):  # the labels, and then the code
            wordings = [set(words_of(str(timing[part]).replace("_", " "))) for timing in timings]
            scores = [len(words & slow) - len(words & fast) for words in wordings]
            if max(scores) > min(scores):
                ranked = sorted(range(len(timings)), key=lambda n: (scores[n], timings[n][2]))
                return ranked[-1], ranked[0]
        return None


def seconds_of(run: Transcript) -> float:
    """Give the longest of the script's own timings, or else the time of its slowest statement."""
    own = [timing[2] for timing in timings_in(run)]
    return float(max(own or [event["seconds"] for event in run.of_kind("done")], default=0))


class Grows(Check):
    """Memory, or the time of a step, keeps growing through a loop."""

    recorder = GrowthRecorder
    quantity = "memory"
    rate = 0.0  # for each step, as it was seen

    def judge(self, run: Transcript) -> Finding:
        loops = run.of_kind("loop")
        loops = [loop for loop in loops if self.quantity == "memory" or "is_sampled" not in loop]
        findings = [self.of_a_loop(loop) for loop in loops]
        for state in (SHOWS, OPEN, GONE):
            for finding in findings:
                if finding.state == state:
                    return finding
        return self.unless_stopped(run, Finding(OPEN, "nothing in it could be run again and again"))

    def levels(self, readings: Sequence[Any]) -> List[float]:
        """Give the median of each fifth of the loop but the first, which is a warm-up."""
        series = [(step, memory) for step, _, memory in readings]
        if self.quantity == "time":
            pairs = zip(readings, readings[1:])
            series = [(b[0], (b[1] - a[1]) / (b[0] - a[0])) for a, b in pairs]
        fifths: List[List[float]] = [[], [], [], [], []]
        for step, reading in series:
            fifths[int((5 * step - 1) // series[-1][0])].append(reading)
        return [statistics.median(fifth) for fifth in fifths[1:]] if all(fifths[1:]) else []

    def of_a_loop(self, loop: Any) -> Finding:
        levels, steps = self.levels(loop["readings"]), int(loop["readings"][-1][0])
        if not levels:
            return Finding(OPEN, f"{steps} steps are too few to tell growth from a warm-up")
        first, last = levels[0], levels[-1]
        span = "while one statement runs" if "is_sampled" in loop else f"within {steps} steps"
        if self.quantity == "time":
            told = f"a step goes from {first:.3g} s to {last:.3g} s within {steps} steps"
            allowed, is_flat = 0.4 * first, last < 1.2 * first
        else:
            told = f"memory goes from {first / 1e6:.1f} MB to {last / 1e6:.1f} MB {span}"
            allowed, is_flat = 1e7 if "is_sampled" in loop else 1e6, last - levels[1] < 5e5
        rate = (last - first) / (0.6 * steps)
        if steady_rise(levels) > allowed and rate > self.rate / 10:
            return Finding(SHOWS, told, rate=float(f"{rate:.3g}"))
        if self.rate:
            return Finding(GONE if rate < self.rate / 25 else OPEN, told)
        return Finding(GONE if is_flat else OPEN, told)
