"""Why a program is slow, grows or is wrong: one watched run, and findings on its own lines."""

from tfrepro.diagnose.findings import Diagnosis, Finding
from tfrepro.diagnose.session import diagnose

__all__ = ["Diagnosis", "Finding", "diagnose"]
