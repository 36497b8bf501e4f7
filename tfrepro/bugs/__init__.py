"""What is asked of a target: does it fail, what does it print, or what does it cost?

A `Bug` answers that for one run. `tfrepro.experiments` chooses where to ask, and how often.
"""

from dataclasses import replace

from tfrepro import progress
from tfrepro.bugs.base import Bug, Contrast, Repeats, Sighting, Status
from tfrepro.bugs.cost import Cost
from tfrepro.bugs.failure import Failure
from tfrepro.bugs.output import Output
from tfrepro.bugs.sampling import default_workload
from tfrepro.bugs.settings import Settings
from tfrepro.bugs.suite import Suite
from tfrepro.errors import UsageError
from tfrepro.targets import Target

__all__ = [
    "Bug",
    "Contrast",
    "Failure",
    "Repeats",
    "Settings",
    "Sighting",
    "Status",
    "bug_in",
    "new_bug",
]


def new_bug(settings: Settings) -> Bug:
    """Make a bug that is yet to be seen. Raises `UsageError` for senseless settings."""
    settings.check()
    if settings.is_of_cost:
        return Cost(settings=settings)
    if settings.on == "output":
        return Output(settings=settings)
    return Failure(settings=settings)


def bug_in(target: Target, settings: Settings) -> tuple[Bug, Target]:
    """Give the bug to search for, and what to run. A case's output and cost are its repro.py's."""
    if target.case and settings.expect is not None:
        raise UsageError("--expect is for plain scripts: a case names its symptom in `affects`.")
    if target.case and settings.is_of_cost and not settings.workload:
        settings = replace(settings, workload=default_workload(target.case))
        measured = settings.workload or "repro.py as a whole"
        progress.say(f"Measuring {measured}; --workload names another.")
    settings.require_a_change()
    bug = new_bug(settings)
    if settings.on != "symptom":
        return bug, target.program
    if target.has_tests:
        return Suite(settings=settings), target
    return bug, target
