"""Links to the commits that touched a source file between two releases."""

import re
from collections.abc import Iterable
from datetime import timedelta

from tfrepro.explain.binaries import strings_in
from tfrepro.releases import Release, select
from tfrepro.trials.lab import Lab

_KERNELS = "tensorflow/core/kernels"
_XLA_KERNELS = "tensorflow/compiler/tf2xla/kernels"
_FILLERS = {"op", "ops", "cwise", "reduction", "impl", "real"}
# A line is branched off before its first release, and misses what lands from then on.
_BRANCHED_BEFORE = timedelta(days=120)


def history_of_file(file: str, *labs: Lab) -> str | None:
    """Link the commits to a file of TensorFlow's, which is named from site-packages on."""
    path = re.sub(r"^tensorflow_core/", "tensorflow/", file)
    return _history(path, labs) if path.startswith("tensorflow/") else None


def history_of_kernel(op: str, *labs: Lab, is_compiled: bool) -> str | None:
    folder = _XLA_KERNELS if is_compiled else _KERNELS
    newer = max(labs, key=lambda lab: lab.version)
    return _history(kernel_file(op, _sources_in(newer, folder)) or folder, labs)


def kernel_file(op: str, files: Iterable[str]) -> str | None:
    """Find the one file that is named after the op and nothing else."""
    name = re.sub(r"V\d+$", "", op).lower()

    def spells_it(file: str) -> bool:
        words = file.rpartition("/")[2].removesuffix(".cc").split("_")
        return "".join(word for word in words if word not in _FILLERS) == name

    found = set(filter(spells_it, files))
    return found.pop() if len(found) == 1 else None


def _sources_in(lab: Lab, folder: str) -> set[str]:
    """List the C++ files of a folder. A wheel has none, but its error messages name them."""
    return strings_in(lab, rf"{folder}/[a-z0-9_/]+\.cc".encode())


def _history(path: str, labs: Iterable[Lab]) -> str | None:
    releases = [lab.subject for lab in labs if isinstance(lab.subject, Release)]
    if len(releases) < 2:  # the other is an interpreter of the user's own
        return None
    old, new = sorted(releases, key=lambda release: release.version)
    if new.version.is_prerelease or not old.date:
        return None
    first = next((release for release in select("all") if release.line == old.line), old)
    since = old.date if old.line == new.line else (first.date or old.date) - _BRANCHED_BEFORE
    commits = f"https://github.com/tensorflow/tensorflow/commits/v{new.version}"
    return f"{commits}/{path}?since={since}"
