"""The steps that tools are made of: plain functions over a bug, a target and labs.

`establish` sees a bug, `confirm` sees it in a new process, `boundaries` finds the releases at which
it changes, `blame` finds the smallest change of a setup that flips it, and `shrink` finds the
smallest script that shows it.
"""

from tfrepro.experiments.bisection import boundaries
from tfrepro.experiments.causes import Blame, blame
from tfrepro.experiments.evidence import confirm, confirmed, establish, holds, settle
from tfrepro.experiments.history import Boundary, History, Seen
from tfrepro.experiments.interventions import Intervention
from tfrepro.experiments.reduction import Shrunk, shrink, traceable

__all__ = [
    "Blame",
    "Boundary",
    "History",
    "Intervention",
    "Seen",
    "Shrunk",
    "blame",
    "boundaries",
    "confirm",
    "confirmed",
    "establish",
    "holds",
    "settle",
    "shrink",
    "traceable",
]
