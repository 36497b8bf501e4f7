"""Reads names out of a release's native libraries, since a wheel has no sources."""

import mmap
import re

from tfrepro.trials.lab import Lab

_BINARIES = (
    "tensorflow*/libtensorflow_cc.so*",
    "tensorflow*/libtensorflow_framework.so*",
    "tensorflow*/python/_pywrap_tensorflow*.so",
)


def strings_in(lab: Lab, pattern: bytes) -> set[str]:
    """Find all that matches. Only a pattern that starts with plain text is quick."""
    found = set[bytes]()
    for site in lab.environment.sites:
        for path in (path for binary in _BINARIES for path in site.glob(binary)):
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
                found.update(re.findall(pattern, data))
    return {text.decode() for text in found}
