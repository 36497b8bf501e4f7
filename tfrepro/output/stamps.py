"""Knows a result file, a page or a report of ours by its content, wherever it was written.

HTML, Markdown and XML end in a comment with a hash of all before it. So one that was edited since
is no longer ours.
"""

import contextlib
import gzip
import hashlib
import os
import re
import zlib
from pathlib import Path

SUFFIXES = (".jsonl", ".gz", ".html", ".md", ".xml", ".json")

_STAMPED = (".html", ".md", ".xml")
_STAMP = re.compile(rb"\n<!-- tfrepro 1 (\w{16}) -->\n\Z")  # 1 is the version of the stamp
_PEEK = 1024  # bytes at each end

# The start and the end of each document that has no stamp: JSON, and those of the first release.
_UNSTAMPED = {
    ".json": [
        (rb'\{\n  "old": "[^"]+",\n  "new": "[^"]+",\n  "command": ', rb'_unchanged": .+\n}\n')
    ],
    ".html": [
        (
            rb"(?s)<!doctype html>\n.*script-src 'sha256-[^']+'\">\n"
            rb"<title>(Which TensorFlow bug lives in which release|Diagnosis)</title>\n",
            rb"</script>\n</body>\n</html>\n",
        )
    ],
    ".md": [
        (
            rb"A range `a\.\.b` stands for .*\n\n\| Case \| Reproduced \| Clean \| No verdict ",
            rb"\|\n",
        ),
        (
            rb"## Upgrading `.*`\n\nFrom \S+ to \S+\. ",
            rb"(that the project can use unchanged.*|so no release can be recommended)\.\n",
        ),
    ],
    ".xml": [
        (
            rb'<testsuites>\n  <testsuite tests="\d+" errors="0" failures="\d+" skipped="\d+" '
            rb'name=".*: \S+ to \S+">\n',
            rb"</system-out>\n  </testsuite>\n</testsuites>\n",
        )
    ],
}


def stamped(content: bytes, suffix: str) -> bytes:
    if suffix not in _STAMPED:
        return content
    return content + b"\n<!-- tfrepro 1 %s -->\n" % _hash(content)


def _hash(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest()[:16].encode()


def is_recognised(path: Path) -> bool:
    """Tell whether the file is one of ours. Of any other, only the two ends are read."""
    with contextlib.suppress(OSError, EOFError, zlib.error), path.open("rb") as file:
        start = file.read(_PEEK)
        if start.startswith(b"\x1f\x8b"):
            with gzip.open(path) as packed:
                start = packed.read(_PEEK)
        if start.startswith((b'{"tfrepro":', b'{"tfrepro_causes":', b'{"tfrepro_grid":')):
            return True
        file.seek(max(0, os.fstat(file.fileno()).st_size - _PEEK))
        start, end = _unix(start), _unix(file.read())
        if stamp := _STAMP.search(end):
            file.seek(0)
            return _hash(_unix(file.read()).removesuffix(stamp[0])) == stamp[1]
        for opening, closing in _UNSTAMPED.get(path.suffix, ()):
            if re.match(opening, start) and re.search(closing + rb"\Z", end):
                return b"<!-- tfrepro " not in end
    return False


def _unix(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n")  # git may have changed the ends of lines
