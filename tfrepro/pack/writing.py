"""Writes a pack's folder. docs/reference/formats.md describes the format."""

import contextlib
import functools
import json
import platform
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from tfrepro import progress
from tfrepro.envs import inventory
from tfrepro.errors import UsageError
from tfrepro.model.units import format_size
from tfrepro.pack import archive
from tfrepro.pack.members import Member
from tfrepro.releases.packed import FORMAT
from tfrepro.storage import digest

LAUNCHER = "tfrepro"
_BOOT = Path(__file__).with_name("boot")
_SECONDS_BETWEEN_NEWS = 15


def write_pack(
    folder: Path,
    members: Sequence[Member],
    *,
    python: str,
    glibc: int,
    part_size: int | None,
    fast: bool,
) -> None:
    """Write all of it or nothing. The members under `python` come first, and unpack the rest."""
    first = [member for member in members if member.name.startswith(f"{python}/")]
    rest = [member for member in members if not member.name.startswith(f"{python}/")]
    size = sum(member.size for member in rest)
    with contextlib.ExitStack() as undo:
        for parent in (*reversed(folder.parents), folder):
            if not parent.is_dir():
                parent.mkdir()
                undo.callback(_remove_if_empty, parent)
        parts = archive.Parts(folder, part_size, undo)
        progress.say(f"Compressing {format_size(size)}")
        append = functools.partial(parts.append, "data.tar.xz")
        blocks = archive.write_xz(rest, append, _reporter(), fast=fast)
        index = {"format": FORMAT, "blocks": blocks, "size": size, "glibc": [2, glibc]}
        first += [
            Member("boot/index.json", json.dumps(index).encode()),
            Member("boot/unpack.py", _BOOT / "unpack.py"),
            Member("boot/inventory.py", Path(inventory.__file__)),
        ]
        archive.write_gzip(first, functools.partial(parts.append, "python.tar.gz"))
        launcher = _launcher(parts.checksums(), python)
        if part_size and len(launcher) > part_size:
            raise UsageError("The list of the parts is larger than a part: raise --part-size.")
        # Last, and in one step: a folder that has this file has all the others.
        unfinished = parts.create(f".{LAUNCHER}")
        unfinished.write_bytes(launcher)
        unfinished.chmod(0o755 & (unfinished.stat().st_mode | 0o111))
        unfinished.replace(parts.create(LAUNCHER))
        undo.pop_all()


def _launcher(checksums: dict[str, str], python: str) -> bytes:
    text = (_BOOT / "launcher.sh").read_text()
    values = {
        "FORMAT": str(FORMAT),
        "ID": digest(checksums, text),
        "SYSTEM": f"Linux {platform.machine()}",
        "PYTHON": python,
        "PARTS": "\n".join(f"{checksum}:{name}" for name, checksum in checksums.items()),
    }
    for name, value in values.items():
        text = text.replace(f"@{name}@", value)
    return text.encode()


def _reporter() -> Callable[[float], None]:
    last = time.monotonic()

    def report(share: float) -> None:
        nonlocal last
        if time.monotonic() - last > _SECONDS_BETWEEN_NEWS:
            last = time.monotonic()
            progress.say(f"  {share:.0%} is compressed")

    return report


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()
