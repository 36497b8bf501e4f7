"""Which release broke this, and which fixed it?"""

from tfrepro.bisect.findings import Bisection, Boundary
from tfrepro.bisect.session import bisect

__all__ = ["Bisection", "Boundary", "bisect"]
