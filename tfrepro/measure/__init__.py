"""Statistics as pure functions, and the assertions built on them."""

from tfrepro.measure.expect import Expect
from tfrepro.measure.repro import Repro, Workload

__all__ = ["Expect", "Repro", "Workload"]
