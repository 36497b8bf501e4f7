"""What a run lacked, where it has no verdict and TensorFlow is not to blame."""

from enum import StrEnum

from tfrepro.errors import Untestable


class Missing(StrEnum):
    """The kind of thing that was missing. Results store the values, and the worker sends some."""

    NOTHING = ""

    # Of the release.
    API = "api"
    EAGER_MODE = "eager mode"
    GRAPH_MODE = "graph mode"
    PYTHON = "python"  # a newer one
    PACKAGE = "package"

    # Of the machine, or of what the trial was given.
    ARGUMENT = "argument"
    DEVICE = "device"
    FILE = "file"
    INPUT = "input"  # on stdin
    NETWORK = "network"
    PROGRAM = "program"
    VARIABLE = "variable"
    WRITE = "write"  # the right to
    TIME = "time"  # it was still getting on at its limit
    CARD = "card"  # one that runs a kernel at all
    CUDA = "cuda"  # a stack and a driver that can do what it asks
    ROOM = "room"  # memory or a card, which other processes may have taken

    # Of the script.
    SCRIPT = "script"  # it is at fault itself
    DESCRIPTORS = "descriptors"  # it closed those that were still in use
    SKIP = "skip"  # it skipped itself
    EVIDENCE = "evidence"  # it says that its run settles nothing
    WORK = "tensorflow"  # it failed before TensorFlow did any
    THE_BUG = "another failure"  # it fails, but not in the way that was asked about

    # Of a case's test, by its `needs` mark.
    MARKED_GPU = "marked gpu"
    MARKED_NEED = "marked need"  # any other


class Lacking(Untestable):
    """The error of a run that is untestable for want of one known kind of thing."""

    def __init__(self, message: str, missing: Missing = Missing.NOTHING) -> None:
        super().__init__(message)
        self.missing = missing
