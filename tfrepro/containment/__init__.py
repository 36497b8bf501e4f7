"""Has the kernel keep a process and its children from changing the machine.

There are two means. *Namespaces* give it overlays, in which its writes succeed and stay private.
Where those are refused, *Landlock* lets it write only in its own folders, and a seccomp filter
has the host decide what Landlock cannot. A *sealed* process, which runs a stranger's code, also
cannot read the user's files, reach the network or signal other processes.
"""

from tfrepro.containment.cell import Means, ProcessCell, Rights
from tfrepro.containment.support import Unsupported, means_here, require, require_for_strangers

__all__ = [
    "Means",
    "ProcessCell",
    "Rights",
    "Unsupported",
    "means_here",
    "require",
    "require_for_strangers",
]
