"""Times two things against each other, in paired rounds."""

import random
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tfrepro.measure.sequential import Budget, Estimate, Side, sample_until_decided
from tfrepro.model import Reproduced, Symptom
from tfrepro.model.units import format_number, format_seconds
from tfrepro.trials import machine

Timer = Callable[[], float]  # takes one sample, in seconds

_CLOCK_RESOLUTION = 1e-9
_GLARING, _GLARING_RUNS = 2, 3  # this many runs, all at this multiple of the bound, need no more
_CLEAR_PASS = 0.75  # nor do as many that are all under this share of it


@dataclass(frozen=True)
class Comparison:
    """The seconds of each side in each round, and what is known of their ratio."""

    ratio: Estimate
    subject: list[float]
    control: list[float]

    def __str__(self) -> str:
        subject = format_seconds(statistics.median(self.subject))
        control = format_seconds(statistics.median(self.control))
        return f"{subject} against {control}: {format_ratio(self.ratio)}"


def one_round(timers: Sequence[Timer], order: random.Random) -> list[float]:
    """Take a sample from each timer, in random order, so that drift favours none of them."""
    seconds = [0.0] * len(timers)
    for index in order.sample(range(len(timers)), len(timers)):
        seconds[index] = max(timers[index](), _CLOCK_RESOLUTION)
    return seconds


def compare(
    subject: Timer, control: Timer, factor: float, budget: Budget, order: random.Random
) -> Comparison:
    """Sample until it is known whether `subject` takes over `factor` times as long as `control`."""
    of_subject: list[float] = []
    of_control: list[float] = []

    def ratio() -> float:
        ours, theirs = one_round([subject, control], order)
        of_subject.append(ours)
        of_control.append(theirs)
        return ours / theirs

    return Comparison(sample_until_decided(ratio, factor, budget), of_subject, of_control)


def fails_usually(script: Callable[[], object], budget: Budget) -> tuple[Side | None, str]:
    """Run a script that raises `Reproduced` where one of its timings is past its bound.

    The median ratio is past the bound just if most runs fail, so this is the same test of signs.
    A script that passes may give its share of the bound, so that a clear pass is soon settled.
    """
    failures: list[Symptom] = []
    clear_passes: list[float] = []

    def fails() -> float:
        try:
            with machine.exclusive():
                share = script()
        except Reproduced as failure:
            if failure.symptom.name != "BugShows":
                raise
            failures.append(failure.symptom)
            return 1
        if isinstance(share, float) and share <= _CLEAR_PASS:
            clear_passes.append(share)
        return 0

    def is_glaring(samples: Sequence[float]) -> bool:
        if len(clear_passes) >= max(len(samples), _GLARING_RUNS):
            return True
        if len(failures) < max(len(samples), _GLARING_RUNS):
            return False
        return all(failure.excess >= _GLARING for failure in failures)

    estimate = sample_until_decided(fails, 0.5, budget, is_glaring=is_glaring)
    last = f"{failures[-1].message}; " if failures else ""
    return estimate.side, f"{last}past the bound in {len(failures)} of {estimate.rounds} runs"


def format_ratio(ratio: Estimate) -> str:
    """Write a ratio with its interval, as in `28x (26 to 30, 12 rounds)`."""
    low, median, high = map(format_number, (max(ratio.low, 0), ratio.median, ratio.high))
    return f"{median}x ({low} to {high}, {ratio.rounds} rounds)"
