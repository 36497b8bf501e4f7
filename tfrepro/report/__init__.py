"""From a script or a case to what an upstream maintainer wants to read."""

from tfrepro.report.session import Report, report

__all__ = ["Report", "report"]
