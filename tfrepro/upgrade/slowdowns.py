"""Finds the tests that got slower, by the sequential test of signs over interleaved rounds."""

import math
import random
import statistics
import time
from collections.abc import Sequence
from dataclasses import replace

from tfrepro import progress
from tfrepro.bugs import Settings
from tfrepro.bugs.sampling import TRIFLE
from tfrepro.measure.sequential import side_of
from tfrepro.model import Verdict
from tfrepro.model.units import format_number, format_seconds
from tfrepro.targets import Project
from tfrepro.trials import machine
from tfrepro.trials.lab import Lab

Rounds = list[tuple[float, float]]  # the seconds on the old release, and on the new

_ROUNDS_TO_SCREEN = 2  # a test that is never near the factor in these is not timed further


def slowdowns(
    project: Project, tests: Sequence[str], old: Lab, new: Lab, settings: Settings
) -> tuple[dict[str, str], dict[str, str]]:
    """Give the figures of the tests that got slower, and of those that could not be told."""
    with machine.exclusive():
        rounds = _time(project, tests, old, new, settings.factor, settings.patience)
        slower = [
            test for test, times in rounds.items() if _side(times, settings.factor) == "above"
        ]
        # Two workers can differ by luck all their lives, so a difference must show again.
        for lab in (old, new):
            lab.close()
        bound = math.sqrt(settings.factor)
        # Whichever test comes first pays for TensorFlow's first use, so another one leads.
        followers = tests[tests.index(slower[0]) :] if slower else []
        lead = next((test for test in (*followers, *tests) if test not in slower), None)
        again = _time(project, slower, old, new, bound, settings.patience, lead)
    confirmed = {
        test: _figures(times) for test, times in again.items() if _side(times, bound) == "above"
    }
    unclear = (test for test, times in rounds.items() if _side(times, settings.factor) != "below")
    settled = [test for test in slower if test not in again or _side(again[test], bound)]
    return confirmed, {test: _figures(rounds[test]) for test in unclear if test not in settled}


def _time(
    project: Project,
    tests: Sequence[str],
    old: Lab,
    new: Lab,
    bound: float,
    patience: float,
    lead: str | None = None,
) -> dict[str, Rounds]:
    """Time the tests in rounds. All that are undecided run together, to share a start-up."""
    rounds: dict[str, Rounds] = {test: [] for test in tests}
    deadline, count = time.monotonic() + patience, 0
    while due := [test for test, times in rounds.items() if not _side(times, bound)]:
        if count and time.monotonic() > deadline:
            break
        if count % 10 == 0:
            progress.say(f"Timing {len(due)} on both releases, round {count + 1}")
        chosen = replace(project.narrowed([*due, lead] if lead else due), first=lead)
        runs = {lab: chosen.run(lab).tests for lab in random.sample([old, new], 2)}
        count += 1
        for test in due:
            pair = [runs[lab].get(test) for lab in (old, new)]
            seconds = [
                outcome.seconds for outcome in pair if outcome and outcome.verdict == Verdict.CLEAN
            ]
            if len(seconds) == 2:
                rounds[test].append((seconds[0], seconds[1]))
            is_far = max(_ratios(rounds[test]), default=0) < math.sqrt(bound)
            if count >= _ROUNDS_TO_SCREEN and is_far:
                del rounds[test]
    return rounds


def _ratios(rounds: Rounds) -> list[float]:
    return [(new + TRIFLE["time"]) / (old + TRIFLE["time"]) for old, new in rounds]


def _side(rounds: Rounds, bound: float) -> str | None:
    return side_of(_ratios(rounds), bound)


def _figures(rounds: Rounds) -> str:
    if not rounds:
        return "it did not pass again"
    old, new = (statistics.median(side) for side in zip(*rounds, strict=True))
    times = f"{format_seconds(new)} against {format_seconds(old)}"
    return f"{times}: {format_number(new / old)}x in {len(rounds)} rounds"
