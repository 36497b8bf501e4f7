"""From a bug report, as it was posted, to a verdict, a case and a reply."""

from tfrepro.triage.answer import Triage
from tfrepro.triage.session import triage

__all__ = ["Triage", "triage"]
