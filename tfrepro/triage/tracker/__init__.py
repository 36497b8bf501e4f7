"""Triage of a folder of reports, or of a list of issues, as one table."""

from tfrepro.triage.tracker.rows import TrackedReport
from tfrepro.triage.tracker.session import Tracker, triage_all

__all__ = ["TrackedReport", "Tracker", "triage_all"]
