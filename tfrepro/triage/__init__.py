"""From a bug report, as it was posted, to a verdict, a case and a reply."""

from tfrepro.triage.answer import Triage
from tfrepro.triage.session import triage
from tfrepro.triage.tracker import TrackedReport, Tracker, triage_all

__all__ = ["TrackedReport", "Tracker", "Triage", "triage", "triage_all"]
