"""Links to the commits that touched a source file between two releases."""

import mmap
import re
from collections.abc import Iterable
from datetime import timedelta

from tfrepro.releases import Release, select
from tfrepro.trials.lab import Lab

_KERNELS = "tensorflow/core/kernels"
_XLA_KERNELS = "tensorflow/compiler/tf2xla/kernels"
_BINARIES = ("tensorflow*/libtensorflow_cc.so*", "tensorflow*/python/_pywrap_tensorflow*.so")
_FILLERS = {"op", "ops", "cwise", "reduction", "impl", "real"}
# A line is branched off before its first release, and misses what lands from then on.
_BRANCHED_BEFORE = timedelta(days=120)


def history_of_file(file: str, *labs: Lab) -> str | None:
    """`file` is from site-packages on. Only TensorFlow's own are known by its tags."""
    path = re.sub(r"^tensorflow_core/", "tensorflow/", file)
    return _history(path, labs) if path.startswith("tensorflow/") else None


def history_of_kernel(op: str, *labs: Lab, is_compiled: bool) -> str | None:
    folder = _XLA_KERNELS if is_compiled else _KERNELS
    newer = max(labs, key=lambda lab: lab.version)
    return _history(kernel_file(op, _sources_in(newer, folder)) or folder, labs)


def kernel_file(op: str, files: Iterable[str]) -> str | None:
    """The one file that is named after the op and nothing else."""
    name = re.sub(r"V\d+$", "", op).lower()

    def spells_it(file: str) -> bool:
        words = file.rpartition("/")[2].removesuffix(".cc").split("_")
        return "".join(word for word in words if word not in _FILLERS) == name

    found = set(filter(spells_it, files))
    return found.pop() if len(found) == 1 else None


def _sources_in(lab: Lab, folder: str) -> set[str]:
    """A wheel has no C++, but its error messages carry the names of the files."""
    pattern, found = re.compile(rf"{folder}/[a-z0-9_/]+\.cc".encode()), set[bytes]()
    for site in lab.environment.sites:
        for path in (path for each in _BINARIES for path in site.glob(each)):
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
                found.update(pattern.findall(data))
    return {each.decode() for each in found}


def _history(path: str, labs: Iterable[Lab]) -> str | None:
    old, new = sorted(
        (lab.subject for lab in labs if isinstance(lab.subject, Release)), key=lambda r: r.version
    )
    if new.version.is_prerelease or not old.date:
        return None
    first = next((each for each in select("all") if each.line == old.line), old)
    since = old.date if old.line == new.line else (first.date or old.date) - _BRANCHED_BEFORE
    commits = f"https://github.com/tensorflow/tensorflow/commits/v{new.version}"
    return f"{commits}/{path}?since={since}"
