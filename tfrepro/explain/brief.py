"""A search for the cause that another tool can afford: it bisects nothing and writes no file."""

import contextlib
import functools
import time

from tfrepro.bugs import Settings
from tfrepro.corpus.causes import Cause
from tfrepro.explain.causes import Found, KindsOfCause, switch_as_the_cause
from tfrepro.explain.divergence import RecordedRuns
from tfrepro.explain.experiment import Experiment
from tfrepro.explain.subjects import first_experiment
from tfrepro.targets import Target
from tfrepro.trials.lab import Lab
from tfrepro.trials.pool import Labs


def find_cause(
    target: Target, settings: Settings, good: Lab | None, bad: Lab, labs: Labs, seconds: float
) -> Found:
    """Give each search so many seconds. Without a good lab, only the switches are tried."""
    given, _ = first_experiment(target, settings, good, bad)
    if not isinstance(given, Experiment):
        found = switch_as_the_cause(given, labs, seconds, time.monotonic() + seconds)
        return found or Found(Cause(kind="unknown"), [])
    with contextlib.ExitStack() as stack:

        @functools.cache
        def compare(experiment: Experiment) -> RecordedRuns:
            return stack.enter_context(RecordedRuns(experiment))

        return KindsOfCause(given, labs, seconds, compare, is_brief=True).run()
