"""What can go wrong. A message is one sentence that names the cause and the way out."""

import errno


class TfreproError(Exception):
    """Base of the errors that are shown without a traceback."""

    exit_code = 128


class UsageError(TfreproError):
    """The request is wrong: an unknown release or case, a missing file, a malformed option."""

    exit_code = 2


class Untestable(TfreproError):
    """This release or machine cannot ask the question: no such API, wheel or device."""

    exit_code = 125


class Inconclusive(TfreproError):
    """The samples ran out before they decided."""

    exit_code = 125


class ToolError(TfreproError):
    """tfrepro or the machine broke: network, disk, a lost worker. Says nothing of TensorFlow."""


class RateLimited(ToolError):
    """GitHub's rate limit is reached. The message says how long to wait."""


class KilledFromOutside(ToolError):
    """A worker or a trial got SIGKILL, as from the kernel when memory runs out."""


class ImportFailed(ToolError):
    """TensorFlow does not import in an interpreter."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause  # the import's own error, or how the process ended


def describe_os_error(error: OSError) -> str:
    """Word an error of the system's as one of our messages."""
    where = f" ({error.filename})" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk is full{where}: free some space, for one with `tfrepro env prune`."
    return f"{error.strerror or error}{where}."
