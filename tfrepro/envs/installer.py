"""Runs an installer (uv or rattler), and turns its failure into one sentence."""

import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from tfrepro import progress
from tfrepro.errors import ToolError
from tfrepro.processes import supervised
from tfrepro.storage import cache_folder

_CAUSES = {
    r"No space left|quota exceeded|os error (28|122)": (
        "the disk is full; free some space, for one with `tfrepro env prune`"
    ),
    r"429 Too Many": "the package index answered 429 Too Many Requests; try again later",
    r"server error \(5\d\d|\b50[0-4] (Internal|Not Impl|Bad|Service|Gateway)": (
        "the package index is down; try again later"
    ),
    r"40[13] (Unauthorized|Forbidden)": "the package index refused access; check your credentials",
    r"(?i)dns error|error sending request|connection (refused|reset)|timed out|"
    r"network (connectivity|was disabled|is unreachable)": (
        "the package index cannot be reached; check the network and your index settings"
    ),
}
_UNSOLVABLE = re.compile(r"No solution found|Cannot solve")


class Unsolvable(ToolError):
    """The index answered, but holds no set of packages that meets the request."""


class Undated(Unsolvable):
    """Files were left out because the index does not say when they were uploaded."""


def run_installer(
    command: Sequence[str], *, goal: str, cwd: Path, variables: Mapping[str, str]
) -> str:
    """Return the command's stdout. `goal` completes the sentence "Could not ..."."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with supervised(command, cwd=cwd, env=variables, grace=0, **pipes) as process:
        waited = 0
        while True:
            try:
                stdout, stderr = process.communicate(timeout=15)
                break
            except subprocess.TimeoutExpired:
                waited += 15
                progress.say(f"  still working to {goal} ({waited} s)")
    if process.returncode:
        raise explain(stderr.decode(errors="replace"), goal)
    return stdout.decode()


def explain(log: str, goal: str) -> ToolError:
    flat = " ".join(log.split())
    for pattern, cause in _CAUSES.items():
        if re.search(pattern, flat):
            return ToolError(f"Could not {goal}: {cause}.")
    path = cache_folder() / "last-failed-build.log"
    log = re.sub(r"://[^/\s]*@", "://", log)  # index addresses may hold a password
    path.write_text(log)
    if _UNSOLVABLE.search(flat):
        kind = Undated if re.search("missing an upload date|no publish time", flat) else Unsolvable
        return kind(f"Could not {goal}: the index has no versions that fit (see {path}).")
    if unbuilt := re.search(r"Failed to (?:download and )?build `([\w.=+-]+)`", flat):
        return Unsolvable(f"Could not {goal}: {unbuilt[1]} does not build (see {path}).")
    if raised := re.findall(r"(?m)^\s*(\w+Error: .*)", log):  # by a project's setup.py
        return ToolError(f"Could not {goal}: it raised {raised[-1]} (see {path}).")
    return ToolError(f"Could not {goal}: the installer failed, and its output is in {path}.")
