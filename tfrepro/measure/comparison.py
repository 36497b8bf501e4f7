"""Times two things against each other, in paired rounds."""

import random
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tfrepro.measure.sequential import Budget, Estimate, sample_until_decided
from tfrepro.model.units import format_number, format_seconds

Timer = Callable[[], float]  # takes one sample, in seconds

_CLOCK_RESOLUTION = 1e-9


@dataclass(frozen=True)
class Comparison:
    ratio: Estimate
    subject: list[float]
    control: list[float]

    def __str__(self) -> str:
        subject, control = (
            format_seconds(statistics.median(s)) for s in (self.subject, self.control)
        )
        return f"{subject} against {control}: {format_ratio(self.ratio)}"


def one_round(timers: Sequence[Timer], order: random.Random) -> list[float]:
    """A sample from each. They go in random order, so that drift favours none of them."""
    seconds = [0.0] * len(timers)
    for index in order.sample(range(len(timers)), len(timers)):
        seconds[index] = max(timers[index](), _CLOCK_RESOLUTION)
    return seconds


def compare(
    subject: Timer, control: Timer, factor: float, budget: Budget, order: random.Random
) -> Comparison:
    """Sample until it is known whether `subject` takes over `factor` times as long as `control`."""
    rounds: list[list[float]] = []

    def ratio() -> float:
        rounds.append(one_round([subject, control], order))
        return rounds[-1][0] / rounds[-1][1]

    estimate = sample_until_decided(ratio, factor, budget)
    return Comparison(estimate, *map(list, zip(*rounds, strict=True)))


def format_ratio(ratio: Estimate) -> str:
    low, median, high = map(format_number, (max(ratio.low, 0), ratio.median, ratio.high))
    return f"{median}x ({low} to {high}, {ratio.rounds} rounds)"
