"""Which release broke this, and which fixed it?"""

from tfrepro.bisect.findings import Bisection
from tfrepro.bisect.session import bisect
from tfrepro.experiments import Boundary

__all__ = ["Bisection", "Boundary", "bisect"]
